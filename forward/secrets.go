package forward

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// There are two secrets because the bearer token is sent with each request, so a signature made with it
// would prove nothing.
const (
	bearerFile  = "forward.secret"
	signingFile = "forward.signing-key"
	minSecret   = 16
)

type secrets struct {
	bearer string
	signer *standardwebhooks.Webhook
}

// loadSecrets reads both files and makes any that is missing, so deleting one rotates it.
func loadSecrets(home paths.Home) (secrets, error) {
	bearer, err := loadSecret(home.File(bearerFile), "whfwd_", base64.RawURLEncoding)
	if err != nil {
		return secrets{}, err
	}
	key, err := loadSecret(home.File(signingFile), "whsec_", base64.StdEncoding)
	if err != nil {
		return secrets{}, err
	}
	signer, err := standardwebhooks.NewWebhook(key)
	if err != nil {
		return secrets{}, fmt.Errorf("%s is not whsec_ followed by base64; repair it, or delete it to get a new key",
			home.File(signingFile))
	}
	return secrets{bearer: bearer, signer: signer}, nil
}

func loadSecret(path, prefix string, encoding *base64.Encoding) (string, error) {
	text, err := safefile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		random := make([]byte, 32)
		_, _ = rand.Read(random) // it cannot fail
		text = []byte(prefix + encoding.EncodeToString(random) + "\n")
		err = safefile.Create(path, text)
	}
	if err != nil {
		return "", err
	}
	secret := strings.TrimSpace(string(text))
	if len(secret) < minSecret || !credentials.ValidKey(secret) {
		return "", fmt.Errorf("%s is not one word of at least %d characters; "+
			"repair it, or delete it to get a new secret", path, minSecret)
	}
	return secret, nil
}
