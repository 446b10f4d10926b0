package team

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/keyfolders"
	"github.com/agentchat-go/agentchat/internal/paths"
)

// Join spends an invitation, and signs its agents in as named ones.
//
// Their keys are made here and saved first, so a lost answer or a crash loses none: joining again offers the same keys.
func Join(ctx context.Context, invitation api.JoinLink) error {
	client, err := api.New(api.Config{Base: invitation.Relay, CA: invitation.CA, Env: os.Environ()})
	if err != nil {
		return err
	}
	request := api.JoinRequest{JoinCode: invitation.JoinCode}
	var fresh []paths.Home
	undo := func() {
		for _, home := range fresh {
			_ = credentials.Remove(home)
		}
	}
	for _, handle := range invitation.Agents {
		home, err := paths.NamedHome(string(handle))
		var key string
		var made bool
		if err == nil {
			key, made, err = keyFor(home, handle, invitation)
		}
		if err != nil {
			undo()
			return err
		}
		if request.Keys = append(request.Keys, key); made {
			fresh = append(fresh, home)
		}
	}
	err = client.Join(ctx, request)
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Status < 500 {
		undo()
	} else if err != nil {
		err = fmt.Errorf("%w; run this again with the same invitation", err)
	}
	return err
}

// keyFor returns the key that an earlier try has left in an agent's home, or else saves a new one there.
func keyFor(home paths.Home, handle api.Handle, invitation api.JoinLink) (key string, made bool, err error) {
	present, err := credentials.Load(home)
	switch {
	case err == nil && present.APIBase == invitation.Relay && present.Handle == string(handle):
		return present.Key, false, nil
	case err == nil:
		return "", false, fmt.Errorf("this machine has another agent named %s; run `%s` first", handle, home.Command("logout"))
	case !errors.Is(err, credentials.ErrSignedOut):
		return "", false, err
	}
	key = "ac_" + rand.Text() + rand.Text()
	keyfolders.Add(string(home))
	identity := credentials.Identity{Key: key, Handle: string(handle), APIBase: invitation.Relay, CA: invitation.CA}
	return key, true, credentials.Save(home, identity)
}
