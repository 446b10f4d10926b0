// Command daemon installs itself as a service, which notes its starts and stops in HOME/events.
//
//	daemon install|uninstall|inspect|serve HOME
//	daemon kill PID
//	daemon SCRIPT.mjs ...    (stands in for node)
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/agentchat-go/agentchat/service"
)

func main() {
	if code, launched := service.Launch(os.Args[1:]); launched {
		os.Exit(code)
	}
	result, err := run(context.Background(), os.Args[1], os.Args[2])
	if err != nil {
		result = err.Error()
	}
	_ = json.NewEncoder(os.Stdout).Encode(result)
}

func run(ctx context.Context, verb, home string) (any, error) {
	d := service.Definition{
		Label:       "agentchatd-test",
		Description: "test service for " + home,
		Home:        home,
		Executable:  filepath.Join(home, "bin", "daemon.exe"),
		Arguments:   []string{"serve", home},
		LogPath:     filepath.Join(home, "daemon.log"),
	}
	switch verb {
	case "install":
		if err := service.CopyExecutable(d.Executable); err != nil {
			return nil, err
		}
		return service.Install(ctx, d)
	case "uninstall":
		return service.Uninstall(ctx, d)
	case "inspect":
		return service.Inspect(ctx, d)
	case "serve":
		return nil, service.Run(ctx, func(ctx context.Context) error { return serve(ctx, home) })
	case "kill":
		pid, _ := strconv.Atoi(home)
		process, err := os.FindProcess(pid)
		if err != nil {
			return nil, err
		}
		return nil, process.Kill()
	}
	time.Sleep(time.Hour)
	return nil, nil
}

func serve(ctx context.Context, home string) error {
	events, err := os.OpenFile(filepath.Join(home, "events"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(home, "broken")); err == nil {
		fmt.Fprint(events, "fault ")
		os.Exit(service.ExitCode(errors.New("broken")))
	}
	fmt.Fprint(events, "start ")
	<-ctx.Done()
	fmt.Fprint(events, "stop ")
	return nil
}
