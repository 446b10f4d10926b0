//go:build integration && linux

package postgres

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

const clients, stepsEach = 8, 100

func TestHistoriesAreLinearizableOnTwoNodes(t *testing.T) {
	_, a, b := twoNodes(t)
	checkHistories(t, a.Machine, a.url, b.url)
}

func TestHistoriesAreLinearizableOnSQLite(t *testing.T) {
	t.Parallel()
	machine := testkit.NewMachine(t)
	_, url := machine.StartRelay("--no-rate-limits")
	checkHistories(t, machine, url)
}

// caller is one session of an agent, on one node.
type caller struct {
	api.ProjectClient
	id      int
	random  *rand.Rand
	version int64 // the latest that it has seen
}

// step makes one call, and says whether it met contention.
type step func(context.Context, *caller) (input, output any, contended bool, err error)

func checkHistories(t *testing.T, machine *testkit.Machine, urls ...string) {
	var callers []*caller
	var key string
	for id := range clients {
		handle := api.Handle(fmt.Sprint("agent-", id/2))
		if id%2 == 0 {
			key = machine.Run("relay", "add-agent", string(handle))
		}
		client, err := api.New(api.Config{Base: urls[id%len(urls)], Key: key})
		testkit.NoError(t, err)
		if id == 0 {
			_, err = client.CreateProject(t.Context(), "shop")
		} else if id%2 == 0 {
			_, err = callers[0].Invite(t.Context(), handle)
		}
		testkit.NoError(t, err)
		_, err = client.Project("shop").Join(t.Context())
		testkit.NoError(t, err)
		callers = append(callers, &caller{ProjectClient: client.Project("shop"), id: id, random: rand.New(rand.NewPCG(1, uint64(id)))})
	}
	checkHistory(t, callers, lockStep, porcupine.Model{Init: func() any { return holdings{} }, Step: lockModel})
	checkHistory(t, callers, swapStep, porcupine.Model{Init: func() any { return register{} }, Step: swapModel})
}

func checkHistory(t *testing.T, callers []*caller, do step, model porcupine.Model) {
	t.Helper()
	var mu sync.Mutex
	var history []porcupine.Operation
	var running sync.WaitGroup
	start, contentions := time.Now(), 0
	for _, c := range callers {
		running.Go(func() {
			for range stepsEach {
				called := time.Since(start)
				input, output, contended, err := do(t.Context(), c)
				returned := time.Since(start)
				if err != nil {
					t.Error(err)
					return
				}
				mu.Lock()
				history = append(history, porcupine.Operation{ClientId: c.id, Input: input, Output: output, Call: int64(called), Return: int64(returned)})
				if contended {
					contentions++
				}
				mu.Unlock()
			}
		})
	}
	running.Wait()
	if contentions == 0 {
		t.Error("no call met another, so the history proves nothing")
	}
	if result := porcupine.CheckOperationsTimeout(model, history, time.Minute); result != porcupine.Ok {
		t.Errorf("the check of %d calls gave %s: %+v", len(history), result, history)
	}
}

// The files are src/a, src/b, src2 and docs/c, a bit each.
var lockSets = []struct {
	paths []string
	files uint8
}{
	{[]string{"src/a"}, 1}, {[]string{"./src/b"}, 2}, {[]string{"src"}, 3}, {[]string{"src2"}, 4},
	{[]string{"docs/c"}, 8}, {[]string{"src/a", "docs"}, 9}, {[]string{"src2", "src/b"}, 6}, {[]string{"."}, 15},
}

// holdings are the files that each caller has.
type holdings [clients]uint8

// lockCall with no files releases everything.
type lockCall struct {
	caller int
	files  uint8
}

func lockStep(ctx context.Context, c *caller) (input, output any, contended bool, err error) {
	origin := api.Origin{Session: fmt.Sprint("session:", c.id)}
	if c.random.IntN(2) == 0 {
		result, err := c.Unlock(ctx, api.UnlockRequest{Origin: origin})
		return lockCall{caller: c.id}, len(result.Released) > 0, false, err
	}
	set := lockSets[c.random.IntN(len(lockSets))]
	result, err := c.Lock(ctx, api.LockRequest{Origin: origin, Paths: set.paths})
	return lockCall{c.id, set.files}, result.Holds(), !result.Holds(), err
}

func lockModel(state, input, output any) (bool, any) {
	held, call := state.(holdings), input.(lockCall)
	own := held[call.caller]
	held[call.caller] = 0
	if call.files == 0 {
		return output == (own != 0), held
	}
	free := !slices.ContainsFunc(held[:], func(files uint8) bool { return files&call.files != 0 })
	if held[call.caller] = own; free {
		held[call.caller] |= call.files
	}
	return output == free, held
}

// register is one key. Version 0 is absent.
type register struct {
	value           string
	version, latest int64
}

type swapCall struct {
	verb, value string
	ifVersion   int64
}

type swapResult struct {
	ok      bool
	value   string
	version int64
}

func swapStep(ctx context.Context, c *caller) (input, output any, contended bool, err error) {
	key := api.StateKey{Key: "counter"}
	call := swapCall{[]string{"get", "get", "set", "set", "delete"}[c.random.IntN(5)], fmt.Sprint(c.random.Int()), c.version}
	var entry api.Entry
	switch call.verb {
	case "get":
		entry, err = c.GetState(ctx, key)
	case "set":
		entry, err = c.SetState(ctx, api.StateSet{StateKey: key, Value: &call.value, IfVersion: &call.ifVersion})
	case "delete":
		entry, err = c.DeleteState(ctx, api.StateDelete{StateKey: key, IfVersion: &call.ifVersion})
	}
	c.version = entry.Version
	if refusal, ok := errors.AsType[*api.Error](err); ok && (refusal.Code == api.CodeConflict || refusal.Code == api.CodeKeyNotFound) {
		return call, swapResult{}, refusal.Code == api.CodeConflict, nil
	}
	return call, swapResult{true, entry.Value, entry.Version}, false, err
}

func swapModel(state, input, output any) (bool, any) {
	key, call, got := state.(register), input.(swapCall), output.(swapResult)
	present := swapResult{key.version != 0, key.value, key.version}
	switch {
	case call.verb == "get":
		return got == present, key
	case call.ifVersion != key.version:
		return !got.ok, key
	case call.verb == "delete":
		return got == present, register{latest: key.latest}
	}
	return got.ok && got.value == call.value && got.version > key.latest, register{call.value, got.version, got.version}
}
