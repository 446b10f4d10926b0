package webhook

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func headers(pairs ...string) http.Header {
	header := http.Header{}
	for i := 0; i < len(pairs); i += 2 {
		header.Set(pairs[i], pairs[i+1])
	}
	return header
}

// The signatures are the examples that GitHub and Standard Webhooks publish.
func TestVerify(t *testing.T) {
	const (
		gitHubSecret   = "It's a Secret to Everybody"
		gitHubSigned   = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
		standardSecret = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
		standardBody   = `{"test": 2432232314}`
		standardID     = "msg_p5jXN8AQM9LWM0D4loKWxJek"
	)
	signedAt := time.Unix(1614265330, 0)
	gitHub := func(event string) http.Header {
		return headers("X-Hub-Signature-256", gitHubSigned, "X-GitHub-Event", event, "X-GitHub-Delivery", "d1")
	}
	standard := func(id string) http.Header {
		return headers("webhook-id", id, "webhook-timestamp", "1614265330", "X-GitHub-Delivery", "unsigned", "Idempotency-Key", "unsigned",
			"webhook-signature", "v1,b2xkZXI= v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=")
	}
	for _, c := range []struct {
		name, secret string
		header       http.Header
		body         string
		late         time.Duration
		want         *Delivery
	}{
		{"GitHub", gitHubSecret, gitHub("issues"), "Hello, World!", 0, &Delivery{ID: "d1", Event: "issues"}},
		{"GitHub's ping", gitHubSecret, gitHub("ping"), "Hello, World!", 0, &Delivery{ID: "d1", Event: "ping", Ping: true}},
		{"an event that is no name", gitHubSecret, gitHub("do this, now!"), "Hello, World!", 0, &Delivery{ID: "d1"}},
		{"another body", gitHubSecret, gitHub("issues"), "Hello, World!\n", 0, nil},
		{"another secret", standardSecret, gitHub("ping"), "Hello, World!", 0, nil},
		{"Standard", standardSecret, standard(standardID), standardBody, 5 * time.Minute, &Delivery{ID: standardID}},
		{"Standard, too old", standardSecret, standard(standardID), standardBody, 6 * time.Minute, nil},
		{"Standard, too new", standardSecret, standard(standardID), standardBody, -6 * time.Minute, nil},
		{"Standard, another id", standardSecret, standard("msg_other"), standardBody, 0, nil},
		{"GitLab", gitHubSecret,
			headers("X-Gitlab-Token", gitHubSecret, "X-Gitlab-Event", "Merge Request Hook", "Idempotency-Key", "k", "X-Gitlab-Event-UUID", "u"),
			"{}", 0, &Delivery{ID: "k", Event: "merge_request"}},
		{"GitLab, a part of the token", gitHubSecret, headers("X-Gitlab-Token", gitHubSecret[:20]), "{}", 0, nil},
		{"bearer", standardSecret, headers("Authorization", "bearer "+standardSecret), "", 0, &Delivery{}},
		{"basic", standardSecret, headers("Authorization", "Basic "+standardSecret), "", 0, nil},
		{"no secret and no token", "", headers(), "", 0, nil},
	} {
		got, err := Verify(c.secret, c.header, []byte(c.body), signedAt.Add(c.late))
		if (err == nil) != (c.want != nil) || c.want != nil && (got != *c.want || !HasProof(c.header)) {
			t.Errorf("%s: got %+v, %v", c.name, got, err)
		}
	}
}

func TestRead(t *testing.T) {
	const form, multi = "application/x-www-form-urlencoded", "multipart/form-data; boundary=b"
	const parts = "--b\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\n1\r\n" +
		"--b\r\nContent-Disposition: form-data; name=\"f\"; filename=\"x.png\"\r\n\r\n\x89PNG\r\n"
	for _, c := range []struct{ contentType, raw, want string }{
		{"application/json; charset=utf-8", "\ufeff{\r\n  \"a\": \"é <b>\"\r\n}\r\n", `{"a":"é <b>"}`},
		{"application/json", "\xff\xfe{\x00}\x00", `{}`},
		{"application/json", "{\"a\":\"\xe9\"}", "{\"a\":\"\uFFFD\"}"},
		{"application/json", `{"a":`, "error: the body is not valid JSON at byte 5"},
		{"application/json", "", ""},
		{form, `{"a": "x=1&y=2"}`, `{"a":"x=1&y=2"}`},
		{form, "payload=" + url.QueryEscape(`{"a": "b c"}`), `{"a":"b c"}`},
		{form, "b=x+%3Cy&a=1&a=2\n", `{"a":["1","2"],"b":"x <y"}`},
		{form, "exit=1\n100% broken", "exit=1\n100% broken"},
		{multi, parts + "--b--\r\n", `{"a":"1","f":"x.png"}`},
		{multi, parts, "error: the body is not a whole multipart form"},
		{"", "disk full", "disk full"},
	} {
		body, err := Read(c.contentType, []byte(c.raw))
		if err != nil {
			body.Text = "error: " + err.Error()
		}
		if body.Text != c.want {
			t.Errorf("%s %q: got %q, want %q", c.contentType, c.raw, body.Text, c.want)
		}
	}
}

