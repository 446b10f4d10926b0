package store

import (
	"cmp"
	"slices"
)

// FeedPage is a range of an agent's feed, and what its sockets get of that live.
type FeedPage struct {
	Agent          string
	After, Through int64

	Letters []Letter
	Signals []Signal
}

// messagesPerFill bounds the memory of one FillPages.
const messagesPerFill = 128

// FillPages reads pages with a fixed number of statements, and each message once, however many pages have it.
// It may end a page early by lowering its Through, but leaves none that had something empty.
func (tx *Tx) FillPages(pages []*FeedPage) {
	if len(pages) == 0 {
		return
	}
	pushes := allGiven[push](tx, ranges(pages), `SELECT given.page, e.feed_seq, e.conversation_id, e.seq,
		e.mentioned, e.delivered_at, e.read_at FROM given CROSS JOIN envelopes e
		WHERE e.agent = given.handle AND e.feed_seq > given.start AND e.feed_seq <= given.finish AND e.quiet = 0 AND`+isOwn)
	slices.SortFunc(pushes, func(a, b push) int {
		return cmp.Or(cmp.Compare(a.page, b.page), cmp.Compare(a.feedSeq, b.feedSeq))
	})
	letters := tx.lettersAt(shareOut(pages, pushes))
	for _, p := range pushes {
		if letter, found := letters[p.place]; found && p.feedSeq <= pages[p.page].Through {
			letter.FeedSeq, letter.Mentioned = p.feedSeq, p.mentioned
			letter.DeliveredAt, letter.ReadAt = p.deliveredAt, p.readAt
			pages[p.page].Letters = append(pages[p.page].Letters, letter)
		}
	}
	tx.fillSignals(slices.DeleteFunc(slices.Clone(pages), func(page *FeedPage) bool {
		return int64(len(page.Letters)) == page.Through-page.After
	}))
}

func ranges(pages []*FeedPage) given {
	g := given{columns: "page, handle, start, finish"}
	for i, page := range pages {
		g.add(int64(i), page.Agent, page.After, page.Through)
	}
	return g
}

// place is where a message is.
type place struct {
	conversationID string
	seq            int64
}

// push is an envelope on one of the pages.
type push struct {
	page, feedSeq       int64
	place               place
	mentioned           bool
	deliveredAt, readAt Millis
}

func (p *push) fields() []any {
	return []any{&p.page, &p.feedSeq, &p.place.conversationID, &p.place.seq, &p.mentioned, &p.deliveredAt, &p.readAt}
}

// shareOut chooses the messages to read. A page ends where it has had its share of them, not counting those
// that another has asked for. The pushes are in the order of their feeds.
func shareOut(pages []*FeedPage, pushes []push) map[place]bool {
	share := max(messagesPerFill/len(pages), 1)
	chosen, asked := map[place]bool{}, make([]int, len(pages))
	for _, p := range pushes {
		switch page := pages[p.page]; {
		case chosen[p.place] || p.feedSeq > page.Through:
		case asked[p.page] == share:
			page.Through = p.feedSeq - 1
		default:
			chosen[p.place] = true
			asked[p.page]++
		}
	}
	return chosen
}

// lettersAt reads letters with no envelope.
func (tx *Tx) lettersAt(places map[place]bool) map[place]Letter {
	wanted := given{columns: "conversation, number"}
	for p := range places {
		wanted.add(p.conversationID, p.seq)
	}
	letters := make(map[place]Letter, len(places))
	for _, l := range allGiven[Letter](tx, wanted, `SELECT `+messageColumns+`,
		a.display_name, c.type, c.name, c.member_count, 0, 0, 0, 0 FROM given CROSS JOIN messages g`+letterSetting+`
		WHERE g.conversation_id = given.conversation AND g.seq = given.number`) {
		letters[place{l.ConversationID, l.Seq}] = l
	}
	return letters
}

// pageSignal is a signal on one of the pages.
type pageSignal struct {
	page int64
	Signal
}

func (s *pageSignal) fields() []any {
	return []any{&s.page, &s.FeedSeq, &s.Audience, &s.Frame, &s.BareFrame}
}

func (tx *Tx) fillSignals(pages []*FeedPage) {
	for _, s := range allGiven[pageSignal](tx, ranges(pages), `SELECT given.page, feed_seq, audience, frame, bare_frame
		FROM given CROSS JOIN signals WHERE agent = given.handle AND feed_seq > given.start AND feed_seq <= given.finish`) {
		pages[s.page].Signals = append(pages[s.page].Signals, s.Signal)
	}
}
