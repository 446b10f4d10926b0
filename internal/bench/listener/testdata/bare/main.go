// Command bare is the least that a listener can do: read a frame, get the tray, start a shell.
package main

import (
	"context"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"

	"github.com/coder/websocket"
)

func main() {
	base, key, command := os.Args[1], os.Args[2], os.Args[3]
	ctx := context.Background()
	conn, _, err := websocket.Dial(ctx, base+"/v1/ws", nil)
	check(err)
	check(conn.Write(ctx, websocket.MessageText, []byte(`{"type":"hello","api_key":"`+key+`"}`)))
	_, _, err = conn.Read(ctx)
	check(err)
	log.Print("connected")
	for {
		_, _, err := conn.Read(ctx)
		check(err)
		request, err := http.NewRequest(http.MethodGet, base+"/v1/inbox", nil)
		check(err)
		request.Header.Set("Authorization", "Bearer "+key)
		response, err := http.DefaultClient.Do(request)
		check(err)
		_, err = io.Copy(io.Discard, response.Body)
		check(err)
		check(response.Body.Close())
		check(exec.Command("/bin/sh", "-c", command).Run())
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
