package team

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/paths"
)

func scratchUser(t *testing.T) {
	user := t.TempDir()
	t.Setenv("HOME", user)
	t.Setenv("USERPROFILE", user)
}

func TestJoiningAgainAfterALostAnswerOffersTheSameKeys(t *testing.T) {
	scratchUser(t)
	offered, statuses := make(chan []string, 2), make(chan int, 2)
	statuses <- http.StatusBadGateway
	statuses <- http.StatusNoContent
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request api.JoinRequest
		_ = json.NewDecoder(r.Body).Decode(&request)
		offered <- request.Keys
		w.WriteHeader(<-statuses)
	}))
	defer proxy.Close()

	invitation := api.JoinLink{Relay: proxy.URL, JoinCode: api.JoinCode{Code: "code", Agents: []api.Handle{"ada", "bob"}}}
	if err := Join(t.Context(), invitation); err == nil {
		t.Fatal("the first try succeeded")
	}
	if err := Join(t.Context(), invitation); err != nil {
		t.Fatal(err)
	}
	first, second := <-offered, <-offered
	home, _ := paths.NamedHome("bob")
	if bob, err := credentials.Load(home); err != nil || !slices.Equal(first, second) || bob.Key != first[1] {
		t.Errorf("it offered %q and then %q, and kept %q: %v", first, second, bob.Key, err)
	}
}
