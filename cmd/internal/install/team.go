package install

import (
	"context"
	"path/filepath"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/service"
)

// TeamService describes the service of the team that is kept in a folder.
func TeamService(dir string) service.Definition {
	return definition("agentchatd-team", "", "agentchat team "+filepath.Base(dir), dir, "team", ServiceCommand, dir)
}

// CheckTeam refuses a team whose service someone else could redirect.
func CheckTeam(dir, stateFile string) error { return checkOwned(trusted(TeamService(dir), stateFile)) }

// Team installs the service of a team whose state is saved, and returns once up reports that it runs.
func Team(ctx context.Context, dir, stateFile, log string, up func() bool) ([]string, error) {
	d := TeamService(dir)
	notes, err := register(ctx, d, stateFile, func() error { return nil })
	if err != nil {
		return notes, err
	}
	return notes, awaitStart(ctx, d, paths.Quote(log), up)
}

// RemoveTeam stops and removes a team's service, and reports whether there was one. Its data stays.
func RemoveTeam(ctx context.Context, dir string) (bool, error) {
	return unregister(ctx, TeamService(dir))
}
