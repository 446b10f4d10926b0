// Command manpages writes a man page for each of agentchat's commands into a folder.
// It is a program of its own so that agentchat need not link a Markdown renderer.
package main

import (
	"log"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"github.com/agentchat-go/agentchat/cmd"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manpages FOLDER")
	}
	root := cmd.Commands()
	root.DisableAutoGenTag = true
	escapeMarkdown(root)
	header := &doc.GenManHeader{Source: "agentchat " + root.Version, Manual: "agentchat"}
	if err := doc.GenManTree(root, header, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

// escapeMarkdown keeps a placeholder such as <home> in help, which the renderer would drop as HTML.
func escapeMarkdown(command *cobra.Command) {
	escape := strings.NewReplacer("<", `\<`, "*", `\*`).Replace
	command.Short, command.Long = escape(command.Short), escape(command.Long)
	command.Flags().VisitAll(func(flag *pflag.Flag) { flag.Usage = escape(flag.Usage) })
	for _, child := range command.Commands() {
		escapeMarkdown(child)
	}
}
