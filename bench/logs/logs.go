// Package logs finds and reads what agents leave on disk: the session logs of
// Claude Code, Codex, pi, opencode, Gemini CLI and mini-swe-agent, request bodies,
// and the proxy's debug files.
package logs

import (
	"cmp"
	"encoding/json"
	"io"
	"os"
	"slices"
	"time"

	"cliffproxy/bench/session"
	"cliffproxy/bench/wire"
	"cliffproxy/summarize/clientwindow"
)

// The sources of a log.
const (
	Claude   = "claude"
	Codex    = "codex"
	Pi       = "pi"
	Opencode = "opencode"
	Gemini   = "gemini"
	MiniSWE  = "mini-swe-agent"
	Body     = "body"
	Debug    = "debug"
)

// Agents names those whose logs Folders finds.
const Agents = "Claude Code, Codex, pi, opencode and Gemini CLI"

// Log is one agent's conversation.
type Log struct {
	Source   string
	ID       string
	Path     string
	Subagent bool
	// Fork is set where an earlier log has claimed the first turns.
	Fork bool
	// Project is the agent's working directory. It and Start may be unknown.
	Project string
	Start   time.Time
	// Window is what the log says of the size at which the agent compacts by itself.
	Window clientwindow.Config
	// Parts has a further entry for each time that the agent replaced its
	// history, as its own compaction does.
	Parts []*Part
}

// Model is the model of the log's longest part.
func (l *Log) Model() string {
	return slices.MaxFunc(l.Parts, func(a, b *Part) int { return a.Turns() - b.Turns() }).Model()
}

// Turns is how many requests of the log count.
func (l *Log) Turns() (n int) {
	for _, p := range l.Parts {
		n += p.Turns()
	}
	return n
}

// Part is a stretch of a conversation in which the history only grew.
type Part struct {
	*session.Session
	// First is the first request that counts. The earlier ones hold history
	// that was carried over, or that another log has too.
	First int
	// Unanswered holds the messages after the model's last output, which Messages leaves out.
	Unanswered []json.RawMessage
	// AfterSummary is set where the agent had the model summarise the part before.
	AfterSummary bool
	// MadeUpTools is set where the tools stand in for some that the log lacks.
	MadeUpTools bool

	requests []uint64 // what identifies each, in any file
}

// Turns is how many requests of the part count.
func (p *Part) Turns() int { return len(p.requests) - p.First }

// Reader reads one file after another, on one goroutine. The zero Reader is ready.
type Reader struct {
	// Files is where to look first for a log that another one continues.
	Files []File

	memo wire.Memo
}

// Read returns the conversations in a file, and what it left out. Nothing in
// a file is an error: the worst that can happen is that all of it is skipped.
func (r *Reader) Read(path string) ([]*Log, Skips) {
	f, err := os.Open(path)
	if err != nil {
		var skips Skips
		skips.addError(path, err)
		return nil, skips
	}
	defer f.Close()
	return r.read(path, f)
}

// ReadFound is Read for what Find has listed, which may be one session of a database.
func (r *Reader) ReadFound(file File) ([]*Log, Skips) {
	if file.Session == "" {
		return r.Read(file.Path)
	}
	at := &place{path: file.Path}
	l, err := readOpencodeSession(file.Session, at)
	if err != nil {
		at.fail(err)
	}
	// A session with no turn is one that was opened and left, which is worth no remark.
	if err != nil || l.Turns() == 0 {
		return nil, at.skips
	}
	l.Path = file.Path
	return []*Log{l}, at.skips
}

// format gathers the records of one file.
type format interface {
	add(record)
	logs() []*Log
}

func (r *Reader) read(path string, content io.Reader) ([]*Log, Skips) {
	at := &place{path: path}
	var f format
	for rec := range records(content, at) {
		if f == nil {
			f = r.formatOf(rec, at)
		}
		if f != nil {
			f.add(rec)
		} else {
			at.skipRecord(rec.text("type"), claudeBookkeeping)
		}
	}
	at.line = 0
	var found []*Log
	if f != nil {
		for _, l := range f.logs() {
			if l.Turns() > 0 {
				l.Path = path
				l.ID = cmp.Or(l.ID, stem(path))
				found = append(found, l)
			}
		}
	}
	if found == nil && !at.explained {
		at.skip(NoTurns, "")
	}
	return found, at.skips
}

// formatOf returns nil for a record that could be in any file.
func (r *Reader) formatOf(rec record, at *place) format {
	kind := rec.text("type")
	switch {
	case rec.has("trajectory_format"):
		return &trajectories{place: at}
	case rec.has("messages") && rec.child("info").has("id"):
		return &opencodeExports{place: at}
	case rec.has("sessionId") && rec.has("projectHash"):
		return &geminiLog{place: at}
	case rec.has("cliff_dump"), kind == "" && (rec.has("messages") || rec.has("input") || rec.has("contents")):
		return &bodies{place: at, memo: &r.memo}
	case rec.has("payload"), rec.has("record_type"), kind == "" && rec.raw("instructions") != nil:
		return &codexLog{place: at, files: r.Files}
	case rec.has("uuid"), (kind == "user" || kind == "assistant") && rec.has("message"), kind == claudeShape:
		return &claudeLog{place: at}
	case kind == "session", kind == "message" && rec.has("message"):
		return &piLog{place: at}
	}
	return nil
}

// votes counts the turns that each model answered.
type votes map[string]int

// winner picks the model that a part is replayed on, and notes the turns of the others.
func (v votes) winner(at *place) (model string) {
	delete(v, "") // A reply that names no model gives none to replay on.
	for name, n := range v {
		if n > v[model] || n == v[model] && name < model {
			model = name
		}
	}
	for name, n := range v {
		if name != model {
			at.skipMany(OtherModel, name, n)
		}
	}
	return model
}
