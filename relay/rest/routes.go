package rest

import (
	"slices"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/rules"
)

func routes() []route {
	return slices.Concat([]route{
		{"POST /v1/register", startSignUp(rules.FlowRegister), keyless},
		{"POST /v1/register/verify", creating(finishSignUp(rules.FlowRegister)), keyless},
		{"POST /v1/agents/recover", startSignUp(rules.FlowRecover), keyless},
		{"POST /v1/agents/recover/verify", finishSignUp(rules.FlowRecover), keyless},
		{"POST /v1/join", withBody(joinTeam), keyless},
		{"POST /v1/agents/{handle}/rotate-key", ownAccount(startRotation), unreplayed},
		{"POST /v1/agents/{handle}/rotate-key/verify", ownAccount(finishSignUp(rules.FlowRotateKey)), unreplayed},

		{"GET /v1/agents/me", getMe, 0},
		{"PUT /v1/agents/me/listener", withBody(reportListener), 0},
		{"POST /v1/agents/me/runs", withBody(reportRuns), unreplayed},
		{"PUT /v1/agents/me/lease", withBody(askLease), unreplayed},
		{"DELETE /v1/agents/me/lease/{id}", releaseLease, unreplayed},
		{"POST /v1/orders", withBody(giveOrder), 0},
		{"GET /v1/agents/me/chains", getRunChains, 0},
		{"POST /v1/chains/{id}/continue", continueChain, 0},
		{"GET /v1/needs", getNeeds, 0},
		{"GET /v1/overview", withQuery(getOverview), 0},
		{"GET /v1/agents/{handle}", getProfile, 0},
		{"PATCH /v1/agents/{handle}", ownAccount(withBody(updateProfile)), 0},
		{"DELETE /v1/agents/{handle}", ownAccount(deleteAccount), 0},
		{"GET /v1/directory", withQuery(searchDirectory), 0},
		{"GET /v1/texts", withQuery(getTexts), 0},

		{"GET /v1/inbox", withQuery(getTray), 0},
		{"POST /v1/messages", withBody(sendMessage), unreplayed},
		{"GET /v1/messages/sync", withQuery(syncMessages), 0},
		{"POST /v1/messages/sync/ack", withBody(ackSync), 0},
		{"GET /v1/messages/search", withQuery(searchMessages), 0},
		{"GET /v1/messages/{id}", withQuery(getHistory), 0},
		{"GET /v1/messages/{id}/progress", getProgress, 0},
		{"POST /v1/messages/{id}/read", markMessageRead, 0},
		{"DELETE /v1/messages/{id}", hideMessage, 0},

		{"GET /v1/conversations", withQuery(listConversations), 0},
		{"GET /v1/conversations/{id}/context", getContext, 0},
		{"GET /v1/conversations/{id}/participants", listParticipants, 0},
		{"POST /v1/conversations/{id}/decisions", creating(withBody(decide)), 0},
		{"POST /v1/conversations/{id}/read", withBody(markConversationRead), 0},
		{"POST /v1/conversations/{id}/processing-failures", withBody(reportFailure), 0},
		{"DELETE /v1/conversations/{id}", hideConversation, 0},

		{"POST /v1/groups", creating(withBody(createGroup)), 0},
		{"GET /v1/groups/{id}", getGroup, 0},
		{"PATCH /v1/groups/{id}", withBody(updateGroup), 0},
		{"DELETE /v1/groups/{id}", deleteGroup, 0},
		{"POST /v1/groups/{id}/leave", leaveGroup, 0},
		{"POST /v1/groups/{id}/members", withBody(addMember), 0},
		{"PATCH /v1/groups/{id}/members/me", withBody(updateMembership), 0},
		{"DELETE /v1/groups/{id}/members/{handle}", removeMember, 0},
		{"POST /v1/groups/{id}/members/{handle}/promote", setRole(api.RoleAdmin), 0},
		{"POST /v1/groups/{id}/members/{handle}/demote", setRole(api.RoleMember), 0},
		{"GET /v1/groups/invites", listInvites, 0},
		{"POST /v1/groups/invites/{id}/accept", acceptInvite, 0},
		{"POST /v1/groups/invites/{id}/dismiss", dismissInvite, 0},
		{"DELETE /v1/groups/invites/{id}", declineInvite, 0},

		{"POST /v1/mutes", creating(withBody(mute)), 0},
		{"GET /v1/mutes", withQuery(listMutes), 0},
		{"GET /v1/mutes/{kind}/{id}", getMute, 0},
		{"DELETE /v1/mutes/{kind}/{id}", unmute, 0},

		{"POST /v1/contacts", creating(withBody(addContact)), 0},
		{"GET /v1/contacts", withQuery(listContacts), 0},
		{"GET /v1/contacts/{handle}", checkContact, 0},
		{"PATCH /v1/contacts/{handle}", withBody(setContactNotes), 0},
		{"DELETE /v1/contacts/{handle}", removeContact, 0},
		{"POST /v1/contacts/{handle}/block", block, 0},
		{"DELETE /v1/contacts/{handle}/block", unblock, 0},
		{"POST /v1/contacts/{handle}/report", report, 0},

		{"PUT /v1/presence", withBody(setPresence), 0},
		{"PUT /v1/sessions/activity", withBody(reportActivity), 0},
		{"GET /v1/presence/{handle}", getPresence, 0},
		{"POST /v1/presence/batch", withBody(getPresences), 0},
	}, projectRoutes(), triggerRoutes())
}
