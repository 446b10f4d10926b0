package project

import (
	"fmt"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/words"
)

// Left says how long there is until a time, or "" if that is never.
func Left(t api.Time) string {
	if t.IsZero() {
		return ""
	}
	return words.Duration(max(time.Until(t.Time).Round(time.Second), time.Second))
}

// Some names the first few paths.
func Some(paths []string) string {
	const most = 4
	if len(paths) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:most-1], ", "), len(paths)-most+1)
	}
	return strings.Join(paths, ", ")
}

// Quoted names the first few of a commit's files, which anyone may have named.
func Quoted(paths []string) string {
	return Some(mapped(paths, func(path string) string { return fmt.Sprintf("%.100q", path) }))
}
