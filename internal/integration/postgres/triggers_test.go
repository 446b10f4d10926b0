//go:build integration && linux

package postgres

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

// opensslHMAC shares no code with the relay.
func opensslHMAC(t *testing.T, key []byte, message string) []byte {
	sign := exec.Command("openssl", "dgst", "-sha256", "-binary", "-mac", "HMAC", "-macopt", "hexkey:"+hex.EncodeToString(key))
	sign.Stdin = strings.NewReader(message)
	mac, err := sign.Output()
	testkit.NoError(t, err)
	return mac
}

// gitHubEvent has the shape of GitHub's: a few fields that matter, beside a repository of about a hundred that do not.
func gitHubEvent(fields string) string {
	var links strings.Builder
	for i := range 100 {
		fmt.Fprintf(&links, `"link_%d_url":"https://api.github.com/repos/example/shop/things/%[1]d{/number}",`, i)
	}
	return `{` + fields + `,"repository":{` + links.String() + `"id":1296269,"full_name":"example/shop","private":false},` +
		`"sender":{"login":"example","type":"User"}}`
}

func workflowRun(conclusion string) string {
	return gitHubEvent(`"action":"completed","workflow_run":{"id":30433642,"name":"Build ✓","head_branch":"main","conclusion":` +
		conclusion + `,"pull_requests":[],"head_commit":{"message":"Fix <b> & \"c\"\n\n100% + more"}}`)
}

// largePush has 2,048 commits, and about 1.5 MB.
func largePush() string {
	commit := `{"id":"` + strings.Repeat("a1", 20) + `","message":"` + strings.Repeat("word ", 130) + `","modified":["main.go"]}`
	return gitHubEvent(`"ref":"refs/heads/main","commits":[` + strings.Repeat(commit+",", 2047) + commit + `]`)
}

// post gives headers in pairs. It returns the result of the delivery, or the status of a refusal.
func (n *node) post(name, body string, headers ...string) string {
	request, _ := http.NewRequest(http.MethodPost, n.url+"/hooks/"+name, strings.NewReader(body))
	request.Close = true
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	var delivery api.TriggerDelivery
	if json.NewDecoder(response.Body).Decode(&delivery) != nil || response.StatusCode != http.StatusOK {
		return strconv.Itoa(response.StatusCode)
	}
	return string(delivery.Result)
}

func TestTriggersOnTwoNodes(t *testing.T) {
	_, a, b := twoNodes(t)
	ada := a.AddAgent("ada")
	secrets := map[string]string{}
	for name, flags := range map[string]string{
		"ci":     "--webhook --event workflow_run --when workflow_run.conclusion=failure",
		"push":   "--webhook",
		"gitlab": "--webhook --event pipeline --pick object_attributes.status,builds.name",
		"paid":   "--webhook --event invoice.paid",
		"soon":   "--at +2s look",
	} {
		var saved api.SavedTrigger
		args := strings.Fields("--as owner trigger add --json --to ada " + name + " " + flags)
		testkit.NoError(t, json.Unmarshal([]byte(a.Run(args...)), &saved))
		secrets[name] = saved.Secret
	}
	testkit.Eventually(t, "the schedule to fire", func() bool { return strings.Contains(a.Run("--home", ada, "inbox"), "look") })

	gitHub := func(name, event, id, signed string) []string {
		signature := hex.EncodeToString(opensslHMAC(t, []byte(secrets[name]), signed))
		return []string{"X-GitHub-Event", event, "X-GitHub-Delivery", id, "X-Hub-Signature-256", "sha256=" + signature}
	}
	standard := func(id string, age time.Duration, signed string) []string {
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secrets["paid"], "whsec_"))
		testkit.NoError(t, err)
		timestamp := strconv.FormatInt(time.Now().Add(-age).Unix(), 10)
		signature := base64.StdEncoding.EncodeToString(opensslHMAC(t, key, id+"."+timestamp+"."+signed))
		return []string{"webhook-id", id, "webhook-timestamp", timestamp, "webhook-signature", "v1," + signature}
	}
	const (
		pipeline = `{"object_kind":"pipeline","object_attributes":{"id":31,"status":"failed"},"builds":[{"name":"test"},{"name":"lint"}]}`
		invoice  = `{"type":"invoice.paid","timestamp":"2030-01-01T00:00:00Z","data":{"id":"in_1"}}`
	)
	ping, failed, running, push := gitHubEvent(`"zen":"Keep it simple.","hook_id":1`), workflowRun(`"failure"`), workflowRun("null"), largePush()
	form := "payload=" + url.QueryEscape(failed)
	gitLab := []string{"X-Gitlab-Token", secrets["gitlab"], "X-Gitlab-Event", "Pipeline Hook", "Idempotency-Key", "1"}
	for i, c := range []struct {
		name, body string
		headers    []string
		want       string
	}{
		{"push", ping, gitHub("push", "ping", "0", ping), "ping"},
		{"ci", running, gitHub("ci", "workflow_run", "1", running), "filtered"},
		{"ci", push, gitHub("ci", "push", "2", push), "filtered"},
		{"ci", failed, gitHub("ci", "workflow_run", "3", running), "401"},
		{"ci", failed, gitHub("push", "workflow_run", "3", failed), "401"},
		{"ci", form, append(gitHub("ci", "workflow_run", "3", form), "Content-Type", "application/x-www-form-urlencoded"), "sent"},
		{"push", push, gitHub("push", "push", "3", push), "sent"},
		{"gitlab", pipeline, gitLab, "sent"},
		{"gitlab", pipeline, gitLab, "duplicate"},
		{"paid", invoice, standard("msg_1", time.Hour, invoice), "401"},
		{"paid", invoice, standard("msg_1", time.Second, invoice), "sent"},
		{"paid", invoice, standard("msg_1", 0, invoice), "duplicate"},
	} {
		if got := []*node{a, b}[i%2].post(c.name, c.body, c.headers...); got != c.want {
			t.Errorf("delivery %d, to %s: got %s, want %s", i, c.name, got, c.want)
		}
	}

	// One delivery races itself to both nodes, and a node is killed as soon as it has answered for another.
	var senders sync.WaitGroup
	racing := gitHub("ci", "workflow_run", "4", failed)
	for _, n := range []*node{a, b, a, b, a, b} {
		senders.Go(func() {
			if got := n.post("ci", failed, racing...); got != "sent" && got != "duplicate" {
				t.Error(got)
			}
		})
	}
	senders.Wait()
	if got := b.post("ci", failed, gitHub("ci", "workflow_run", "5", failed)...); got != "sent" {
		t.Error(got)
	}
	testkit.NoError(t, b.process.Kill())

	for name, c := range map[string]struct {
		part  string
		times int
	}{
		"ci":     {`"message":"Fix <b> & \"c\"\n\n100% + more"`, 3},
		"push":   {"[Cut to fit a message", 1},
		"gitlab": {`builds.name: ["test","lint"]`, 1},
		"paid":   {`"id":"in_1"`, 1},
		"soon":   {"look", 1},
	} {
		if got := a.Run("--home", ada, "read", "trigger-"+name); strings.Count(got, c.part) != c.times {
			t.Errorf("%s should have sent %s %d times: %.600s", name, c.part, c.times, got)
		}
	}
}
