package relay

import (
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/dashboard"
	"github.com/agentchat-go/agentchat/relay/rest"
	"github.com/agentchat-go/agentchat/relay/rules"
	"github.com/agentchat-go/agentchat/relay/store"
)

// operatorRoutes is the other end of Operator. An agent is named in the query,
// where any text that was typed arrives as it is.
func (s *Server) operatorRoutes(host Host) http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, handle func(request *http.Request, agent string) (any, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, request *http.Request) {
			request = request.WithContext(store.As(request.Context(), "(admin)"))
			if result, err := handle(request, request.URL.Query().Get("agent")); err != nil {
				rest.WriteRefusal(w, s.rules.Refusal(err))
			} else {
				rest.WriteJSON(w, result)
			}
		})
	}
	route("GET /ping", func(*http.Request, string) (any, error) { return nil, nil })
	route("GET /agents", func(r *http.Request, _ string) (any, error) { return s.rules.Views.Agents(r.Context()) })
	route("POST /agents", func(r *http.Request, agent string) (any, error) {
		return s.rules.Accounts.AddAgent(r.Context(), agent)
	})
	route("DELETE /agents", func(r *http.Request, agent string) (any, error) {
		return nil, s.rules.Accounts.RemoveAgent(r.Context(), agent)
	})
	route("POST /keys", func(r *http.Request, agent string) (any, error) {
		return s.rules.Accounts.RotateKey(r.Context(), agent)
	})
	route("DELETE /keys", func(r *http.Request, agent string) (any, error) {
		return nil, s.rules.Accounts.RetireAgent(r.Context(), agent)
	})
	route("POST /invitations", func(r *http.Request, _ string) (any, error) {
		agents, err := api.ParseHandles(r.URL.Query()["agent"])
		if err != nil {
			return nil, rules.Invalid("%v", err)
		}
		return s.rules.Accounts.NewJoinCode(r.Context(), r.URL.Query().Get("project"), agents)
	})
	route("GET /sign-ups", func(r *http.Request, _ string) (any, error) { return s.rules.Accounts.SignUps(r.Context()) })
	route("POST /dashboard", func(r *http.Request, _ string) (any, error) {
		// Browsers send no fragment, so the code stays out of every proxy's log.
		code, err := s.rules.Access.NewLink(r.Context())
		return s.url + dashboard.Path + "#code=" + code, err
	})
	route("DELETE /dashboard", func(r *http.Request, _ string) (any, error) {
		return nil, s.rules.Access.SignOutAll(r.Context())
	})
	rest.MountOperator(mux, viewsPath, s.rules, host, func(*http.Request) error { return nil }) // the admin key guards this whole port
	route("POST /import", s.importData)
	mux.HandleFunc("GET /export", s.export)
	mux.HandleFunc("GET /backup", s.backup)
	return mux
}

func (s *Server) importData(request *http.Request, _ string) (any, error) {
	err := s.db.Import(request.Context(), request.Body)
	// A client that is still sending would see a broken pipe rather than the reason.
	_, _ = io.Copy(io.Discard, request.Body)
	switch {
	case errors.Is(err, store.ErrNotEmpty):
		return nil, rules.Invalid("%v; import into a new data folder or an empty database", err)
	case errors.Is(err, store.ErrNewer):
		return nil, rules.Invalid("%v; upgrade agentchat", err)
	case errors.Is(err, store.ErrBadExport):
		return nil, rules.Invalid("%v; nothing was imported, so export again", err)
	}
	return nil, err
}

func (s *Server) export(w http.ResponseWriter, request *http.Request) {
	if err := s.db.Export(request.Context(), w); err != nil {
		s.log.Error("cannot export", "error", err)
		panic(http.ErrAbortHandler) // so that the client cannot take a part for the whole
	}
}

func (s *Server) backup(w http.ResponseWriter, request *http.Request) {
	dir, err := os.MkdirTemp(s.folder.dir, scratchPrefix)
	if err == nil {
		defer os.RemoveAll(dir)
		err = s.db.Backup(request.Context(), filepath.Join(dir, databaseFile))
	}
	if err != nil {
		rest.WriteRefusal(w, rules.Refuse(http.StatusServiceUnavailable, "BACKUP_FAILED",
			"cannot make the backup: %v; it needs room for a copy in %s", err, s.folder.dir))
		return
	}
	http.ServeFile(w, request, filepath.Join(dir, databaseFile))
}
