package session_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"cliffproxy/bench/generate"
	"cliffproxy/bench/session"
	"cliffproxy/codec"
)

func TestRequestsAreSpelledAsClaudeCodeDoes(t *testing.T) {
	const marker = `,"cache_control":{"type":"ephemeral"}`
	s, err := session.Parse("test", []byte(`{"system":"rules","model":"m","messages":[`+
		`{"role":"user","content":[{"type":"text","text":"one"}]},{"role":"assistant","content":[{"type":"text","text":"two"`+marker+`}]},`+
		`{"role":"user","content":"three"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	s.OwnPrompt = true
	const tail = `],"system":[{"type":"text","text":"rules"` + marker + `}],"max_tokens":32000}`
	want := []string{
		`{"model":"m","messages":[{"role":"user","content":[{"type":"text","text":"one"` + marker + `}]}` + tail,
		`{"model":"m","messages":[{"role":"user","content":"one"},{"role":"assistant","content":[{"type":"text","text":"two"}]},` +
			`{"role":"user","content":[{"type":"text","text":"three"` + marker + `}]}` + tail,
	}
	cursor := s.Cursor()
	if cursor.Len() != len(want) {
		t.Fatalf("%d requests, want %d", cursor.Len(), len(want))
	}
	for _, k := range []int{0, 1, 1, 0} {
		if got := string(cursor.Request(k)); got != want[k] {
			t.Errorf("request %d is\n%s\nwant\n%s", k, got, want[k])
		}
	}
}

func TestTheCursorAgreesWithAFreshOne(t *testing.T) {
	for _, d := range codec.Dialects {
		s := generate.Session(generate.Options{Dialect: d, Turns: 15, Odd: true})
		cursor := s.Cursor()
		var before []byte
		for k := range cursor.Len() {
			got := cursor.Request(k)
			if !bytes.Equal(got, s.Cursor().Request(k)) || !bytes.HasPrefix(before, got[:cursor.Same()]) {
				t.Fatalf("%s: request %d depends on those before, or shares less with them than is said", d.Name, k)
			}
			if len(got) < session.SystemPromptBytes {
				t.Fatalf("%s: request %d lacks the system prompt", d.Name, k)
			}
			before = bytes.Clone(got)
		}
	}
}

func write(t *testing.T, dir, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLoadDirReadsFilesAsUsersSaveThem(t *testing.T) {
	encoder, _ := zstd.NewWriter(nil)
	for _, d := range codec.Dialects {
		dir, body := t.TempDir(), generate.Session(generate.Options{Dialect: d, Turns: 5}).Last()
		write(t, dir, "a.json", body)
		write(t, dir, "b.json.zst", encoder.EncodeAll(body, nil))
		write(t, dir, "c.JSON", []byte("\ufeff\r\n"+string(body)+"\r\n"))
		write(t, dir, "README.md", []byte("# Sessions"))
		sessions, err := session.LoadDir(dir)
		if err != nil || len(sessions) != 3 {
			t.Fatalf("%d sessions, %v", len(sessions), err)
		}
		for i, s := range sessions {
			if s.OwnPrompt = true; s.Name != "abc"[i:i+1] || s.Dialect != d || !bytes.Equal(s.Last(), body) {
				t.Errorf("%s in %s is not the %s session that was saved", s.Name, s.Dialect.Name, d.Name)
			}
		}
	}
}

func TestLoadNamesTheFileAndTheCause(t *testing.T) {
	for content, want := range map[string]string{
		``:                  "invalid JSON",
		`{"messages":[{"ro`: "invalid JSON",
		`{"input":"hello"}`: "not a request body",
	} {
		_, err := session.LoadDir(filepath.Dir(write(t, t.TempDir(), "bad.json", []byte(content))))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "bad.json") {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}
