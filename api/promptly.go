package api

import (
	"context"
	"crypto/tls"
	"net/http"
	"net/http/httptrace"
	"time"
)

type promptKey struct{}

// Promptly returns a context whose request fails if the relay shows no sign of life within limit.
// One that does may take its time over the answer, as when its disk is slow.
func Promptly(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, promptKey{}, true))
	silence := time.AfterFunc(limit, func() { cancel(context.DeadlineExceeded) })
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
			GotFirstResponseByte: func() { silence.Stop() },
			TLSHandshakeDone:     func(tls.ConnectionState, error) { silence.Stop() },
		}), func() {
			silence.Stop()
			cancel(nil)
		}
}

// askForSignOfLife has the relay answer "100 Continue" as soon as it starts to read. An accepted
// connection proves nothing, since the system accepts for a process that hangs.
func askForSignOfLife(request *http.Request) {
	if request.Context().Value(promptKey{}) != nil {
		request.Header.Set("Expect", "100-continue")
	}
}
