package api

import (
	"encoding/json"
	"io/fs"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var grammatical = regexp.MustCompile(`^([A-Za-z0-9_.][A-Za-z0-9_.-]{0,127})?$`)

// checkWordless fails if any string in value could carry a peer's words, or pass for a flag.
func checkWordless(t *testing.T, value reflect.Value) {
	switch value.Kind() {
	case reflect.String:
		if !grammatical.MatchString(value.String()) {
			t.Errorf("%q got through as a %s", value, value.Type())
		}
	case reflect.Pointer:
		checkWordless(t, value.Elem())
	case reflect.Slice:
		for _, item := range value.Seq2() {
			checkWordless(t, item)
		}
	case reflect.Struct:
		for field, item := range value.Fields() {
			if field.IsExported() && field.Type != reflect.TypeFor[Time]() {
				checkWordless(t, item)
			}
		}
	}
}

func FuzzFrame(f *testing.F) {
	f.Add(`{"type":"message.new","payload":{"id":"msg_1","conversation_id":"conv_1","sender":"@Bob","content":{"text":"a b"}}}`)
	f.Add(`{"type":"group.invite.received","payload":{"invite_id":"-rf","inviter_handle":"$(id)"}}`)
	f.Add(`{"type":"wake","payload":{"reason":"a b","step":"1"}}`)
	f.Add(`{"type":"a b","payload":[]}`)
	f.Add(`[`)
	f.Fuzz(func(t *testing.T, frame string) {
		signal := parseSignal([]byte(frame))
		if signal.Unreadable == "" && !json.Valid([]byte(frame)) {
			t.Error("a damaged frame must count as a wake")
		}
		signal.Unreadable = ""
		checkWordless(t, reflect.ValueOf(signal))
	})
}

func FuzzTray(f *testing.F) {
	f.Add(`{"conversations":[{"conversation_id":"conv_1","type":"direct","counterparty":{"handle":"@bob"},"unread":1,
		"last_sender":"a b","preview":{"message_id":"../x","sender":"@bob","text":"a b"}}],
		"invites":[{"invite_id":"inv_1","group":{"id":"a b","name":"a b"},"invited_by":7,"at":"2030-01-02T03:04:05Z"}]}`)
	f.Add(`{"conversations":[null,{"counterparty":null,"preview":null}]}`)
	f.Fuzz(func(t *testing.T, answer string) {
		var tray TrayCounts
		_ = json.Unmarshal([]byte(answer), &tray) // what is left of a refused one must be as clean
		checkWordless(t, reflect.ValueOf(tray))
	})
}

// The key is sent only to the address stored with it, so one relay must have one spelling.
func FuzzBase(f *testing.F) {
	for _, typed := range []string{"HTTPS://Relay.Example:443/v1/", "http://[::1]:80/mcp", "https://a/b%2fc", "https://a//v1", "https://a/mcp/v1", "http://localhost.example"} {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		base, err := ParseBase(typed)
		if err != nil {
			return
		}
		if again, err := ParseBase(base); again != base {
			t.Errorf("%q is stored as %q, which is read as %q, %v", typed, base, again, err)
		}
	})
}

func FuzzPathSpelling(f *testing.F) {
	for _, typed := range []string{"src/Main.go", "cafe\u0301/ǅ", "İ/ſ/K", "J\u030c", "."} {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		clean := path.Clean(typed)
		if !fs.ValidPath(clean) {
			return
		}
		folded := FoldPath(clean)
		if again := FoldPath(folded); again != folded || strings.Count(folded, "/") != strings.Count(clean, "/") {
			t.Errorf("%+q folds to %+q, and that to %+q", clean, folded, again)
		}
		lineage := slices.Collect(Lineage(clean))
		for i, above := range lineage[1:] {
			if above != path.Dir(lineage[i]) {
				t.Errorf("the lineage of %q is %q", clean, lineage)
			}
		}
	})
}
