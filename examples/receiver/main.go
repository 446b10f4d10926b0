// Command receiver takes the POSTs of "agentchat forward", checks both secrets, and prints each wake.
//
//	agentchat forward --to http://127.0.0.1:8787
//	go run ./examples/receiver ~/.agentchat 127.0.0.1:8787
package main

import (
	"crypto/subtle"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: receiver HOME ADDRESS")
	}
	socket, err := net.Listen("tcp", os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("receiving on http://%s\n", socket.Addr())
	log.Fatal(http.Serve(socket, http.HandlerFunc(receive)))
}

func receive(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
	if err != nil || !genuine(r.Header, body) {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	// Start your agent here, in the background. A retry has the same X-AgentChat-Delivery.
	fmt.Printf("%s\n", body)
	w.WriteHeader(http.StatusNoContent)
}

func genuine(header http.Header, body []byte) bool {
	bearer, key := secret("forward.secret"), secret("forward.signing-key")
	if bearer == "" || key == "" || subtle.ConstantTimeCompare([]byte(header.Get("Authorization")), []byte("Bearer "+bearer)) != 1 {
		return false
	}
	// This also refuses a timestamp that is more than five minutes off, so an old request cannot be replayed.
	webhook, err := standardwebhooks.NewWebhook(key)
	return err == nil && webhook.Verify(body, header) == nil
}

func secret(name string) string {
	text, _ := os.ReadFile(filepath.Join(os.Args[1], name))
	return strings.TrimSpace(string(text))
}
