// Package localhttp is JSON over HTTP between one user's processes, through a socket that is named by a file.
// Nobody can connect who cannot read that file, so hiding its folder from a sandbox also hides the server.
package localhttp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"time"
)

const (
	maxBody = 1 << 20
	// partingLimit lets the answers that are being written get out before a server stops.
	partingLimit = time.Second
)

// Serve answers at path until stop is called. It replaces what a dead server left there, so the caller
// must know that no other is alive.
func Serve(path string, handler http.Handler) (stop func(), err error) {
	socket, err := listen(path)
	if err != nil {
		return nil, fmt.Errorf("cannot open the socket %s: %w", path, err)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ErrorLog: log.New(io.Discard, "", 0)}
	go server.Serve(socket) //nolint:errcheck // it ends only when it is stopped
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), partingLimit)
		defer cancel()
		_ = server.Shutdown(ctx)
		_ = server.Close()
	}, nil
}

// Handler adapts a function. Its context ends when the caller hangs up, and its error becomes the caller's.
func Handler[Request, Reply any](answer func(context.Context, Request) (Reply, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request Request
		// Only once the body has been read to its end does net/http notice a hang-up.
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
		if err == nil && len(body) > 0 {
			err = json.Unmarshal(body, &request)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		reply, err := answer(r.Context(), request)
		if err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(reply)
	}
}

// ErrNoAnswer means that no server is there, that it went away, or that the context ended first.
var ErrNoAnswer = errors.New("no answer")

// Call posts request to a route of the server at path, and returns its reply.
func Call[Reply any](ctx context.Context, path, route string, request any) (reply Reply, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://local"+route, bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	transport := &http.Transport{
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx, path) },
		DisableKeepAlives: true,
	}
	response, err := transport.RoundTrip(post)
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(response.Body)
	}
	switch {
	case err != nil:
		return reply, fmt.Errorf("%w: %w", ErrNoAnswer, err)
	case response.StatusCode != http.StatusOK:
		return reply, errors.New(strings.TrimSpace(string(body)))
	}
	return reply, json.Unmarshal(body, &reply)
}
