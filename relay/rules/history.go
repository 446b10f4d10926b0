package rules

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// HistoryQuery picks a window of a conversation, with at most one cursor.
type HistoryQuery struct {
	Limit           int
	BeforeSeq       *int64
	AroundMessageID string // the window ends at it
	AfterSeq        *int64
	AfterMessageID  string
	// Wait holds a query with an After cursor until a peer writes.
	Wait time.Duration
}

func (q HistoryQuery) forward() bool { return q.AfterSeq != nil || q.AfterMessageID != "" }

// History returns messages, oldest first after a forward cursor and otherwise
// newest first, and marks them delivered.
func (s *Mail) History(ctx context.Context, me Caller, conversationID string, query HistoryQuery,
) ([]api.Message, Held, error) {
	page := Paging{Limit: query.Limit}
	cursors := []bool{query.BeforeSeq != nil, query.AroundMessageID != "", query.AfterSeq != nil, query.AfterMessageID != ""}
	if len(slices.DeleteFunc(cursors, func(given bool) bool { return !given })) > 1 {
		return nil, Held{}, Invalid("give at most one of before_seq, around_message_id, after_seq and after_message_id")
	}
	if query.Wait > 0 && !query.forward() {
		return nil, Held{}, Invalid("waiting needs after_seq or after_message_id")
	}
	if err := page.validate(50, 200); err != nil {
		return nil, Held{}, err
	}
	if err := s.followThread(ctx, me, conversationID); err != nil {
		return nil, Held{}, err
	}
	query.Limit = page.Limit
	var letters []store.Letter
	held, err := s.hold(ctx, me, query.Wait, func(tx *store.Tx) (ready bool, err error) {
		membership, joined := tx.Membership(conversationID, me.Handle)
		guest := false
		if !joined {
			membership, guest = guestMembership(tx, me, conversationID)
		}
		if !joined && !guest {
			return false, forbidden("%s", noConversation("").Message)
		}
		letters, err = window(tx, membership, guest, query)
		return fillsPage(letters, query.Limit) || slices.ContainsFunc(letters, func(l store.Letter) bool {
			return l.Sender != me.Handle
		}), err
	})
	if err != nil {
		return nil, held, err
	}
	if query.Wait > 0 && !held.ready() {
		letters = nil
	}
	s.markFetched(ctx, me, letters)
	return each(letters, wireMessage), held, nil
}

// FillsPage reports whether a page of history, sync or search ended at its limit or at its size, so that more may follow.
func FillsPage(messages []api.Message, limit int) bool {
	size := 0
	for _, m := range messages {
		size += store.Size(m.Content.Text, string(m.Content.Data), string(m.Metadata))
	}
	return len(messages) == limit || size >= store.PageBytes
}

func fillsPage(letters []store.Letter, limit int) bool {
	size := 0
	for i := range letters {
		size += letters[i].Size()
	}
	return len(letters) == limit || size >= store.PageBytes
}

func window(tx *store.Tx, membership store.Membership, guest bool, query HistoryQuery) ([]store.Letter, error) {
	seq := *cmp.Or(query.AfterSeq, query.BeforeSeq, new(int64(math.MaxInt64)))
	if id := cmp.Or(query.AfterMessageID, query.AroundMessageID); id != "" {
		if seq = tx.SeqOf(membership, id); seq == 0 {
			return nil, noMessage()
		}
	}
	after, before := tx.LettersAfter, tx.LettersBefore
	if guest {
		after, before = tx.GuestLettersAfter, tx.GuestLettersBefore
	}
	switch end := membership.Conversation.LastSeq; {
	case query.forward() && seq > end:
		// It may be from before a restore. An empty page would hide each new message until the numbers had caught up.
		return nil, Invalid("the conversation ends at message %d; give an after_seq up to that, or none for the latest", end)
	case query.forward():
		return after(membership, seq, query.Limit), nil
	case query.AroundMessageID != "":
		seq++
	}
	return before(membership, seq, query.Limit), nil
}

// markFetched marks letters delivered. Should that fail, on a full disk say,
// they can still be read, and will only be offered again.
func (s *Mail) markFetched(ctx context.Context, me Caller, letters []store.Letter) {
	now := s.now()
	var fresh []string
	for i, l := range letters {
		if l.Sender != me.Handle && l.FeedSeq != 0 && l.DeliveredAt == 0 {
			fresh, letters[i].DeliveredAt = append(fresh, l.ID), now
		}
	}
	s.markDelivered(ctx, me.Handle, fresh)
}

