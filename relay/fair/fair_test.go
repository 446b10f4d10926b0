package fair

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestQueueServesWhoeverHasUsedLeast(t *testing.T) {
	var q Queue[time.Duration]
	for range 3 {
		q.Push("H", 3*time.Second)
	}
	for range 6 {
		q.Push("l", time.Second)
	}
	var order strings.Builder
	for name, cost, ok := q.Pop(); ok; name, cost, ok = q.Pop() {
		order.WriteString(name)
		q.Done(name, cost)
	}
	if want := "HlllHlllH"; order.String() != want {
		t.Errorf("served %s, want %s", &order, want)
	}
	if len(q.callers) > 0 {
		t.Errorf("an idle queue remembers %d callers", len(q.callers))
	}
}

func TestANewcomerWaitsForOneTurnOfABusyCaller(t *testing.T) {
	for perCaller, want := range map[int]time.Duration{1: 0, 2: time.Second / 2} {
		synctest.Test(t, func(t *testing.T) {
			gate := NewGate(2, perCaller)
			var busy sync.WaitGroup
			for range 100 {
				busy.Go(func() {
					leave, _ := gate.Enter(t.Context(), "busy")
					time.Sleep(time.Second)
					leave()
				})
			}
			time.Sleep(10*time.Second + time.Second/2)
			asked := time.Now()
			leave, _ := gate.Enter(t.Context(), "newcomer")
			if waited := time.Since(asked); waited != want {
				t.Errorf("with %d places each it waited %s, want %s", perCaller, waited, want)
			}
			leave()
			busy.Wait()
		})
	}
}

func TestWhoGivesUpKeepsNoPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, turns := NewGate(1, 1), &Turns{}
		leave, _ := gate.Enter(t.Context(), "a")
		if !turns.TryTake("key") || turns.TryTake("key") || !turns.TryTake("other") {
			t.Fatal("a key must have one turn, and its own")
		}
		short, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := gate.Enter(short, "b")
		for _, err := range []error{err, turns.Take(short, "key")} {
			if !errors.Is(err, context.DeadlineExceeded) {
				t.Fatalf("got %v", err)
			}
		}
		leave()
		turns.Release("key")
		if _, err := gate.Enter(t.Context(), "b"); err != nil || turns.Count("key") != 0 {
			t.Errorf("entering gave %v, and %d are in line", err, turns.Count("key"))
		}
	})
}

func TestWhatComesWhileABatchWaitsJoinsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sizes []int
		batcher := Batcher[*int]{Max: 4, Run: func(items func() []*int) {
			time.Sleep(time.Second)
			sizes = append(sizes, len(items()))
			for _, item := range items() {
				*item *= 2
			}
		}}
		var callers sync.WaitGroup
		for i := range 7 {
			callers.Go(func() {
				item := i
				if err := batcher.Do(t.Context(), &item); err != nil || item != 2*i {
					t.Errorf("%d became %d, with %v", i, item, err)
				}
			})
			synctest.Wait()
		}
		callers.Wait()
		if want := []int{4, 3}; !slices.Equal(sizes, want) {
			t.Errorf("batches of %v, want %v", sizes, want)
		}
	})
}
