// Package ledger keeps one line of figures per request in an append-only
// JSONL file, and sums such files. No line holds prompt text.
package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"cliffproxy/codec"
	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/monitor/savings"
	"cliffproxy/summarize"
)

// formatVersion changes only when a field changes its meaning.
const formatVersion = 1

// row is a line as it is read: the ledger's own, or one of cc-reducer-proxy's.
type row struct {
	Version int       `json:"v"`
	Time    timestamp `json:"ts"`
	User    string    `json:"user"`
	Model   string    `json:"model"`
	Reason  string    `json:"reason"`
	Cut     string    `json:"cut"`
	savings.Figures
	// Rules counts characters in the ledger, and results in cc-reducer-proxy's file.
	Rules map[string]int `json:"rules"`

	OriginalChars  *int `json:"original_chars"`
	SavedChars     int  `json:"saved_chars"`
	SavedTokensEst int  `json:"saved_tokens_est"`
}

// parse reads a line into r with the given decoder.
func (r *row) parse(text string, decode func(string, any) error) error {
	clear(r.Rules)
	*r = row{Rules: r.Rules}
	err := decode(text, r)
	switch {
	case r.Version > formatVersion:
		return errNewer
	case err != nil:
		return err
	case r.Time.IsZero():
		return errors.New("it has no ts")
	case r.Version == 0 && r.OriginalChars == nil:
		return errors.New("it has neither v nor original_chars")
	}
	return nil
}

var errNewer = errors.New("its format is a later one")

// timestamp also takes a space before the time, as RFC 3339 allows.
type timestamp struct{ time.Time }

func (t *timestamp) UnmarshalJSON(text []byte) error {
	if bytes.IndexByte(text, ' ') >= 0 {
		text = bytes.Replace(text, []byte(" "), []byte("T"), 1)
	}
	return t.Time.UnmarshalJSON(text)
}

// appendRow spells a line out by hand, because it runs for every request:
// a general encoder either allocates or compiles itself at first use.
func appendRow(b []byte, e *fastproxy.Event, f *savings.Figures) []byte {
	l := line(append(b, '{'))
	l = l.count("v", formatVersion).key("ts")
	l = append(e.Start.UTC().Truncate(time.Millisecond).AppendFormat(append(l, '"'), time.RFC3339Nano), '"')
	l = l.text("user", e.User).text("session", e.Session).text("dialect", e.Dialect.Name).text("model", e.Model)
	l = l.text("outcome", string(e.Outcome)).text("reason", e.Reason).count("status", e.Status)
	l = l.text("cut", savings.CutOf(e).String()).count("unreported", f.Unreported).count("unpriced", f.Unpriced)
	l = l.usage(&f.Usage).amount("sent", &f.Sent).amount("saved", &f.Saved).amount("would_save", &f.WouldSave)
	if savings.Earns(e) {
		l = l.open("rules")
		for rule, chars := range &e.Fold.Removed {
			l = l.count(summarize.Rule(rule).String(), chars)
		}
		l = append(l, '}')
	}
	return append(l, '}', '\n')
}

// line is a JSON object under construction. Zero values are left out.
type line []byte

func (l line) key(name string) line {
	if l[len(l)-1] != '{' {
		l = append(l, ',')
	}
	return append(append(append(l, '"'), name...), '"', ':')
}

func (l line) open(name string) line { return append(l.key(name), '{') }

func (l line) count(name string, n int) line {
	if n == 0 {
		return l
	}
	return strconv.AppendInt(l.key(name), int64(n), 10)
}

func (l line) text(name, s string) line {
	if s == "" {
		return l
	}
	l = l.key(name)
	if strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		quoted, _ := json.Marshal(s) // a string always encodes
		return append(l, quoted...)
	}
	return append(append(append(l, '"'), s...), '"')
}

func (l line) usage(u *codec.Usage) line {
	if *u == (codec.Usage{}) {
		return l
	}
	l = l.open("usage").count("input", u.Input).count("cache_read", u.CacheRead).count("cache_write", u.CacheWrite)
	return append(l.count("cache_write_hour", u.CacheWriteHour).count("output", u.Output), '}')
}

func (l line) amount(name string, a *savings.Amount) line {
	if *a == (savings.Amount{}) {
		return l
	}
	l = l.open(name).count("chars", a.Chars).count("tokens", a.Tokens).count("cost", a.Cost)
	if a.USD != 0 {
		l = strconv.AppendFloat(l.key("usd"), a.USD, 'f', -1, 64)
	}
	return append(l, '}')
}
