package ledger

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"
)

// OutgrownSession is a session that works only behind the proxy.
type OutgrownSession struct {
	Session string `json:"session"`
	User    string `json:"user,omitempty"`
	Model   string `json:"model"`
	// Seen is the time of its latest request.
	Seen time.Time `json:"ts"`
}

// Outgrown lists the sessions that had outgrown their window when the ledger
// last heard of them, the latest first. A ledger that cannot be read lists none.
func Outgrown(path string) []OutgrownSession { return outgrown(path, "", time.Time{}) }

// HasOutgrown reports whether Outgrown would list one session. The rows from well
// before the session began need no reading, and a zero time says that this is not known.
func HasOutgrown(path, id string, began time.Time) bool { return len(outgrown(path, id, began)) > 0 }

// outgrown looks at all sessions if id is empty.
func outgrown(path, id string, since time.Time) []OutgrownSession {
	// A session's last row decides, so only that row is decoded.
	last := map[string][]byte{}
	note := func(_ int, line []byte) {
		_, rest, _ := bytes.Cut(line, []byte(`"session":"`))
		session, _, _ := bytes.Cut(rest, []byte(`"`))
		switch {
		case id != "" && id != string(session):
		case bytes.Contains(rest, []byte(`"outgrown":true`)):
			last[string(session)] = bytes.Clone(line)
		case bytes.Contains(rest, []byte(`"outgrown":false`)):
			delete(last, string(session))
		}
	}
	// What was read before an error still counts.
	_ = Open(path).eachFile(func(f *file) error {
		if f.info.ModTime().Before(since.Add(-disorder)) {
			return nil
		}
		text, err := f.section(f.startOf(since), f.info.Size())
		if err != nil {
			return err
		}
		_, err = eachLine(text, note)
		return err
	})
	var sessions []OutgrownSession
	for _, line := range last {
		var s OutgrownSession
		if json.Unmarshal(line, &s) == nil {
			sessions = append(sessions, s)
		}
	}
	slices.SortFunc(sessions, func(a, b OutgrownSession) int { return b.Seen.Compare(a.Seen) })
	return sessions
}
