package rules

import (
	"math"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// posting is a message and whom it is for.
type posting struct {
	message         store.Message
	conversation    store.Conversation
	recipients      []store.Recipient
	unknownMentions []string
	decision        *api.Decision // that came with it
	about           string        // see store.Delivery
	chain           string
	held            bool // by its chain
}

// postIn stores a composed message at its place in a chain.
func (p *posting) postIn(tx *store.Tx, place link) {
	p.placeIn(place)
	postAll(tx, *p)
}

// placeIn puts a message in a chain. What is for the owner alone, or wakes nobody, is never held.
func (p *posting) placeIn(place link) {
	forOwner := len(p.recipients) == 1 && p.recipients[0].Handle == api.OwnerHandle
	wakesNobody := p.message.Type == api.MessageSystem || IsThreadID(p.message.ConversationID) && len(p.recipients) == 0
	p.chain, p.held = place.chain, place.held && !forOwner && !wakesNobody
}

// postAll stores placed messages of different conversations.
func postAll(tx *store.Tx, postings ...posting) {
	var held []store.Message
	var usual []posting
	var chained []store.ChainMessage
	for _, p := range postings {
		switch {
		case p.held:
			held = append(held, p.message)
		case IsThreadID(p.message.ConversationID):
			deliverInThread(tx, p)
		default:
			usual = append(usual, p)
		}
		if p.chain != "" {
			chained = append(chained, store.ChainMessage{Message: p.message, Chain: p.chain, Held: p.held})
		}
	}
	tx.Withhold(held...)
	deliver(tx, usual...)
	tx.AddToChains(chained)
}

func (p posting) delivery() store.Delivery {
	mentioned := strings.Fields(p.message.Mentions)
	return store.Delivery{Message: p.message, About: p.about, To: each(p.recipients, func(r store.Recipient) store.Envelope {
		_, named := slices.BinarySearch(mentioned, r.Handle)
		return store.Envelope{Agent: r.Handle, Mentioned: named, Quiet: r.Muted || r.MentionsOnly && !named}
	})}
}

// deliver stores messages of different conversations.
// Every message goes through here, so every one starts the re-wake ladder.
func deliver(tx *store.Tx, postings ...posting) {
	var woken []string
	earliest := store.Millis(math.MaxInt64)
	deliveries := make([]store.Delivery, len(postings))
	for i, p := range postings {
		deliveries[i] = p.delivery()
		for _, r := range p.recipients {
			if p.message.Type != api.MessageSystem {
				woken = append(woken, r.Handle)
				earliest = min(earliest, p.message.CreatedAt)
			}
		}
	}
	tx.Deliver(deliveries...)
	if len(woken) > 0 {
		startLadder(tx, earliest, sortedSet(woken)...)
	}
}
