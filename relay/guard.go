package relay

import (
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/dashboard"
	"github.com/agentchat-go/agentchat/relay/rest"
	"github.com/agentchat-go/agentchat/relay/rules"
)

// guard keeps web pages away from the relay. A page elsewhere gives itself away
// by its origin; one whose own name was pointed at this machine, by the Host
// header, which a local relay checks too.
func guard(next http.Handler, local, behindProxy bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		header := w.Header()
		header.Set("X-Request-Id", rules.NewID("req_"))
		header.Set("Cache-Control", "no-store")
		header.Set("X-Content-Type-Options", "nosniff")
		switch {
		case fromAnotherSite(request):
			rest.WriteRefusal(w,
				rules.Refuse(http.StatusForbidden, api.CodeForbidden,
					"web pages from other origins cannot use this relay"))
		case local && !namesThisMachine(request.Host):
			rest.WriteRefusal(w, rules.Refuse(http.StatusForbidden, api.CodeForbidden,
				"this relay answers only to localhost; if a proxy is in front of it, start it with --behind-proxy"))
		default:
			if behindProxy {
				trustProxy(request)
			}
			next.ServeHTTP(w, request)
		}
	})
}

func fromAnotherSite(request *http.Request) bool {
	// A link elsewhere may lead to the dashboard's page, which is the same for everyone.
	if request.Method == http.MethodGet && request.URL.Path == dashboard.Path &&
		request.Header.Get("Sec-Fetch-Dest") == "document" {
		return false
	}
	// The browser's own word, which no page can set, holds even behind a proxy that rewrites Host.
	switch request.Header.Get("Sec-Fetch-Site") {
	case "cross-site", "same-site":
		return true
	case "same-origin":
		return false
	}
	origin := request.Header.Get("Origin")
	parsed, err := url.Parse(origin)
	return origin != "" && (err != nil || !strings.EqualFold(parsed.Host, request.Host))
}

func namesThisMachine(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// trustProxy takes the client's address from the last X-Forwarded-For entry, the
// only one that the proxy wrote itself.
func trustProxy(request *http.Request) {
	forwarded := strings.Join(request.Header.Values("X-Forwarded-For"), ",")
	if client, err := netip.ParseAddr(strings.TrimSpace(forwarded[strings.LastIndexByte(forwarded, ',')+1:])); err == nil {
		request.RemoteAddr = netip.AddrPortFrom(client.WithZone(""), 0).String()
	}
}

func requireKey(key, file string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if subtle.ConstantTimeCompare([]byte(rest.BearerKey(request)), []byte(key)) != 1 {
			rest.WriteRefusal(w, rules.Refuse(http.StatusUnauthorized, api.CodeUnauthorized,
				"send the key from %s, in the relay's data folder, as a bearer token", file))
			return
		}
		next.ServeHTTP(w, request)
	})
}
