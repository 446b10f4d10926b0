package relay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/relay/rules"
)

// operatorTimeout bounds all calls but those that carry the whole database.
const operatorTimeout = 30 * time.Second

var (
	// ErrNotRunning means that no relay is serving the data folder.
	ErrNotRunning = errors.New("no relay is running")
	// ErrHandleTaken means that an agent has, or once had, the handle.
	ErrHandleTaken = errors.New("the handle is taken")
)

// Operator manages the relay that runs on a data folder. Whoever can read the
// folder may. It finds the relay afresh for each call.
type Operator struct {
	dir  string
	http *http.Client
}

// NewOperator returns an operator for a data folder, whether or not a relay is up.
func NewOperator(dataDir string) *Operator {
	return &Operator{
		dataDir, &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, CheckRedirect: api.NoRedirects},
	}
}

// Ping returns nil if a relay answers. It changes nothing.
func (o *Operator) Ping(ctx context.Context) error {
	_, err := ask[struct{}](ctx, o, http.MethodGet, "/ping")
	return err
}

// AddAgent creates an agent and returns its key.
func (o *Operator) AddAgent(ctx context.Context, handle string) (string, error) {
	issued, err := ask[rules.IssuedKey](ctx, o, http.MethodPost, "/agents?agent="+url.QueryEscape(handle))
	return issued.APIKey, err
}

// RotateKey returns a new key for an agent. The old one and its sockets end at once.
func (o *Operator) RotateKey(ctx context.Context, handle string) (string, error) {
	issued, err := ask[rules.IssuedKey](ctx, o, http.MethodPost, "/keys?agent="+url.QueryEscape(handle))
	return issued.APIKey, err
}

// Invite returns an invitation to be some agents of a project, which it creates when it is used.
func (o *Operator) Invite(ctx context.Context, project string, agents []api.Handle) (link api.JoinLink, err error) {
	query := url.Values{"project": {project}}
	for _, handle := range agents {
		query.Add("agent", string(handle))
	}
	if link.JoinCode, err = ask[api.JoinCode](ctx, o, http.MethodPost, "/invitations?"+query.Encode()); err != nil {
		return link, err
	}
	link.Relay, link.CA, err = RecordedAccess(o.dir)
	return link, err
}

// RetireAgent takes an agent off every list until RotateKey gives it a key again.
func (o *Operator) RetireAgent(ctx context.Context, handle string) error {
	_, err := ask[struct{}](ctx, o, http.MethodDelete, "/keys?agent="+url.QueryEscape(handle))
	return err
}

// RemoveAgent ends an agent and its sockets for good.
func (o *Operator) RemoveAgent(ctx context.Context, handle string) error {
	_, err := ask[struct{}](ctx, o, http.MethodDelete, "/agents?agent="+url.QueryEscape(handle))
	return err
}

// Agents lists the relay's agents.
func (o *Operator) Agents(ctx context.Context) ([]rules.AgentSummary, error) {
	return ask[[]rules.AgentSummary](ctx, o, http.MethodGet, "/agents")
}

// SignUps lists the requests for a key that wait for their code. It tells the relay
// that a person has seen them, so it is for nothing automatic.
func (o *Operator) SignUps(ctx context.Context) ([]rules.OpenSignUp, error) {
	return ask[[]rules.OpenSignUp](ctx, o, http.MethodGet, "/sign-ups")
}

// Backup writes a snapshot as a SQLite database.
func (o *Operator) Backup(ctx context.Context, w io.Writer) error {
	return o.download(ctx, "/backup", w)
}

// Export writes a snapshot in the form that Import reads.
func (o *Operator) Export(ctx context.Context, w io.Writer) error {
	return o.download(ctx, "/export", w)
}

// Import loads an export into a relay that has no agents.
func (o *Operator) Import(ctx context.Context, r io.Reader) error {
	body, err := o.call(ctx, http.MethodPost, "/import", r)
	if err != nil {
		return err
	}
	return body.Close()
}

func (o *Operator) download(ctx context.Context, path string, w io.Writer) error {
	body, err := o.call(ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	defer body.Close()
	if _, err := io.Copy(w, body); err != nil {
		return fmt.Errorf("the copy is incomplete: %w; check the disk and the relay's log", err)
	}
	return nil
}

func ask[Answer any](ctx context.Context, o *Operator, method, path string) (answer Answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, operatorTimeout)
	defer cancel()
	body, err := o.call(ctx, method, path, nil)
	if err != nil {
		return answer, err
	}
	defer body.Close()
	err = json.NewDecoder(body).Decode(&answer)
	return answer, err
}

func (o *Operator) call(ctx context.Context, method, path string, body io.Reader) (io.ReadCloser, error) {
	var key string
	r, err := readRecord(o.dir)
	if err == nil {
		key, err = readKey(filepath.Join(o.dir, adminKeyFile))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, o.notRunning()
	} else if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, r.OperatorURL+path, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+key)
	response, err := o.http.Do(request)
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return nil, o.notRunning()
	} else if err != nil {
		return nil, fmt.Errorf("the relay on %s did not answer: %w; see its log", o.dir, errors.Unwrap(err))
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	var refusal operatorRefusal
	// After a crash, the recorded port may be another program's.
	if json.NewDecoder(response.Body).Decode(&refusal) != nil || refusal.Message == "" ||
		response.StatusCode == http.StatusUnauthorized {
		return nil, o.notRunning()
	}
	return nil, refusal
}

func (o *Operator) notRunning() error {
	serve := []string{"relay", "serve"}
	if usual, _ := paths.RelayData(""); usual != o.dir {
		serve = append(serve, "--data", o.dir)
	}
	return fmt.Errorf("%w on %s; start one with `%s`, and add --install to keep it running", ErrNotRunning, o.dir,
		paths.Command(serve...))
}

// operatorRefusal is an api.Error that reads as one plain line.
type operatorRefusal struct {
	Code    api.Code `json:"code"`
	Message string   `json:"message"`
}

func (r operatorRefusal) Error() string { return r.Message }

func (r operatorRefusal) Is(target error) bool {
	return target == ErrHandleTaken && r.Code == api.CodeHandleTaken
}
