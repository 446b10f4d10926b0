// Package dashboard is the relay's web front: a page that needs no build step and loads nothing from
// elsewhere, and the operator's routes behind a browser's session. The page starts at web/main.js.
package dashboard

import (
	"embed"
	"encoding/json"
	"net/http"
	"net/url"
	"path"

	"github.com/agentchat-go/agentchat/relay/rest"
	"github.com/agentchat-go/agentchat/relay/rules"
)

// Path is where the page is.
const Path = "/dashboard"

const (
	apiPath     = Path + "/api"
	tokenHeader = "X-Dashboard-Token"
	// Trusted types make the browser refuse to parse any string as markup or script.
	policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)

//go:embed web
var web embed.FS

// Options say where the relay runs.
type Options struct {
	Secure bool // browsers reach it by https
	// Data is its folder as a shell takes it, unless commands find that without being told.
	Data string
	Host rest.Host
}

type front struct {
	Options
	rules *rules.Service
}

// Mount adds the dashboard to mux.
func Mount(mux *http.ServeMux, service *rules.Service, options Options) {
	f := front{options, service}
	mux.HandleFunc("GET "+Path, func(w http.ResponseWriter, _ *http.Request) { serveFile(w, "index.html") })
	mux.HandleFunc("GET "+Path+"/{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", ".."+Path) // relative, for a proxy may add a prefix
		w.WriteHeader(http.StatusFound)
	})
	mux.HandleFunc("GET "+Path+"/{file}", func(w http.ResponseWriter, request *http.Request) { serveFile(w, request.PathValue("file")) })
	mux.HandleFunc("POST "+apiPath+"/session", f.signIn)
	mux.HandleFunc("GET "+apiPath+"/session", f.pulse)
	mux.HandleFunc("DELETE "+apiPath+"/session", f.signOut)
	rest.MountOperator(mux, apiPath, service, f.Host, func(request *http.Request) error {
		return service.Access.CheckSession(request.Context(), sessionOf(request))
	})
}

func serveFile(w http.ResponseWriter, name string) {
	// Not package mime, which asks the system: some call JavaScript plain text, and browsers then refuse to run it.
	kind := map[string]string{".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}[path.Ext(name)]
	content, err := web.ReadFile("web/" + name)
	if err != nil || kind == "" {
		http.Error(w, "the dashboard has no such file", http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", kind+"; charset=utf-8")
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
	_, _ = w.Write(content) // a browser that has gone needs no answer
}

// cookieName has the port, since relays on one host share the browser's cookies.
func cookieName(request *http.Request) string {
	return "agentchat" + (&url.URL{Host: request.Host}).Port()
}

func sessionOf(request *http.Request) rules.Session {
	session := rules.Session{Token: request.Header.Get(tokenHeader)}
	if cookie, err := request.Cookie(cookieName(request)); err == nil {
		session.Cookie = cookie.Value
	}
	return session
}

// setCookie names no path, so the browser takes that of the API as it sees it.
func (f front) setCookie(w http.ResponseWriter, request *http.Request, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{Name: cookieName(request), Value: value, MaxAge: seconds, HttpOnly: true, Secure: f.Secure, SameSite: http.SameSiteStrictMode})
}

func (f front) signIn(w http.ResponseWriter, request *http.Request) {
	var link struct {
		Code string `json:"code"`
	}
	var session rules.Session
	body, err := rest.ReadBody(w, request, rules.MaxSignUpBody)
	if err == nil {
		_ = json.Unmarshal(body, &link) // anything else is a wrong code
		session, err = f.rules.Access.SignIn(request.Context(), rest.Source(request), link.Code)
	}
	if err != nil {
		rest.WriteRefusal(w, f.rules.Refusal(err))
		return
	}
	f.setCookie(w, request, session.Cookie, int(rules.SessionLife.Seconds()))
	rest.WriteJSON(w, map[string]string{"token": session.Token})
}

// pulse shows a page that the relay and its database answer, however long a look may take.
func (f front) pulse(w http.ResponseWriter, request *http.Request) {
	if err := f.rules.Access.CheckSession(request.Context(), sessionOf(request)); err != nil {
		rest.WriteRefusal(w, f.rules.Refusal(err))
		return
	}
	rest.WriteJSON(w, map[string]string{"data": f.Data})
}

func (f front) signOut(w http.ResponseWriter, request *http.Request) {
	err := f.rules.Access.CheckSession(request.Context(), sessionOf(request))
	if err == nil {
		err = f.rules.Access.SignOut(request.Context(), sessionOf(request))
	}
	if err != nil {
		rest.WriteRefusal(w, f.rules.Refusal(err))
		return
	}
	f.setCookie(w, request, "", -1)
	rest.WriteJSON(w, struct{}{})
}
