package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/cmd"
)

func pages(t *testing.T) map[string]string {
	top, _ := filepath.Glob("../../*.md")
	docs, _ := filepath.Glob("../../docs/*.md")
	guides, _ := filepath.Glob("../../docs/guides/*.md")
	texts := map[string]string{}
	for _, page := range slices.Concat(top, docs, guides) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		texts[filepath.Clean(page)] = string(text)
	}
	return texts
}

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	texts := pages(t)
	for page, text := range texts {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`).FindAllStringSubmatch(text, -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			heading := regexp.MustCompile(`(?im)^#+ \W*` + strings.ReplaceAll(link[2], "-", `\W*`) + `\W*$`)
			if _, err := os.Stat(target); err != nil || link[2] != "" && !heading.MatchString(texts[target]) {
				t.Errorf("%s has a dead link: %s", page, link[0])
			}
		}
	}
}

func TestEveryFlagInTheDocsExamplesExists(t *testing.T) {
	example := regexp.MustCompile("(?m)(?:^|`)agentchat ([^`#\n'\"|&>]+)")
	for page, text := range pages(t) {
		for _, match := range example.FindAllStringSubmatch(text, -1) {
			ours, _, _ := strings.Cut(match[1], " -- ")
			words := strings.Fields(ours)
			root := cmd.Commands()
			command, _, _ := root.Find(words)
			command.InitDefaultVersionFlag()
			for _, word := range words {
				if name, _, _ := strings.Cut(word, "="); strings.HasPrefix(name, "--") && command.Flag(name[2:]) == nil {
					t.Errorf("%s shows `agentchat %s`, but there is no %s", page, ours, name)
				}
			}
		}
	}
}
