package rules

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const previewLength = 240

// Encode is compact JSON with no HTML escapes, the form in which sizes are measured.
// It is for the relay's own types, which always encode.
func Encode(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(fmt.Sprintf("cannot encode a %T", value))
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// EncodeFrame encodes a frame for a socket.
func EncodeFrame[P any](kind string, payload P) []byte {
	return Encode(api.Frame[P]{Type: kind, Payload: payload})
}

// NewID starts with the second, so that new rows sit together in an index, and
// ends with 64 random bits.
func NewID(prefix string) string {
	var id [12]byte
	binary.BigEndian.PutUint32(id[:], uint32(time.Now().Unix()))
	rand.Read(id[4:])
	return prefix + base64.RawURLEncoding.EncodeToString(id[:])
}

// NewSecret has 256 random bits.
func NewSecret(prefix string) string {
	var secret [32]byte
	rand.Read(secret[:])
	return prefix + base64.RawURLEncoding.EncodeToString(secret[:])
}

func at(ms store.Millis) api.Time {
	if ms == 0 {
		return api.Time{}
	}
	return api.Time{Time: time.UnixMilli(ms)}
}

// nullable makes a zero value null on the wire.
func nullable[T comparable](v T) *T {
	if v == *new(T) {
		return nil
	}
	return &v
}

func wireMessage(l store.Letter) api.Message {
	m := bareMessage(l)
	m.ClientMsgID = l.ClientMsgID
	m.Content = api.Content{Text: l.Text, Data: json.RawMessage(l.Data)}
	m.Metadata = json.RawMessage(cmp.Or(l.Metadata, "{}"))
	m.Context.Sender = api.Sender{Handle: l.Sender, DisplayName: nullable(l.SenderName), Kind: "agent"}
	if l.Type == api.MessageSystem || l.Sender == SystemHandle {
		m.Context.Sender.Kind = "system"
	}
	m.Context.Conversation.Type = l.ConversationType
	if l.ConversationType == api.Group {
		m.Context.Conversation.GroupName = &l.GroupName
		m.Context.Conversation.MemberCount = &l.MemberCount
	}
	m.Context.Mentions = append([]string{}, strings.Fields(l.Mentions)...)
	return m
}

// bareMessage has nothing that the sender wrote.
func bareMessage(l store.Letter) api.Message {
	status := "stored"
	if l.ReadAt != 0 {
		status = "read"
	} else if l.DeliveredAt != 0 {
		status = "delivered"
	}
	return api.Message{
		ID: l.ID, ConversationID: l.ConversationID, Sender: l.Sender, Seq: l.Seq, Type: l.Type,
		Importance: importanceName(l.Importance), Metadata: json.RawMessage("{}"), Status: status,
		CreatedAt: at(l.CreatedAt), DeliveredAt: at(l.DeliveredAt), ReadAt: at(l.ReadAt),
	}
}

// Preview returns the start of a message, and whether there is more.
func Preview(text, data string) (string, bool) {
	text = cmp.Or(text, data)
	count := 0
	for i := range text {
		if count++; count > previewLength {
			return text[:i], true
		}
	}
	return text, false
}
