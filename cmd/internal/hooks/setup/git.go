package setup

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/project"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/hostfile"
)

// excludeRemark stands above each of our lines in git's info/exclude.
const excludeRemark = "# Names paths on this machine. `agentchat hooks remove` takes this line out, and the next."

// inCheckout returns the checkout of the project that holds a file, and the file's name in it.
// A link leads to the file that is written.
func (t Target) inCheckout(file string) (c checkout.Checkout, name string, found bool) {
	c, err := checkout.Find(file)
	if err != nil || t.Scope != codingagent.Project {
		return c, "", false
	}
	name, err = c.Path(c.Root, file)
	ours := slices.Contains(t.place.Checkouts, c.Root) || paths.Contains(t.place.Root, filepath.Dir(filepath.Dir(file)))
	return c, name, ours && err == nil
}

// committed reports whether git tracks a file of the project.
func (t Target) committed(file string) bool {
	c, name, found := t.inCheckout(file)
	if !found {
		return false
	}
	listed, _ := project.Plain(c).Run(context.Background(), "ls-files", "--", ":(literal)"+name)
	return listed != ""
}

// exclude has git ignore a file of the project, or cease to. All worktrees share the list.
func (t Target) exclude(b *batch, file string, wanted bool) error {
	c, name, found := t.inCheckout(file)
	if !found {
		return nil
	}
	list, err := hostfile.ReadFile(filepath.Join(c.CommonDir, "info", "exclude"))
	if err != nil {
		return err
	}
	escaped := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(name)
	entry := []byte(excludeRemark + list.Newline + "/" + escaped + list.Newline)
	_, together := t.form.(settingsForm) // which is taken out of all checkouts at once
	stillHas := func(root string) bool {
		text, _ := safefile.Read(filepath.Join(root, name))
		return root != c.Root && !together && bytes.Contains(text, []byte(codingagent.ServerName))
	}
	switch {
	case !wanted && slices.ContainsFunc(t.place.Checkouts, stillHas):
		return nil
	case !wanted:
		list.After = bytes.ReplaceAll(list.Before, entry, nil)
	case !bytes.Contains(list.Before, entry):
		list.After = slices.Concat(entry, list.Before) // the last line may lack its line break
	default:
		return nil
	}
	return b.save(list)
}
