package open

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/cmd/internal/teamfile"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/project"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// checkoutAt returns the checkout whose project a session in dir joins. One that is the user's
// whole home folder is not given a project, which would take in every folder beneath it.
func checkoutAt(dir string) (checkout.Checkout, bool) {
	if c, bound := checkout.FindBound(dir); bound {
		return c, true
	}
	user, _ := os.UserHomeDir()
	c, err := checkout.Find(dir)
	return c, err == nil && c.Root != paths.Real(user)
}

// repository returns the main checkout's folder, or the bare repository that stands in its place.
func repository(c checkout.Checkout) string {
	common := paths.Real(c.CommonDir)
	if filepath.Base(common) == ".git" {
		return filepath.Dir(common)
	}
	return common
}

func placeAt(dir string) codingagent.Place {
	if c, found := checkoutAt(dir); found {
		return codingagent.Place{Root: c.Root, Main: repository(c), Repository: repository(c)}
	}
	return codingagent.Place{Root: dir, Main: dir, Repository: dir}
}

// projectName names a project as the team file or the folder does, with a number if another repository has that name.
func projectName(c checkout.Checkout, team teamfile.Team, taken []string) string {
	base := cmp.Or(team.Project, teamfile.ProjectNameFor(strings.TrimSuffix(filepath.Base(repository(c)), ".git")))
	name := base
	for n := 2; slices.Contains(taken, name); n++ {
		name = fmt.Sprintf("%.50s-%d", base, n)
	}
	return name
}

// teamAt returns the team whose file is in or above dir. A missing or faulty file gives the zero Team.
func teamAt(reader teamfile.Reader, dir string) teamfile.Team {
	if path, err := teamfile.Find(dir); err == nil {
		if team, err := reader.Read(path); err == nil {
			return team
		}
	}
	return teamfile.Team{}
}

// ensureProject returns the project of a checkout, which it makes and binds if need be.
func (m machine) ensureProject(ctx context.Context, c checkout.Checkout, team teamfile.Team) (string, error) {
	projects, err := m.owner.Projects(ctx)
	if err != nil {
		return "", err
	}
	var names []string
	for _, p := range projects {
		names = append(names, p.Name)
	}
	switch {
	case slices.Contains(names, c.Project):
		return c.Project, nil
	case team.Relay != "":
		return "", fmt.Errorf("this checkout's team is on the relay at %s; open one of its agents with --as, "+
			"once `%s` has given you its key", team.Relay, paths.Command("team", "join"))
	case c.Project == "":
		// Bound first, or after a crash the next open would take the project for another repository's.
		c.Project = projectName(c, team, names)
		err = project.Bind(ctx, c, c.Project)
	default:
		err = m.checkNotElsewhere(c)
	}
	if err == nil {
		_, err = m.owner.CreateProject(ctx, c.Project)
	}
	if err != nil {
		return "", err
	}
	m.say("made project %s, and bound %s to it", c.Project, c.Root)
	return c.Project, nil
}

// checkNotElsewhere refuses to make a twin of a project that may be on a team's relay. Their locks would not meet.
func (m machine) checkNotElsewhere(c checkout.Checkout) error {
	for _, home := range local.Homes() {
		identity, _ := credentials.Peek(home)
		r, _ := load(home)
		if identity.APIBase != "" && identity.APIBase != api.HostedBase && r.Relay != m.data && !local.OnRelay(home, m.data) {
			return fmt.Errorf("this checkout belongs to project %s, which is not on this machine's relay; "+
				"open one of its agents with --as, such as %s, or run `git config --unset %s`",
				c.Project, identity.Handle, checkout.ProjectKey)
		}
	}
	return nil
}

// joinElsewhere is for an agent of another relay, where open can neither make a project nor add to one.
func joinElsewhere(ctx context.Context, self agent.Agent, dir string) (string, error) {
	c, bound := checkout.FindBound(dir)
	if !bound {
		return "", nil
	}
	if _, err := self.Project(c.Project).Join(ctx); err != nil {
		return "", fmt.Errorf("cannot join project %s: %w", c.Project, self.Explain(err))
	}
	return c.Project, nil
}
