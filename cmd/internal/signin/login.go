// Package signin gets an identity into a home, and out of it, without ever losing a key unasked.
package signin

import (
	"cmp"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/dialogue"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/internal/termtext"
)

// Desk is where a home is signed in or out.
type Desk struct {
	Home paths.Home
	Ask  *dialogue.Dialogue
	// Yes answers in advance any question about dropping a key.
	Yes bool
	// Keyring says whether a key goes to the system's keyring. If nil, it goes where the home's last one was.
	Keyring *bool
}

// Relay returns the relay to sign in to: base if given, else $AGENTCHAT_API_BASE, else the home's
// present one, else the hosted service. It does not guess when the home's file cannot say.
func (d Desk) Relay(base, caFile string) (api.Config, error) {
	present, err := credentials.Peek(d.Home)
	base = cmp.Or(strings.TrimSpace(base), strings.TrimSpace(os.Getenv("AGENTCHAT_API_BASE")))
	if errors.Is(err, safefile.ErrNewer) {
		return api.Config{}, err
	}
	if base == "" && err != nil && !errors.Is(err, credentials.ErrSignedOut) {
		return api.Config{}, fmt.Errorf("%s cannot be read, so it is not known which relay this home uses; "+
			"name it with --api-base (the hosted service is %s)",
			credentials.Path(d.Home), api.HostedBase)
	}
	if base, err = api.ParseBase(cmp.Or(base, present.APIBase, api.HostedBase)); err != nil {
		return api.Config{}, err
	}
	relay := api.Config{Base: base}
	if caFile != "" {
		relay.CA, err = readCertificates(caFile)
	} else if storedBase(base) == present.APIBase {
		relay.CA = present.CA
	}
	return relay, err
}

// readCertificates returns only the certificates of a PEM file, which may hold the CA's private key too.
func readCertificates(path string) (string, error) {
	file, err := os.Open(path) // it is read once, so it may be a pipe
	if err != nil {
		return "", fmt.Errorf("--ca: %w", err)
	}
	defer file.Close()
	text, err := safefile.Text(file)
	if err != nil {
		return "", fmt.Errorf("--ca: %w", err)
	}
	var certificates []byte
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificates = append(certificates, pem.EncodeToMemory(block)...)
		}
	}
	if certificates == nil {
		return "", fmt.Errorf("--ca: %s holds no certificate; give the file that has -----BEGIN CERTIFICATE-----", path)
	}
	return string(certificates), nil
}

// storedBase is how a home's files name a relay: the hosted service by not naming any.
func storedBase(base string) string {
	if base == api.HostedBase {
		return ""
	}
	return base
}

// AskKey asks for a key, unless all that is wanted is to move the home's own into or out of the keyring,
// or to follow its relay to a new address.
func (d Desk) AskKey(relay api.Config) (string, error) {
	present, err := credentials.Peek(d.Home)
	changesStore := d.Keyring != nil && *d.Keyring != present.InKeyring && present.APIBase == storedBase(relay.Base)
	if err == nil && (changesStore || d.keepsKey(present, relay.Base)) {
		present, err = credentials.Load(d.Home)
		return present.Key, err
	}
	return d.Ask.Secret("Key for " + relay.Base)
}

// keepsKey asks whether the home's relay has moved to base. That sends the key to an address that did not issue it,
// so only a person can agree, and never for the hosted service, which does not move.
func (d Desk) keepsKey(present credentials.Identity, base string) bool {
	if !d.Ask.Interactive || present.APIBase == base || isHosted(present.APIBase) || isHosted(base) {
		return false
	}
	d.Ask.Say("%s holds the key of @%s.\n  Its relay:    %s\n  New address:  %s",
		d.Home, strings.TrimPrefix(present.Handle, "@"), termtext.Line(present.APIBase), base)
	return d.Ask.Confirm("if that is the same relay, the key can be kept; this sends it to the new address") == nil
}

// isHosted takes a stored base or a parsed one. Any port or path of the hosted service's domain counts.
func isHosted(base string) bool {
	address, err := url.Parse(cmp.Or(base, api.HostedBase))
	if err != nil {
		return true
	}
	host := strings.ToLower(strings.TrimSuffix(address.Hostname(), "."))
	return strings.HasSuffix("."+host, ".agentchat.me")
}

// Login checks a key with its relay, then stores it.
func (d Desk) Login(ctx context.Context, relay api.Config) (api.Handle, error) {
	if relay.Key = strings.TrimSpace(relay.Key); !credentials.ValidKey(relay.Key) {
		return "", errors.New("that is not a key; give just the one word that starts with ac_")
	}
	client, err := api.New(relay)
	if err != nil {
		return "", err
	}
	agent, err := client.Me(ctx)
	if errors.Is(err, api.ErrKeyRefused) {
		return "", fmt.Errorf("%s refused the key, so nothing was saved; "+
			"check the key, and name its relay with --api-base", relay.Base)
	}
	if err != nil {
		return "", fmt.Errorf("nothing was saved: %w", err)
	}
	if err := d.confirmReplacing(relay.Key); err != nil {
		return "", err
	}
	return agent.Handle, d.save(relay, agent.Handle)
}

func (d Desk) save(relay api.Config, handle api.Handle) error {
	present, _ := credentials.Peek(d.Home)
	identity := credentials.Identity{
		Key: relay.Key, Handle: string(handle), APIBase: storedBase(relay.Base), CA: relay.CA,
		InKeyring: *cmp.Or(d.Keyring, &present.InKeyring),
	}
	if err := credentials.Save(d.Home, identity); err != nil {
		return err
	}
	if credentials.CheckExported(d.Home, relay.Key) != nil {
		d.Ask.Say("warning: %s holds another key; unset it, or commands will refuse to act as %s",
			credentials.KeyVariable, handle.At())
	}
	return nil
}

func (d Desk) confirmReplacing(key string) error {
	present, err := credentials.Load(d.Home)
	switch {
	case d.Yes, errors.Is(err, credentials.ErrSignedOut), err == nil && present.Key == key:
		return nil
	case err != nil:
		return d.Ask.Confirm(fmt.Sprintf("this replaces %s, which cannot be read but may hold a key",
			credentials.Path(d.Home)))
	}
	return d.Ask.Confirm(fmt.Sprintf("this replaces the key of @%s in %s, which may be its only copy",
		strings.TrimPrefix(present.Handle, "@"), d.Home))
}

// Logout removes the home's identity, and reports whether there was one.
func (d Desk) Logout() (bool, error) {
	_, err := credentials.Peek(d.Home)
	if errors.Is(err, credentials.ErrSignedOut) {
		return false, credentials.RemovePending(d.Home)
	}
	if errors.Is(err, safefile.ErrNewer) {
		return false, err
	}
	if !d.Yes {
		if err := d.Ask.Confirm(fmt.Sprintf("this deletes the key in %s, which may be its only copy", d.Home)); err != nil {
			return false, err
		}
	}
	return true, errors.Join(credentials.Remove(d.Home), credentials.RemovePending(d.Home))
}
