//go:build unix

package relay

import (
	"bufio"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestALogThatNobodyReadsStopsNothing(t *testing.T) {
	for _, closed := range []bool{true, false} {
		h := &harness{T: t}
		reader, writer, err := os.Pipe()
		h.check(err)
		defer reader.Close()
		serve := testkit.NewMachine(t).Command("relay", "serve", "--addr", "127.0.0.1:0", "-v")
		serve.Stderr = writer
		stdout, err := serve.StdoutPipe()
		h.check(err)
		h.check(serve.Start())
		defer serve.Process.Kill() //nolint:errcheck // it has exited, unless the test failed
		h.check(writer.Close())
		if closed {
			h.check(reader.Close())
		}
		line, err := bufio.NewReader(stdout).ReadString('\n')
		h.check(err)
		url := strings.TrimSpace(strings.TrimPrefix(line, "relay listening on "))

		client := &http.Client{Transport: &http.Transport{}, Timeout: time.Minute}
		for range 1800 { // more lines than the pipe and the relay's queue hold
			response, err := client.Head(url + "/v1/manual")
			h.check(err)
			response.Body.Close()
		}
		client.CloseIdleConnections()
		h.check(serve.Process.Signal(os.Interrupt))
		h.check(serve.Wait())
	}
}
