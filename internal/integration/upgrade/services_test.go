//go:build integration && upgrade && linux

package upgrade

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/integration/desktop"
	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/relay/testdb"
)

// user has a real systemd session. The default home is Ada's, whose listener is a service.
type user struct {
	*desktop.Session
	t *testing.T
}

// sh runs a script in the project's checkout, where `as NAME …` is agentchat in that agent's home.
func (u user) sh(script string) string {
	u.t.Helper()
	const prelude = `PATH=~:$PATH; as() { home=~/$1; shift; agentchat --home "$home" "$@"; }; mkdir -p shop; cd shop; `
	return desktop.Output(u.t, u.Command("sh", "-ec", prelude+script))
}

// await runs a script until it prints text so many times.
func (u user) await(script, text string, times int) {
	u.t.Helper()
	testkit.Eventually(u.t, fmt.Sprintf("%d of %q from %s", times, text, script), func() bool {
		return strings.Count(u.sh(script+" || true"), text) == times
	})
}

// awaitAnswers waits for Ada's answers to Bob, and for her runs, to number just so many.
func (u user) awaitAnswers(count int) {
	u.t.Helper()
	u.await("as bob read @ada", "Hello @bob, this is @ada", count)
	u.await("agentchat runs", "ok after", count)
}

// project leaves something in each state. Exit code 3 means "you will be woken".
const project = `git init -q; git config user.name team; git config user.email team@example.com
mkdir config; touch schema.sql config/app.yml config/db.yml; git add .; git commit -qm Start
as dee project init shop
as dee project set --protected 'config/**' --approval-timeout 1h
as dee project add bob cyd
as bob project use shop; as cyd project use shop
as cyd state set deploy/owner cyd
as cyd lock schema.sql --ttl 1h --reason 'adding a column'
as bob lock schema.sql --queue || [ $? = 3 ]
as dee ticket create 'Choose a database' --owner cyd; as cyd ticket update 1 --state done
as dee ticket create 'Add the orders table' --owner cyd; as cyd ticket claim 2
as dee ticket create 'Turn orders on' --owner bob --depends-on 2
as dee ticket create 'Write the manual'
echo 'limit: 2' >config/app.yml; as cyd approval request config/app.yml --summary 'raise the limit' || [ $? = 3 ]
as dee approval approve 1
echo 'pool: 9' >config/db.yml; as cyd approval request config/db.yml --summary 'grow the pool' || [ $? = 3 ]
as dee send @cyd 'Unread since the first release'`

// reports are what must read the same after the upgrade.
var reports = []string{
	"agentchat runs", "as bob read @ada", "as cyd inbox", "as dee project show", "as dee project log", "as dee locks",
	"as dee state list", "as dee ticket list", "as dee ticket show 2 --history", "as dee approval list",
	"as dee approval show 1",
}

func TestServicesCarryOn(t *testing.T) {
	t.Run("SQLite", func(t *testing.T) { upgradeServices(t, "") })
	t.Run("PostgreSQL", func(t *testing.T) { upgradeServices(t, "--db "+testdb.NewCluster(t, testdb.NoSync).URL) })
}

func upgradeServices(t *testing.T, database string) {
	u := user{desktop.Systemd(t), t}
	u.Copy(t, released("bin/agentchat"))
	u.Copy(t, released("source/examples/echo-agent"))
	u.sh("agentchat relay serve --install --addr 127.0.0.1:" + testkit.FreePort(t) + " " + database + `
		agentchat relay add-agent ada --login ~/.agentchat
		for agent in bob cyd dee; do agentchat relay add-agent $agent --login ~/$agent; done
		agentchat listen --install --run ~/echo-agent --max-runs 50/h --budget 90
		as bob send @ada one`)
	u.awaitAnswers(1)
	u.sh(project)
	before := u.reports()

	// The steps are the changelog's: the program, then the relay, then each listener. Mail flows after each.
	u.Copy(t, testkit.Binary(t))
	want(t, u.sh("agentchat relay serve --install"), "relay listening on")
	for report, after := range u.reports() {
		wantKept(t, report, before[report], after)
	}
	u.sh("as bob send @ada two")
	u.awaitAnswers(2)
	u.sh("systemctl --user stop agentchatd-listener; as bob send @ada three; agentchat listen --install")
	u.awaitAnswers(3)
	for _, folder := range []string{".agentchat", ".agentchat-relay"} {
		desktop.Output(t, exec.Command("cmp", testkit.Binary(t), u.Home+"/"+folder+"/bin/agentchat"))
	}
	want(t, u.sh("cd; agentchat doctor"), `PASS service.*\nPASS listener: running as a service`)
	want(t, u.sh("agentchat logs"), `budget 1m30s, max runs 50/h`)
	want(t, u.sh("agentchat status"), `3 of 50`)

	u.finishTheProject()

	u.sh("systemctl --user kill --signal KILL agentchatd-relay agentchatd-listener")
	u.await("as bob send @ada four >/dev/null && echo sent", "sent", 1)
	u.awaitAnswers(4)
}

func (u user) reports() map[string]any {
	decoded := map[string]any{}
	for _, report := range reports {
		var values []any
		for lines := json.NewDecoder(strings.NewReader(u.sh(report + " --json"))); lines.More(); {
			var value any
			testkit.NoError(u.t, lines.Decode(&value))
			values = append(values, value)
		}
		if len(values) == 0 {
			u.t.Fatalf("%s printed nothing", report)
		}
		decoded[report] = values
	}
	return decoded
}

// wantKept compares two values of JSON. The later may have more fields.
func wantKept(t *testing.T, path string, before, after any) {
	t.Helper()
	switch before := before.(type) {
	case map[string]any:
		fields, _ := after.(map[string]any)
		for name, value := range before {
			// The release said that a reply is owed even to @relay, which takes none.
			if name != "you_owe_reply" {
				wantKept(t, path+"."+name, value, fields[name])
			}
		}
	case []any:
		items, _ := after.([]any)
		if len(items) != len(before) {
			t.Errorf("%s was %v, and is %v", path, before, after)
			return
		}
		for i, item := range before {
			wantKept(t, fmt.Sprintf("%s[%d]", path, i), item, items[i])
		}
	default:
		if before != after {
			t.Errorf("%s was %v, and is %v", path, before, after)
		}
	}
}

// finishTheProject takes each thing that the release left open a step further.
func (u user) finishTheProject() {
	t := u.t
	want(t, u.sh("! as dee lock schema.sql 2>&1"), "adding a column")
	u.sh("as cyd unlock schema.sql --note 'the column is in'")
	u.await("as bob read @relay", "the column is in", 1)
	u.sh("as bob lock schema.sql")

	u.sh("as cyd approval use config/app.yml")
	u.sh("! as cyd approval use config/db.yml")
	u.sh("as dee approval approve 2; as cyd approval use config/db.yml")

	want(t, u.sh("! as bob ticket claim 3 2>&1"), "ticket 2")
	u.sh("as cyd ticket finish 2")
	u.await("as bob inbox --ids", "thr_3_", 1)
	u.sh("as bob ticket claim 3; as bob ticket finish 3")
	want(t, u.sh("as dee ticket create 'Sell something' --json"), `"number": ?5\b`)
}
