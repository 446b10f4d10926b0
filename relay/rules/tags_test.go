package rules

import (
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
)

func (tm *team) tag(me Caller, tags ...string) {
	testkit.Must(tm.Accounts.UpdateProfile(tm.Context(), me, api.ProfileChange{Tags: tags}))
}

func TestATagMentionsAllWhoHaveIt(t *testing.T) {
	s := newShop(t)
	s.tag(s.ada, "api", "lead")
	s.tag(s.bob, "api", "cyd", "here", "ada")
	s.tag(s.cyd, "api", "web")
	for text, want := range map[string][]string{
		"@API look": {"bob", "cyd"},
		"@web":      {"cyd"},
		"@cyd":      {"cyd"}, // a handle comes before a tag
		"@ada":      nil,
		"@here":     nil,
	} {
		sent := s.say(s.ada, s.id, text)
		s.list(sent.Context.Mentions, want...)
		s.list(sent.UnknownMentions)
	}
	s.list(s.say(s.ada, s.id, "@web @we @lead").UnknownMentions, "lead", "we")
}

func TestATagAsRecipientMeansItsProject(t *testing.T) {
	s := newShop(t)
	dee := s.add("dee")
	s.tag(s.bob, "web")
	s.tag(dee, "ops")
	for _, text := range []string{"look", "@web look"} {
		sent := s.say(s.ada, "@Web", text)
		s.equal([]string{sent.ConversationID, sent.Content.Text}, []string{s.id, "@web look"})
		s.list(sent.Context.Mentions, "bob")
	}
	s.refused(errOf(s.submit(s.ada, request("ops", "not in the project"))), api.CodeAgentNotFound)
	s.refused(errOf(s.submit(dee, request("web", "from outside"))), api.CodeAgentNotFound)
	s.refused(errOf(s.submit(s.bob, request("web", "only itself"))), api.CodeAgentNotFound)

	second := testkit.Must(s.Projects.Create(s.ctx, s.ada, api.NewProject{Name: "blog"})).ID
	testkit.Must(s.Groups.AddMember(s.ctx, s.ada, second, "bob"))
	testkit.Must(s.Projects.Join(s.ctx, s.bob, "blog"))
	s.contains(errOf(s.submit(s.ada, request("web", "where?"))).Error(), "several of your projects")
}
