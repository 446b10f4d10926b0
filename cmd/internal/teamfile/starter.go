package teamfile

import (
	_ "embed"
	"regexp"
	"strings"
	"text/template"

	"github.com/agentchat-go/agentchat/api"
)

//go:embed starter.toml
var starterText string

// Starter is what differs between the files that `team init` writes. All of it is safe inside TOML's quotes.
type Starter struct {
	Project                  string
	Planner, Coder, Reviewer api.Handle
	Preset                   string
	ReviewerPreset           string // if it is another
}

// NewStarter names the agents by their jobs, or after the project too if a handle is taken.
// It takes one preset or more.
func NewStarter(project string, presets []string, taken func(api.Handle) bool) Starter {
	s := Starter{Project: project, Preset: presets[0], Planner: "planner", Coder: "coder", Reviewer: "reviewer"}
	if len(presets) > 1 {
		s.ReviewerPreset = presets[1]
	}
	if taken(s.Planner) || taken(s.Coder) || taken(s.Reviewer) {
		s.Planner = InProject(s.Planner, project)
		s.Coder = InProject(s.Coder, project)
		s.Reviewer = InProject(s.Reviewer, project)
	}
	return s
}

// InProject returns a handle that also names a project, for when the plain one is taken.
func InProject(handle api.Handle, project string) api.Handle {
	name := string(handle) + "-" + ProjectNameFor(strings.NewReplacer(".", "-", "_", "-").Replace(project))
	return api.Handle(strings.TrimRight(name[:min(len(name), api.MaxHandle)], "-"))
}

// ProjectNameFor makes a project's name of a folder's.
func ProjectNameFor(folder string) string {
	name := strings.Trim(regexp.MustCompile(`[^a-z0-9._]+`).ReplaceAllString(strings.ToLower(folder), "-"), "._-")
	if name, err := api.ParseProjectName(name[:min(len(name), 64)]); err == nil {
		return name
	}
	return "team"
}

// Text returns the file.
func (s Starter) Text() (string, error) {
	var text strings.Builder
	err := template.Must(template.New(Name).Parse(starterText)).Execute(&text, s)
	return text.String(), err
}
