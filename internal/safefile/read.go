package safefile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/agentchat-go/agentchat/internal/privacy"
)

// MaxSize is the most that is read of a file or a pipe.
const MaxSize = 1 << 20

// Text reads r as text that an editor may have saved with a byte order mark.
func Text(r io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxSize+1))
	if len(text) > MaxSize {
		return nil, errors.New("larger than the limit of 1 MiB")
	}
	return text, err
}

// Read is Text for a file. A missing one gives fs.ErrNotExist.
// It refuses a pipe, which may block for ever and is empty when it is read again.
func Read(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeDevice) != 0 && !isNull(info) {
		return nil, fmt.Errorf("%s is a pipe or a device, which cannot be read again; give a regular file", path)
	}
	var file *os.File
	err := whenFree(func() (err error) {
		file, err = os.Open(path)
		return err
	})
	if err != nil {
		return nil, privacy.Explain(err)
	}
	defer file.Close()
	text, err := Text(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return text, nil
}

func isNull(info fs.FileInfo) bool {
	null, err := os.Stat(os.DevNull)
	return err == nil && os.SameFile(info, null)
}

// ReadJSON decodes a file into value. The error for a damaged one names the line and
// quotes none of the content, which may be a key.
func ReadJSON(path string, value any) error {
	text, err := Read(path)
	if err != nil {
		return err
	}
	err = json.Unmarshal(text, value)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s is damaged: line %d is not valid JSON", path, LineAt(text, syntax.Offset))
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return fmt.Errorf("%s is damaged: line %d does not start a JSON object", path, LineAt(text, wrong.Offset))
		}
		name := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
		return fmt.Errorf("%s is damaged: on line %d, %q has the wrong kind of value",
			path, LineAt(text, wrong.Offset), name)
	}
	if err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}

// LineAt returns the number of the line at which a parser stopped, given how many bytes it had read.
func LineAt(text []byte, offset int64) int {
	return 1 + bytes.Count(bytes.TrimRight(text[:offset], "\r\n"), []byte("\n"))
}

// ErrNewer marks a file that a later release wrote. It must be left as it is.
var ErrNewer = errors.New("written by a newer agentchat")

// CheckVersion refuses a format version that this release does not know.
func CheckVersion(path string, found, newest int) error {
	if found > newest {
		return fmt.Errorf("%s was %w (format %d, this one reads up to %d); upgrade agentchat",
			path, ErrNewer, found, newest)
	}
	return nil
}
