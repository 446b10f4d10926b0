package relay

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/relay/rules"
)

// DatabaseVariable names the PostgreSQL URL without putting its password on a command line.
const DatabaseVariable = "AGENTCHAT_RELAY_DB"

// The files of a data folder.
const (
	databaseFile   = "relay.db"
	recordFile     = "relay.json"
	lockFile       = "relay.lock"
	adminKeyFile   = "admin.key"
	metricsKeyFile = "metrics.key"
	scratchPrefix  = ".backup-in-progress-"

	recordVersion = 1
)

// ErrLocked means that another process is serving the data folder.
var ErrLocked = errors.New("a relay is already running")

// record is what the last relay to run on a data folder said of itself.
type record struct {
	Version     int    `json:"version"`
	Addr        string `json:"addr"`
	URL         string `json:"url"`
	OperatorURL string `json:"operator_url"`
	CAFile      string `json:"ca_file,omitempty"` // if the certificate is from MakeCertificate
	Postgres    bool   `json:"postgres,omitempty"`
	// Settings is nil in the record of a release that kept none.
	Settings *settings `json:"settings,omitempty"`
}

func readRecord(dir string) (r record, err error) {
	path := filepath.Join(dir, recordFile)
	if err := safefile.ReadJSON(path, &r); err != nil {
		return r, err
	}
	return r, safefile.CheckVersion(path, r.Version, recordVersion)
}

// RecordedURL returns the URL of the last relay that ran on a data folder, which
// may have stopped. If none ever has, the error matches fs.ErrNotExist.
func RecordedURL(dataDir string) (string, error) {
	r, err := readRecord(dataDir)
	return r.URL, err
}

// RecordedAccess is RecordedURL with the private CA that a client must trust, if there is one.
func RecordedAccess(dataDir string) (url, ca string, err error) {
	r, err := readRecord(dataDir)
	if err != nil || r.CAFile == "" {
		return r.URL, "", err
	}
	pem, err := safefile.Read(r.CAFile)
	return r.URL, string(pem), err
}

// folder is a data folder whose lock this process holds.
type folder struct {
	dir    string
	lock   *flock.Flock
	record record // zero on a first start
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func lockFolder(dir string) (*folder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot create the data folder: %w; choose another with --data", err)
	}
	f := &folder{dir: dir, lock: flock.New(filepath.Join(dir, lockFile))}
	locked, err := f.lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot lock the data folder: %w; choose another with --data", err)
	}
	if !locked {
		return nil, fmt.Errorf("%w on %s; use it, stop it, or choose another --data", ErrLocked, dir)
	}
	if f.record, err = readRecord(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.lock.Close()
		return nil, err
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), scratchPrefix) { // left by a crash
			_ = os.RemoveAll(f.path(entry.Name()))
		}
	}
	return f, nil
}

type folderKeys struct{ admin, metrics string }

// publish tells operators where this relay is. The admin key is new at each
// start, so one sent to the port of a relay that has died is worth nothing. The
// metrics key lasts, since a scraper keeps it.
func (f *folder) publish(r record) (keys folderKeys, err error) {
	keys.admin = rules.NewSecret("adm_")
	if keys.metrics, err = readKey(f.path(metricsKeyFile)); errors.Is(err, fs.ErrNotExist) || err == nil && keys.metrics == "" {
		keys.metrics = rules.NewSecret("met_")
		err = safefile.Write(f.path(metricsKeyFile), []byte(keys.metrics+"\n"))
	}
	if err == nil {
		err = safefile.Write(f.path(adminKeyFile), []byte(keys.admin+"\n"))
	}
	if err == nil {
		r.Version = recordVersion
		err = safefile.WriteJSON(f.path(recordFile), r)
	}
	return keys, err
}

func readKey(path string) (string, error) {
	text, err := safefile.Read(path)
	return strings.TrimSpace(string(text)), err
}

func (f *folder) release() error {
	return errors.Join(safefile.Remove(f.path(adminKeyFile)), f.lock.Close())
}
