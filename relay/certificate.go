package relay

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/internal/safefile"
)

const (
	// certificateLife is just under the longest that macOS accepts from a private CA.
	certificateLife = 820 * 24 * time.Hour
	caLife          = 20 * 365 * 24 * time.Hour
)

// loadCertificate serves the files' certificate, and a renewed one as soon as
// both files fit each other again.
func loadCertificate(certFile, keyFile string, log *slog.Logger) (*tls.Config, error) {
	changed := func() (latest time.Time) {
		for _, file := range []string{certFile, keyFile} {
			if info, err := os.Stat(file); err == nil && info.ModTime().After(latest) {
				latest = info.ModTime()
			}
		}
		return latest
	}
	loadedAt := changed()
	first, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("cannot load the certificate: %w; check --tls-cert and --tls-key", err)
	}
	var mu sync.Mutex
	current := &first
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if at := changed(); !at.Equal(loadedAt) {
			if renewed, err := tls.LoadX509KeyPair(certFile, keyFile); err != nil {
				log.Warn("cannot load the changed certificate; keeping the old one", "error", err)
			} else {
				current, loadedAt = &renewed, at
			}
		}
		return current, nil
	}}, nil
}

// firstName returns a host that a certificate is for, if possible one that other machines can use.
func firstName(certificate *x509.Certificate) (name string) {
	names := append([]string{}, certificate.DNSNames...)
	for _, ip := range certificate.IPAddresses {
		names = append(names, ip.String())
	}
	for _, candidate := range names {
		if !strings.HasPrefix(candidate, "*") && (name == "" || namesThisMachine(net.JoinHostPort(name, "0"))) {
			name = candidate
		}
	}
	return name
}

// CertFiles are the paths that MakeCertificate wrote.
type CertFiles struct{ CA, Cert, Key string }

func certFiles(dataDir string) CertFiles {
	dir := filepath.Join(dataDir, "tls")
	return CertFiles{filepath.Join(dir, "ca.pem"), filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")}
}

// privateCA returns the path of the data folder's CA if that issued the certificate being served.
func privateCA(dataDir string, tlsConfig *tls.Config) string {
	path, roots := certFiles(dataDir).CA, x509.NewCertPool()
	if ca, _ := os.ReadFile(path); tlsConfig == nil || !roots.AppendCertsFromPEM(ca) {
		return ""
	}
	certificate, _ := tlsConfig.GetCertificate(nil)
	if _, err := certificate.Leaf.Verify(x509.VerifyOptions{Roots: roots}); err != nil {
		return ""
	}
	return path
}

// MakeCertificate issues a certificate for hosts from the data folder's private
// CA, which it creates the first time. Renewing keeps the CA, so clients notice nothing.
func MakeCertificate(dataDir string, hosts []string) (CertFiles, error) {
	files := certFiles(dataDir)
	dir := filepath.Dir(files.CA)
	leaf := &x509.Certificate{
		Subject:  pkix.Name{CommonName: "agentchat relay"},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			leaf.IPAddresses = append(leaf.IPAddresses, ip)
		} else if host = strings.ToLower(host); host != "" && strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789.-") == "" {
			leaf.DNSNames = append(leaf.DNSNames, host)
		} else {
			return files, fmt.Errorf("%.60q is not a host name or an IP address; give it with no scheme or port, like relay.example.com", host)
		}
	}
	caKey := filepath.Join(dir, "ca-key.pem")
	if _, err := os.Stat(files.CA); errors.Is(err, fs.ErrNotExist) {
		root := &x509.Certificate{
			Subject: pkix.Name{CommonName: "agentchat relay CA"}, KeyUsage: x509.KeyUsageCertSign,
			IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true,
		}
		if err := issue(root, caLife, nil, files.CA, caKey); err != nil {
			return files, err
		}
	}
	ca, err := tls.LoadX509KeyPair(files.CA, caKey)
	if err != nil {
		return files, fmt.Errorf("cannot load the CA in %s: %w; restore it, or delete that folder and give everyone the new one", dir, err)
	}
	return files, issue(leaf, certificateLife, &ca, files.Cert, files.Key)
}

// issue writes a new key and its certificate, which signs itself if ca is nil.
func issue(template *x509.Certificate, life time.Duration, ca *tls.Certificate, certFile, keyFile string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	parent, signer := template, crypto.PrivateKey(key)
	if ca != nil {
		parent, signer = ca.Leaf, ca.PrivateKey
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-24*time.Hour), time.Now().Add(life) // clocks differ
	certificate, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	if err != nil {
		return err
	}
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	if err == nil {
		err = safefile.Write(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encodedKey}))
	}
	if err == nil {
		err = safefile.Write(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))
	}
	return err
}
