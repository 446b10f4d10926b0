package webhook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFormFields = 10_000 // as in url.ParseQuery

// Body is a delivery's content. A form has become JSON.
type Body struct {
	// Text is valid UTF-8. JSON is compact.
	Text   string
	isJSON bool
}

// Decode turns bytes into valid UTF-8, heeding a byte order mark.
func Decode(raw []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), raw) // it replaces what it cannot read
	return bytes.ToValidUTF8(text, []byte("\uFFFD"))
}

// Read takes JSON, a form or plain text. JSON counts under any content type, since curl calls everything a form.
func Read(contentType string, raw []byte) (Body, error) {
	media, parameters, _ := mime.ParseMediaType(contentType)
	if media == "multipart/form-data" {
		return readMultipart(raw, parameters["boundary"])
	}
	text := bytes.TrimSpace(Decode(raw))
	body, err := readJSON(text)
	switch {
	case err == nil || len(text) == 0:
		return body, nil
	case strings.HasSuffix(media, "json"):
		return Body{}, err
	case media == "application/x-www-form-urlencoded" && looksLikeForm(text):
		if form, err := url.ParseQuery(string(text)); err == nil {
			return readForm(form), nil
		}
	}
	return Body{Text: string(text)}, nil
}

func looksLikeForm(text []byte) bool {
	return bytes.Contains(text, []byte("=")) && !bytes.ContainsAny(text, "\n\"")
}

func readJSON(text []byte) (Body, error) {
	var compact bytes.Buffer
	if json.Compact(&compact, text) == nil {
		return Body{Text: compact.String(), isJSON: true}, nil
	}
	syntax, _ := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage)))
	if syntax == nil {
		return Body{}, errors.New("the body is not valid JSON")
	}
	return Body{}, fmt.Errorf("the body is not valid JSON at byte %d", syntax.Offset)
}

// readForm makes an object of a form's fields. GitHub's form has its JSON in one field, payload.
func readForm(form url.Values) Body {
	if len(form) == 1 && len(form["payload"]) == 1 {
		if body, err := readJSON(Decode([]byte(form.Get("payload")))); err == nil {
			return body
		}
	}
	var text strings.Builder
	fields := make(map[string]any, len(form))
	for name, values := range form {
		if fields[name] = values; len(values) == 1 {
			fields[name] = values[0]
		}
	}
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(fields) // strings always encode
	return Body{Text: strings.TrimSpace(text.String()), isJSON: true}
}

// readMultipart keeps only the name of a file.
func readMultipart(raw []byte, boundary string) (Body, error) {
	form := url.Values{}
	parts := multipart.NewReader(bytes.NewReader(raw), boundary)
	for range maxFormFields {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a form that is cut short gives an error that wraps it
			return readForm(form), nil
		}
		var value []byte
		if err == nil {
			value, err = io.ReadAll(part)
		}
		if err != nil {
			return Body{}, errors.New("the body is not a whole multipart form")
		}
		if name := part.FileName(); name != "" {
			value = []byte(name)
		}
		form.Add(part.FormName(), string(value))
	}
	return Body{}, fmt.Errorf("the form has %d fields or more", maxFormFields)
}

// Event returns the body's own name for its event, which Standard Webhooks puts in type.
func (b Body) Event() string {
	if !b.isJSON {
		return ""
	}
	return EventName(gjson.Get(b.Text, "type").Str)
}
