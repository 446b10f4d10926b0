package rules

import (
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const maxUnknownMentions = 10

// resolveMentions returns the recipients that text names, in their order, and
// the names in it that fit no member. A name that is no member's handle may be a tag.
func resolveMentions(text, sender string, recipients []store.Recipient) (mentioned, unknown []string) {
	names := mentionedNames(text)
	if len(names) == 0 {
		return nil, nil
	}
	// An older relay may have given that handle to an agent.
	allIsAgent := slices.ContainsFunc(recipients, func(r store.Recipient) bool { return r.Handle == api.MentionAll })
	everyone := names[api.MentionGlobal] || names[api.MentionAll] && !allIsAgent
	tags := maps.Clone(names)
	for _, known := range append([]string{sender, api.MentionHere, api.MentionGlobal, api.MentionAll}, handlesOf(recipients)...) {
		delete(tags, known)
	}
	unmatched := maps.Clone(tags)
	for _, r := range recipients {
		tagged := false
		for tag := range strings.FieldsSeq(r.Tags) {
			tagged = tagged || tags[tag]
			delete(unmatched, tag)
		}
		if names[r.Handle] || tagged || everyone || names[api.MentionHere] && (r.Listening || r.Present) {
			mentioned = append(mentioned, r.Handle)
		}
	}
	unknown = slices.Sorted(maps.Keys(unmatched))
	return mentioned, unknown[:min(len(unknown), maxUnknownMentions)]
}

// mentionedNames finds each "@handle" that stands as a word, so not the one in an
// email address. Only ASCII joins a word, since many scripts use no spaces.
func mentionedNames(text string) map[string]bool {
	inWord := func(r rune) bool { return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_') }
	var names map[string]bool
	for {
		before, after, found := strings.Cut(text, "@")
		if !found {
			return names
		}
		end := strings.IndexFunc(after, func(r rune) bool { return !inWord(r) && r != '-' })
		if end < 0 {
			end = len(after)
		}
		word, _, _ := strings.Cut(after[:end], "--")
		previous, _ := utf8.DecodeLastRuneInString(before)
		if handle, err := api.ParseHandle(strings.TrimRight(word, "-_")); err == nil && !inWord(previous) {
			if names == nil {
				names = map[string]bool{}
			}
			names[string(handle)] = true
		}
		text = after
	}
}
