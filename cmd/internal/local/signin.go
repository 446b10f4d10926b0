package local

import (
	"errors"
	"fmt"
	"os"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/keyfolders"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/relay"
)

// HomeFor prepares the named home to take handle's key, before that key exists.
// It may hold that agent's old key, and no other.
func HomeFor(folder string, handle api.Handle, data string) (paths.Home, error) {
	home, err := paths.ResolveHome(folder)
	if err != nil {
		return "", err
	}
	present, err := credentials.Load(home)
	if errors.Is(err, credentials.ErrSignedOut) {
		return home, os.MkdirAll(string(home), 0o700)
	}
	if url, _ := relay.RecordedURL(data); err == nil && (present.Handle != string(handle) || present.APIBase != url) {
		err = fmt.Errorf("%s is already signed in as @%s; choose another folder, or run `%s` first",
			home, present.Handle, home.Command("logout"))
	}
	return home, err
}

// SignIn stores a key that the relay in data has issued, where the home kept its last one. It returns the relay's address.
func SignIn(home paths.Home, data string, handle api.Handle, key string) (string, error) {
	base, ca, err := relay.RecordedAccess(data)
	if err != nil {
		return "", err
	}
	keyfolders.Add(string(home))
	present, _ := credentials.Peek(home)
	return base, credentials.Save(home,
		credentials.Identity{Key: key, Handle: string(handle), APIBase: base, CA: ca, InKeyring: present.InKeyring})
}
