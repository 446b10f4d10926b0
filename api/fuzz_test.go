package api

import (
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bmatcuk/doublestar/v4"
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

func FuzzJoinLink(f *testing.F) {
	f.Add(`{"code":"c","project":"shop","agents":["@Ada"],"relay":"HTTPS://Relay.Example:443/v1/","ca":"-----\n"}`, uint8(40))
	f.Add(`{"agents":["owner"],"relay":"https://a"}`, uint8(3))
	f.Add(`{"agents":["ada","--all"],"relay":"https://a"}`, uint8(0))
	f.Add(`{"agents":["ada"],"relay":"http://a"}`, uint8(9))
	f.Fuzz(func(t *testing.T, content string, breakAt uint8) {
		_, _ = ParseJoinLink(content)
		link, err := ParseJoinLink(joinLinkPrefix + base64.RawURLEncoding.EncodeToString([]byte(content)))
		if err != nil {
			return
		}
		// New keys are sent to this relay, and each handle names a home.
		if _, err := ParseSecretURL(link.Relay); err != nil {
			t.Errorf("the relay is %q", link.Relay)
		}
		for _, agent := range link.Agents {
			if handle, _ := ParseHandle(string(agent)); handle == "" || handle != agent || agent == OwnerHandle {
				t.Errorf("it invites %q", agent)
			}
		}
		word := link.String()
		at := int(breakAt) % len(word)
		pasted := "run: agentchat team join '" + word[:at] + "\r\n  " + word[at:] + "'\n"
		if again, err := ParseJoinLink(pasted); err != nil || !reflect.DeepEqual(again, link) {
			t.Errorf("%+v, once pasted, is %+v, %v", link, again, err)
		}
	})
}

// A team file's globs are cleaned by the client and again by the relay, and `team up` compares the two.
func FuzzGlobs(f *testing.F) {
	for _, typed := range []string{"./config/", "/config/**", "**/*.{sql,yml}", "a/../..", "[", "!a", " a\\ b ", "./ a", "\x80"} {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		globs, err := CleanGlobs([]string{typed})
		if err != nil {
			return
		}
		if again, err := CleanGlobs(globs); !slices.Equal(again, globs) {
			t.Errorf("%q is stored as %q, which is read as %q, %v", typed, globs, again, err)
		}
		if _, err := doublestar.Match(globs[0], "config/app.yml"); err != nil || !fs.ValidPath(globs[0]) {
			t.Errorf("%q is stored as %q, which can match no file: %v", typed, globs, err)
		}
	})
}

// Each of these names goes into paths, URLs and command lines, and is read again by the relay.
func FuzzNames(f *testing.F) {
	for _, typed := range []string{" @Trigger-trigger-CI", "#DB", "Shop.v2", "..", "-rf", "grp_1", "\u212aey"} {
		f.Add(typed)
	}
	parsers := map[string]func(string) (string, error){
		"trigger": ParseTriggerName,
		"project": ParseProjectName,
		"tag":     func(typed string) (string, error) { tag, err := ParseTag(typed); return string(tag), err },
	}
	f.Fuzz(func(t *testing.T, typed string) {
		for kind, parse := range parsers {
			name, err := parse(typed)
			if err != nil {
				continue
			}
			if again, err := parse(name); again != name || !grammatical.MatchString(name) || strings.Trim(name, ".") == "" {
				t.Errorf("the %s %q is stored as %q, which is read as %q, %v", kind, typed, name, again, err)
			}
		}
	})
}

func FuzzDefer(f *testing.F) {
	for _, typed := range []string{"90m", "1d 12H", "0.5d", "60", "1e3", "NaNd", "31d", "1d-1h"} {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		seconds, err := ParseDefer(typed)
		if err != nil || strings.TrimSpace(typed) == "" {
			return
		}
		if seconds < 1 || seconds > int64(MaxDefer.Seconds()) {
			t.Errorf("%q is %d s", typed, seconds)
		}
		if length, err := time.ParseDuration(typed); err == nil && int64(length.Seconds()) != seconds {
			t.Errorf("%q is %d s, want %v", typed, seconds, length)
		}
	})
}

// A proxy's password may hold anything. No part of it may be taken for the host, which errors name.
func FuzzProxyPassword(f *testing.F) {
	for _, password := range []string{"hunter2", "12#34", "80/a", "a@b", "%zz", "a://b"} {
		f.Add(password)
	}
	f.Fuzz(func(t *testing.T, password string) {
		for _, scheme := range []string{"", "http://"} {
			proxy, err := parseProxy("HTTPS_PROXY", scheme+"user:marked"+password+"@proxy.test:3128")
			if err != nil && strings.Contains(err.Error(), "marked") || err == nil && proxy.Host != "proxy.test:3128" {
				t.Errorf("with %q the proxy is %v, %v", password, proxy, err)
			}
		}
	})
}
