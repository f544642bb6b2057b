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
// last heard of them, the latest first. An id that is not empty picks one. A
// ledger that cannot be read lists none.
func Outgrown(path, id string) []OutgrownSession {
	// A session's last row decides. The status line asks often, so only that row is decoded.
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
		text, err := f.text()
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
