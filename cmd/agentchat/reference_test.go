package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/agentchat-go/agentchat/cmd"
)

var update = flag.Bool("update", false, "write docs/commands.md afresh")

func TestTheCommandPageIsTheProgramsOwnHelp(t *testing.T) {
	const path = "../../docs/commands.md"
	var page strings.Builder
	page.WriteString("# Commands and flags\n\nThis page is the program's own help. `make docs` writes it.\n\n")
	root := cmd.Commands()
	for _, group := range root.Groups() {
		var links []string
		for _, command := range root.Commands() {
			if command.GroupID == group.ID && command.IsAvailableCommand() {
				links = append(links, fmt.Sprintf("[%s](#agentchat-%[1]s)", command.Name()))
			}
		}
		fmt.Fprintf(&page, "- %s %s\n", group.Title, strings.Join(links, ", "))
	}
	page.WriteString("\nThese flags choose whom a command acts as:\n")
	writeFlags(&page, root.PersistentFlags())
	for _, command := range root.Commands() {
		writeCommand(&page, command, "##")
	}

	if *update {
		if err := os.WriteFile(path, []byte(page.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if saved, _ := os.ReadFile(path); string(saved) != page.String() {
		t.Error("docs/commands.md is out of date; run `make docs`")
	}
}

func writeCommand(page *strings.Builder, command *cobra.Command, heading string) {
	if !command.IsAvailableCommand() {
		return
	}
	fmt.Fprintf(page, "\n%s %s\n\n%s.\n", heading, command.CommandPath(), command.Short)
	var help []string
	for _, part := range []string{command.UseLine(), command.Long, command.Example} {
		if part != "" && !strings.HasSuffix(part, command.CommandPath()) {
			help = append(help, part)
		}
	}
	if len(help) > 0 {
		fmt.Fprintf(page, "\n```text\n%s\n```\n", strings.Join(help, "\n\n"))
	}
	writeFlags(page, command.LocalFlags())
	for _, child := range command.Commands() {
		writeCommand(page, child, "###")
	}
}

func writeFlags(page *strings.Builder, flags *pflag.FlagSet) {
	if !flags.HasAvailableFlags() {
		return
	}
	page.WriteString("\n| Flag | Meaning |\n|---|---|\n")
	cell := strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`).Replace
	flags.VisitAll(func(flag *pflag.Flag) {
		value, meaning := pflag.UnquoteUsage(flag)
		name := strings.TrimSpace("--" + flag.Name + " " + strings.ToUpper(value))
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, flag.DefValue) {
			meaning += " (default " + flag.DefValue + ")"
		}
		if !flag.Hidden {
			fmt.Fprintf(page, "| `%s` | %s |\n", name, cell(meaning))
		}
	})
}
