package team

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/keyfolders"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// Join spends an invitation, and signs its agents in as named ones.
//
// Each invitation gets new keys, since one that a home has may have been ended for good reason. They wait in a file
// until the relay has taken them. So a lost answer or a crash loses no key, and a refusal changes no home.
func Join(ctx context.Context, invitation api.JoinLink) error {
	client, err := api.New(api.Config{Base: invitation.Relay, CA: invitation.CA, Env: os.Environ()})
	if err != nil {
		return err
	}
	defer client.Close()
	homes, err := homesFor(invitation)
	if err != nil {
		return err
	}
	keys, file, err := keysFor(invitation)
	if err != nil {
		return err
	}
	err = client.Join(ctx, api.JoinRequest{JoinCode: invitation.JoinCode, Keys: keys})
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Status == http.StatusGone {
		return errors.Join(err, safefile.Remove(file))
	}
	for i := 0; err == nil && i < len(homes); i++ {
		keyfolders.Add(string(homes[i]))
		present, _ := credentials.Peek(homes[i])
		err = credentials.Save(homes[i], credentials.Identity{
			Key: keys[i], Handle: string(invitation.Agents[i]), APIBase: invitation.Relay, CA: invitation.CA,
			InKeyring: present.InKeyring,
		})
	}
	if err != nil {
		return fmt.Errorf("%w; the same invitation can be tried again", err)
	}
	return safefile.Remove(file)
}

// homesFor returns the homes of an invitation's agents. Each may hold that agent's old key, and no other.
func homesFor(invitation api.JoinLink) (homes []paths.Home, err error) {
	for _, handle := range invitation.Agents {
		home, err := paths.NamedHome(string(handle))
		if err != nil {
			return nil, err
		}
		switch present, err := credentials.Peek(home); {
		case errors.Is(err, credentials.ErrSignedOut):
		case err != nil:
			return nil, err
		case present.APIBase != invitation.Relay || present.Handle != string(handle):
			return nil, fmt.Errorf("this machine has another agent named %s; run `%s` first",
				handle, home.Command("logout"))
		}
		homes = append(homes, home)
	}
	return homes, nil
}

// keysFor returns the keys of an invitation, and the file that has them. The first try makes them.
func keysFor(invitation api.JoinLink) (keys []string, file string, err error) {
	all, err := paths.Abs(allTeams)
	if err != nil {
		return nil, "", err
	}
	keyfolders.Add(all)
	file = filepath.Join(all, fmt.Sprintf("joining-%.16x", sha256.Sum256([]byte(invitation.String()))))
	var fresh strings.Builder
	for range invitation.Agents {
		fmt.Fprintln(&fresh, "ac_"+rand.Text()+rand.Text())
	}
	if err := safefile.Create(file, []byte(fresh.String())); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, "", err
	}
	saved, err := safefile.Read(file)
	return strings.Fields(string(saved)), file, err
}