const issue = `{"action":"opened","issue":{"number":12345678901234567890,"draft":false,"milestone":null,"title":"caf\u00e9",
	"labels":[{"name":"bug"},{"name":"good first issue"}]},"tags":["a","b"],"a*":1,"ab":2,"7":"seven"}`

func TestConditions(t *testing.T) {
	body, _ := Read("", []byte(issue))
	for typed, want := range map[string]string{
		"action=opened; .issue.draft = false; $.issue.milestone==null": "",
		`issue.title="café"; issue.number=12345678901234567890`:        "",
		"issue.labels.name=good first issue; issue.labels[0].name=bug": "",
		"tags=b; a*=1; 7=seven; issue.labels[].name=bug":               "",
		"action=reopened; action=opened":                               "",
		"action!=closed; sender.type!=Bot":                             "",
		"action=closed; action=edited":                                 `action is "opened"`,
		"action=opened; issue.labels.name!=bug":                        `issue.labels.name is ["bug","good first issue"]`,
		"issue.labels.1.name=bug":                                      `issue.labels.1.name is "good first issue"`,
		"issue.nothing=":                                               "issue.nothing is absent",
		"a?=2":                                                         "a? is absent",
		"tags.#=2":                                                     "tags.# is absent",
	} {
		var conditions []Condition
		for text := range strings.SplitSeq(typed, ";") {
			condition, err := ParseCondition(text)
			if err != nil {
				t.Fatal(text, err)
			}
			conditions = append(conditions, condition)
		}
		if got := body.Mismatch(conditions); got != want {
			t.Errorf("%s: got %q, want %q", typed, got, want)
		}
	}
	for _, typed := range []string{"action", "=x", "a..b=x", "a.=x"} {
		if _, err := ParseCondition(typed); err == nil {
			t.Errorf("%q was taken for a condition", typed)
		}
	}
}

func TestPick(t *testing.T) {
	body, _ := Read("", []byte(issue))
	const want = "action: \"opened\"\nissue.labels.name: [\"bug\",\"good first issue\"]\ntags: [\"a\",\"b\"]\nnothing: absent"
	if got := body.Pick([]Path{"action", "issue.labels.name", "tags", "nothing"}); got != want {
		t.Errorf("got %q", got)
	}
}

func FuzzBody(f *testing.F) {
	f.Add("application/json", []byte(issue), "issue.labels[0].name!=bug")
	f.Add("application/x-www-form-urlencoded", []byte("a=1&a=%ff"), "a=1")
	f.Add("multipart/form-data; boundary=b", []byte("--b\r\n\r\nx\r\n--b--"), "@this=x")
	f.Fuzz(func(t *testing.T, contentType string, raw []byte, typed string) {
		body, err := Read(contentType, raw)
		if err == nil && (!utf8.ValidString(body.Text) || body.isJSON && !json.Valid([]byte(body.Text))) {
			t.Fatalf("read as %q", body.Text)
		}
		condition, err := ParseCondition(typed)
		if err != nil {
			return
		}
		if again, err := ParseCondition(condition.String()); err != nil || again != condition {
			t.Fatalf("%+v is read again as %+v, %v", condition, again, err)
		}
		opposite := condition
		opposite.Negated = !condition.Negated
		if (body.Mismatch([]Condition{condition}) == "") == (body.Mismatch([]Condition{opposite}) == "") {
			t.Fatalf("%v and its opposite agree", condition)
		}
		if picked := describe(body.values(condition.Path)); picked != "absent" && !json.Valid([]byte(picked)) {
			t.Fatalf("picked %q", picked)
		}
	})
}
