package logs

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"
)

// Reason says what was left out of a replay.
type Reason string

// The reasons. Each is the plural of what its count counts.
const (
	Unreadable  Reason = "files that could not be read to the end"
	NoTurns     Reason = "files with no model turn"
	NoBase      Reason = "forks whose earlier history is missing"
	HalfWritten Reason = "half-written last lines"
	NotJSON     Reason = "lines that are not a JSON object"
	Unknown     Reason = "unknown records"
	Malformed   Reason = "records that lack their message"
	Duplicate   Reason = "records written twice"
	Unworded    Reason = "attachments whose wording is not logged"
	Bookkeeping Reason = "records that the model never sees"
	NotATurn    Reason = "requests with no history for the model to answer"
	Unanswered  Reason = "last messages that no reply follows"
	Failed      Reason = "replies that failed or were aborted"
	Rewound     Reason = "turns undone by a rewind"
	Repeated    Reason = "turns already counted in another file"
	Compacted   Reason = "requests for the agent's own compaction (their price is estimated)"
	OtherModel  Reason = "model switches (turns priced as the session's main model)"
)

// Skip counts one kind of thing that was left out.
type Skip struct {
	Reason Reason `json:"reason"`
	// Name is the record's type, the model or the error, where there is one.
	Name  string `json:"name,omitempty"`
	Count int    `json:"count"`
	// Path and Line locate one instance. Line is 0 where it has none.
	Path string `json:"path"`
	Line int    `json:"line,omitempty"`
}

// Skips tallies what was left out, in bounded memory. The zero Skips is empty.
type Skips struct{ tally map[skipKey]*Skip }

type skipKey struct {
	reason Reason
	name   string
}

// Names come from the logs, so they are bounded in length and number.
const (
	maxNameBytes = 120
	maxNames     = 500
)

// Add counts a skip.
func (s *Skips) Add(skip Skip) {
	if len(skip.Name) > maxNameBytes {
		skip.Name = strings.ToValidUTF8(skip.Name[:maxNameBytes], "") + "…"
	}
	if len(s.tally) >= maxNames && s.tally[skipKey{skip.Reason, skip.Name}] == nil {
		skip.Name = "others"
	}
	key := skipKey{skip.Reason, skip.Name}
	if known := s.tally[key]; known != nil {
		known.Count += skip.Count
	} else if skip.Count > 0 {
		if s.tally == nil {
			s.tally = map[skipKey]*Skip{}
		}
		s.tally[key] = new(skip)
	}
}

func (s *Skips) addError(path string, err error) {
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err
	}
	s.Add(Skip{Reason: Unreadable, Name: err.Error(), Count: 1, Path: path})
}

// Merge adds all of another tally.
func (s *Skips) Merge(other Skips) {
	for _, skip := range other.List() {
		s.Add(skip)
	}
}

// List returns the tally by reason, the most frequent name first.
func (s *Skips) List() []Skip {
	list := make([]Skip, 0, len(s.tally))
	for _, skip := range s.tally {
		list = append(list, *skip)
	}
	slices.SortFunc(list, func(a, b Skip) int {
		return cmp.Or(cmp.Compare(a.Reason, b.Reason), b.Count-a.Count, cmp.Compare(a.Name, b.Name))
	})
	return list
}

// place is how far a file has been read, and what was skipped on the way.
type place struct {
	path  string
	line  int
	skips Skips
	// explained is set once a skip accounts for the file's having no turns.
	explained bool
}

func (p *place) skip(reason Reason, name string) { p.skipMany(reason, name, 1) }

func (p *place) skipMany(reason Reason, name string, count int) {
	p.skips.Add(Skip{reason, name, count, p.path, p.line})
}

func (p *place) skipRecord(kind string, bookkeeping []string) {
	if slices.Contains(bookkeeping, kind) {
		p.skip(Bookkeeping, kind)
	} else {
		p.skip(Unknown, cmp.Or(kind, "no type"))
	}
}

func (p *place) fail(err error) {
	p.explained = true
	p.skips.addError(p.path, err)
}
