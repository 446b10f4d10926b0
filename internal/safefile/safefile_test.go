package safefile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

type sample struct {
	Key string `json:"key"`
}

func readSample(t *testing.T, content string) (sample, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	var got sample
	return got, ReadJSON(path, &got)
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const clean = "{\r\n\"key\": \"v\"\r\n}\r\n"
	utf16 := "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00"
	for _, content := range []string{clean, "\uFEFF" + clean, utf16} {
		if got, err := readSample(t, content); err != nil || got.Key != "v" {
			t.Errorf("%q: got %+v, %v", content, got, err)
		}
	}
}

func TestDamageIsNamedWithoutQuotingTheFile(t *testing.T) {
	for content, want := range map[string]string{
		"":                             "line 1 is not valid JSON",
		"{\n\"key\": secret\n}":        "line 2 is not valid JSON",
		"{\r\n\"key\": \"secret\r\n}":  "line 2 is not valid JSON",
		"{\n\n\"key\": [\"secret\"]}":  `on line 3, "key" has the wrong kind of value`,
		`["secret"]`:                   "line 1 does not start a JSON object",
		strings.Repeat(" ", MaxSize+1): "larger than the limit of 1 MiB",
	} {
		_, err := readSample(t, content)
		if err == nil || !strings.HasSuffix(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.30q: got %v, want %q", content, err, want)
		}
	}
}

func TestWriteReplacesAndCreateDoesNot(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "file")
	if err := errors.Join(Create(path, []byte("one")), Write(path, []byte("two"))); err != nil {
		t.Fatal(err)
	}
	if err := Create(path, []byte("three")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("second Create: %v", err)
	}
	if got, _ := Read(path); string(got) != "two" {
		t.Errorf("content is %q", got)
	}
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("temporary files were left: %v", entries)
	}
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("mode is %v", info.Mode())
	}
}

func TestAFileIsReplacedAndRemovedWhileItIsRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	reading, stop := context.WithCancel(t.Context())
	var reader sync.WaitGroup
	defer reader.Wait()
	defer stop()
	reader.Go(func() {
		for reading.Err() == nil {
			if got, err := Read(path); string(got) != "whole" && !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("read %q, %v", got, err)
			}
		}
	})
	for range 100 {
		err := errors.Join(WriteUnsynced(path, []byte("whole")), WriteUnsynced(path, []byte("whole")), Remove(path))
		if err != nil {
			t.Fatal(err)
		}
	}
}