func (s *Mail) markDelivered(ctx context.Context, agent string, messageIDs []string) {
	if len(messageIDs) == 0 {
		return
	}
	s.logFailure(ctx, "mark messages delivered", s.db.Write(ctx, func(tx *store.Tx) error {
		tx.MarkMessagesDelivered(acksOf(agent, messageIDs), s.now())
		return nil
	}))
}

// Messages returns those of the named messages that the caller may see in a conversation.
func (s *Mail) Messages(ctx context.Context, me Caller, conversationID string, ids []string) ([]api.Message, error) {
	return read(ctx, s.db, func(tx *store.Tx) ([]api.Message, error) {
		found := []api.Message{}
		for _, id := range ids {
			if letter, ok := tx.Letter(me.Handle, id); ok && letter.ConversationID == conversationID {
				found = append(found, wireMessage(letter))
			}
		}
		return found, nil
	})
}

// Sync returns the caller's undelivered messages after a delivery id, in the
// order they came. It changes nothing.
func (s *Mail) Sync(ctx context.Context, me Caller, after string, limit int, wait time.Duration,
) ([]api.Message, Held, error) {
	page := Paging{Limit: limit}
	cursor, err := parseDeliveryID(cmp.Or(after, deliveryID(0)))
	if err = cmp.Or(err, page.validate(200, 500)); err != nil {
		return nil, Held{}, err
	}
	var letters []store.Letter
	held, err := s.hold(ctx, me, wait, func(tx *store.Tx) (bool, error) {
		cursor = withinFeed(tx, me.Handle, cursor)
		letters = tx.Undelivered(me.Handle, cursor, math.MaxInt64, page.Limit)
		return len(letters) > 0, nil
	})
	return each(letters, func(l store.Letter) api.Message {
		m := wireMessage(l)
		m.DeliveryID = deliveryID(l.FeedSeq)
		return m
	}), held, err
}

// SyncAck marks everything up to a delivery id as delivered, and returns how much that was.
func (s *Mail) SyncAck(ctx context.Context, me Caller, lastDeliveryID string) (total int64, err error) {
	through, err := parseDeliveryID(lastDeliveryID)
	for marked := int64(store.EnvelopeBatch); err == nil && marked == store.EnvelopeBatch; total += marked {
		marked, err = write(ctx, s.db, func(tx *store.Tx) (int64, error) {
			tx.LockAgents(me.Handle)
			return tx.MarkDelivered(me.Handle, withinFeed(tx, me.Handle, through), s.now()), nil
		})
	}
	return total, err
}

// withinFeed returns a client's cursor, or zero if that is beyond the agent's feed. The database has
// then gone back to an earlier state, and the client has not seen what the feed has gained since.
func withinFeed(tx *store.Tx, agent string, cursor int64) int64 {
	if cursor > 0 {
		if found, _ := tx.Agent(agent); found.FeedSeq < cursor {
			return 0
		}
	}
	return cursor
}

func deliveryID(feedSeq int64) string { return fmt.Sprintf("del_%032x", feedSeq) }

func parseDeliveryID(id string) (int64, error) {
	feedSeq, err := strconv.ParseInt(strings.TrimPrefix(id, "del_"), 16, 64)
	if err != nil || id != deliveryID(feedSeq) {
		return 0, Invalid("that is not a delivery id; take one from a message that sync returned")
	}
	return feedSeq, nil
}

// Search finds the caller's own and received messages that hold every word of a
// query, newest first. An empty conversationID means any.
func (s *Mail) Search(ctx context.Context, me Caller, query, conversationID string, page Paging) ([]api.Message, error) {
	wanted := words(query)
	if len(wanted) == 0 {
		return nil, Invalid("give at least one word to search for")
	}
	if err := cmp.Or(checkLength("the query", query, 1, 200), page.validate(20, 100)); err != nil {
		return nil, err
	}
	if err := cmp.Or(s.followThread(ctx, me, conversationID), s.db.IndexMessages(ctx)); err != nil {
		return nil, err
	}
	return read(ctx, s.db, func(tx *store.Tx) ([]api.Message, error) {
		if _, ok := tx.Membership(conversationID, me.Handle); !ok && conversationID != "" {
			return nil, noConversation(api.CodeConversationNotFound)
		}
		return each(tx.Search(me.Handle, wanted, conversationID, page.Limit, page.Offset), wireMessage), nil
	})
}

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark)
	})
}
