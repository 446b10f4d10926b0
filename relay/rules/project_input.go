package rules

import (
	"cmp"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	maxPathLength = 1024
	maxPathDepth  = 64
	maxRemark     = 500 // a reason, a note or a summary

	defaultPage, maxPage = 100, 500
)

// checkLine is checkLength for text that must stay on one line.
func checkLine(field, text string, least, most int) error {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return Invalid("%s cannot hold a line break or another control character", field)
	}
	return checkLength(field, text, least, most)
}

// parseName reads a project's or a namespace's name, in any case.
func parseName(field, typed string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(typed))
	if !api.IsProjectName(name) {
		return "", Invalid("%s must be 1 to 64 letters, digits, dots, hyphens and underscores, starting with a letter or a digit", field)
	}
	return name, nil
}

// cleanPaths gives paths their one spelling, in order and each once. Only a client can see through links.
func cleanPaths(typed []string, least, most int) ([]string, error) {
	if len(typed) < least || len(typed) > most {
		return nil, Invalid("give %d to %d paths, not %d", least, most, len(typed))
	}
	paths := each(typed, path.Clean)
	for i, clean := range paths {
		if err := checkLine("a path", typed[i], 1, maxPathLength); err != nil {
			return nil, err
		}
		if path.IsAbs(clean) || clean == ".." || strings.HasPrefix(clean, "../") {
			return nil, Invalid("path %d is not inside the repository; give it from the repository's root, like src/main.go", i+1)
		}
		if strings.Count(clean, "/") >= maxPathDepth {
			return nil, Invalid("path %d is more than %d folders deep; give a folder above it", i+1, maxPathDepth)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

func checkOrigin(origin api.Origin) error {
	return cmp.Or(checkLine("session", origin.Session, 0, 200), checkLine("checkout", origin.Checkout, 0, 400))
}

// seconds checks an optional length of time.
func seconds(field string, n int64, most time.Duration) (store.Millis, error) {
	if n < 0 || n > WholeSeconds(most) {
		return 0, Invalid("%s must be 1 to %d", field, WholeSeconds(most))
	}
	return n * 1000, nil
}

func conflict(current any, format string, args ...any) error {
	return withDetails(Refuse(http.StatusConflict, api.CodeConflict, format, args...), current)
}

// Listing picks a page of a project's list. After is the Next of the page before.
type Listing struct {
	After string
	Limit int
}

// size returns how many rows to ask for: one more than a page, which shows whether there is another.
func (l Listing) size() (int, error) {
	page := Paging{Limit: l.Limit}
	err := page.validate(defaultPage, maxPage)
	return page.Limit + 1, err
}

// numbered is size for a list in the order of a number, which it returns too.
func (l Listing) numbered() (after int64, size int, err error) {
	if after, err = strconv.ParseInt(cmp.Or(l.After, "0"), 10, 64); err != nil {
		return 0, 0, Invalid("after must be the next of the page before")
	}
	size, err = l.size()
	return after, size, err
}

// fit converts as many rows as one answer holds, of the size that was asked of the store.
func fit[Row, Item any](rows []Row, size int, convert func(Row) Item) []Item {
	items, bytes := []Item{}, 0
	for _, row := range rows[:min(len(rows), size-1)] {
		items = append(items, convert(row))
		if bytes += len(Encode(items[len(items)-1])); bytes > store.PageBytes {
			break
		}
	}
	return items
}

func pageOf[Row, Item any](p *projectTx, rows []Row, size int, convert func(Row) Item, position func(Row) string,
) api.List[Item] {
	page := api.List[Item]{Items: fit(rows, size, convert), Cursor: p.EventSeq}
	if len(page.Items) < len(rows) {
		page.Next = position(rows[len(page.Items)-1])
	}
	return page
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

// some names the first few of a list, quoted.
func some(items []string) string {
	const most = 5
	text := strings.Join(each(items[:min(len(items), most)], strconv.Quote), ", ")
	if len(items) > most {
		text += " and " + strconv.Itoa(len(items)-most) + " more"
	}
	return text
}

// quoted gives an agent's words as part of a message from the relay.
func quoted(agent, words string) string {
	if words == "" {
		return ""
	}
	return " @" + agent + " wrote: " + strconv.Quote(words) + "."
}
