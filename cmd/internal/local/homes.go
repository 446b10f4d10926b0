package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/relay"
)

// Homes lists the signed-in homes of this machine's agents: the default one, and then the named ones.
func Homes() []paths.Home {
	homes := paths.NamedHomes()
	if usual, err := paths.Abs("~/.agentchat"); err == nil {
		homes = slices.Insert(homes, 0, paths.Home(usual))
	}
	return slices.DeleteFunc(homes, func(home paths.Home) bool { return !SignedIn(home) })
}

// HomeOf finds the one of Homes that has an agent's name, or failing that its key.
func HomeOf(handle api.Handle) (paths.Home, bool) {
	homes := Homes()
	i := slices.IndexFunc(homes, func(home paths.Home) bool { return home.Name() == string(handle) })
	if i < 0 {
		i = slices.IndexFunc(homes, func(home paths.Home) bool {
			identity, _ := credentials.Peek(home)
			return identity.Handle == string(handle)
		})
	}
	if i < 0 {
		return "", false
	}
	return homes[i], true
}

// SignedIn reports whether a home has an identity, even a damaged one.
func SignedIn(home paths.Home) bool {
	_, err := credentials.Peek(home)
	return !errors.Is(err, credentials.ErrSignedOut)
}

// IsOwner reports whether a home has the key of the person who owns our relay, wherever that home is.
func IsOwner(home paths.Home) bool {
	identity, _ := credentials.Peek(home)
	return identity.Handle == api.OwnerHandle && identity.APIBase != "" && identity.APIBase != api.HostedBase
}

// HasRelay reports whether a relay has ever run on a data folder.
func HasRelay(data string) bool {
	_, err := relay.RecordedURL(data)
	return !errors.Is(err, fs.ErrNotExist)
}

// OnRelay reports whether a home is signed in to the relay of a data folder.
func OnRelay(home paths.Home, data string) bool {
	identity, _ := credentials.Peek(home)
	url, _ := relay.RecordedURL(data)
	return url != "" && identity.APIBase == url
}

// Owner returns the signed-in home of the person who runs the relay in data. The first call gives it its key.
func Owner(ctx context.Context, data string) (paths.Home, error) {
	if !HasRelay(data) {
		return "", fmt.Errorf("this machine has no relay in %s, and so no %s; start one with `%s`",
			data, ownerHandle.At(), paths.Command("relay", "serve"))
	}
	home := paths.OwnerHome(data)
	lock := flock.New(filepath.Join(data, "owner.lock"))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return "", err
	}
	identity, err := credentials.Load(home)
	if errors.Is(err, credentials.ErrSignedOut) {
		identity.Key, err = relay.NewOperator(data).AddAgent(ctx, string(ownerHandle))
	}
	if errors.Is(err, relay.ErrHandleTaken) {
		return "", fmt.Errorf("%s exists, but %s does not hold its key; give --home the folder that does, or run `%s`",
			ownerHandle.At(), home,
			paths.Command("relay", "rotate-key", string(ownerHandle), "--login", string(home), "--data", data))
	}
	if err != nil {
		return "", err
	}
	// The relay may have moved to another port since, or have a new certificate.
	if url, ca, _ := relay.RecordedAccess(data); identity.APIBase != url || identity.CA != ca {
		_, err = SignIn(home, data, ownerHandle, identity.Key)
	}
	return home, err
}
