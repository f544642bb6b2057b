package logs

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
)

func gzipped(s string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, s) // a buffer takes all
	w.Close()
	return packed.String()
}

func TestFilesAsTheyAreSaved(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"BOM":              func(s string) string { return "\ufeff" + s },
		"blank lines":      func(s string) string { return "\n" + strings.ReplaceAll(s, "\n", "\n \n") },
		"no final newline": strings.TrimSpace,
		"lost newlines":    func(s string) string { return strings.ReplaceAll(s, "}\n{", "}{") },
		"1.0 for 1":        func(s string) string { return strings.ReplaceAll(s, `"num_turns":1`, `"num_turns":1.0`) },
		"gzip":             gzipped,
		"zstd":             func(s string) string { return string(zstd.EncodeTo(nil, []byte(s))) },
		"UTF-16": func(s string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return encoded
		},
	} {
		for _, file := range fixtures {
			t.Run(name+"/"+file, func(t *testing.T) {
				clean, cleanSkips := read(fixture(t, file))
				logs, skips := new(Reader).read("log", iotest.HalfReader(strings.NewReader(save(fixture(t, file)))))
				expect(t, logs, outline(clean))
				if !slices.Equal(tally(skips), tally(cleanSkips)) {
					t.Errorf("skipped %q, want %q", tally(skips), tally(cleanSkips))
				}
			})
		}
	}
}

func TestDamageCostsOnlyItsLine(t *testing.T) {
	for _, file := range []string{"claude.jsonl", "codex.jsonl", "pi.jsonl"} {
		content := fixture(t, file)
		clean, _ := read(content)
		lines := strings.Count(content, "\n")
		for name, c := range map[string]struct {
			content string
			reason  Reason
			line    int
		}{
			"half-written":    {content + `{"type":"assistant","mess`, HalfWritten, lines + 1},
			"torn first line": {"{\"type\":\"x\",\n" + content, NotJSON, 1},
			"zeros":           {strings.Replace(content, "\n", "\n\x00\x00\x00\n", 1), NotJSON, 2},
			"a list":          {content + "[1]\n", NotJSON, lines + 1},
		} {
			t.Run(name+"/"+file, func(t *testing.T) {
				logs, skips := read(c.content)
				expect(t, logs, outline(clean))
				if want := (Skip{Reason: c.reason, Count: 1, Path: "log", Line: c.line}); !slices.Contains(skips.List(), want) {
					t.Errorf("skipped %v, want %v among them", skips.List(), want)
				}
			})
		}
	}
}

func TestALineLongerThanTheBuffer(t *testing.T) {
	long := strings.Repeat("x", 2<<20)
	logs, _ := read(claudeLine("user", "u1", "", long) + claudeLine("assistant", "a1", "u1", "Hello"))
	if !strings.Contains(outline(logs), "["+long+"] [Hello]") {
		t.Error("the line was not read whole")
	}
}

func TestATruncatedArchiveGivesWhatItHolds(t *testing.T) {
	packed := gzipped(fixture(t, "codex.jsonl"))
	logs, skips := read(packed[:len(packed)-4])
	if len(logs) != 1 || logs[0].Turns() != 4 {
		t.Errorf("got:%s", outline(logs))
	}
	expectSkip(t, skips, once(Unreadable, "unexpected EOF"))
}
