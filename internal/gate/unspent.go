package gate

import (
	"crypto/sha256"
	"fmt"
	"os"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/project"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// unspent is a file that stands for an approval which the relay counts as used, until its commit has been made.
// So neither a lost race nor a crash wastes one. It is kept in the home, where no sandboxed run can write.
type unspent string

func unspentOf(home paths.Home, projectName string, change project.Change) unspent {
	return unspent(home.File("presets", "unspent",
		fmt.Sprintf("%x", sha256.Sum256([]byte(projectName+" "+change.Digest())))))
}

// keep needs no error: without the file, approval is only asked for again.
func (u unspent) keep() { _ = safefile.Write(string(u), nil) }

func (u unspent) exists() bool {
	_, err := os.Lstat(string(u))
	return err == nil
}

func (u unspent) spend() { _ = safefile.Remove(string(u)) }
