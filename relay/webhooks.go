package relay

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/rest"
	"github.com/agentchat-go/agentchat/relay/rules"
)

// listenForWebhooks opens the second port, if there is one. On loopback it is plain HTTP, since a tunnel does the TLS.
func (s *Server) listenForWebhooks(config Config, tlsConfig *tls.Config) (net.Listener, error) {
	if config.WebhookAddr == "" {
		return nil, nil
	}
	addr, err := resolve(config, config.WebhookAddr)
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%w; free that address or choose another with --webhook-addr", err)
	}
	if tlsConfig == nil || isLoopback(addr) {
		s.hooksURL = publicURL(Config{}, listener.Addr(), nil)
		return listener, nil
	}
	s.hooksURL = publicURL(Config{}, listener.Addr(), tlsConfig)
	return tls.NewListener(listener, tlsConfig), nil
}

// webhookServer has no route but the triggers', so it answers to any host name.
func (s *Server) webhookServer(metrics *metrics) *httpServer {
	mux := http.NewServeMux()
	rest.MountHooks(mux, s.rules)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		rest.WriteRefusal(w, rules.Refuse(http.StatusNotFound, api.CodeNotFound,
			"this address takes only POST %sNAME", api.HooksPath))
	})
	server := newHTTPServer(guard(metrics.observe(mux, s.log), false, false), s.log)
	server.ReadTimeout, server.WriteTimeout = 30*time.Second, time.Minute
	return server
}

// WebhookURL returns the address that serves only triggers, or "".
func (s *Server) WebhookURL() string { return s.hooksURL }
