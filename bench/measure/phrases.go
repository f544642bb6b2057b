package measure

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"cliffproxy/bench/wire"
)

const phraseWords = 6

// unescape reads the escapes for a line break and a tab as what they stand for.
func unescape(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, `\n`, "\n"), `\t`, "\t")
}

func inWord(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsNumber(r) }

// asciiInWord is inWord as a table, since a replay asks it of every character of a log.
var asciiInWord = func() (table [utf8.RuneSelf]bool) {
	for c := range table {
		table[c] = inWord(rune(c))
	}
	return table
}()

// appendWordHashes adds the hash of each word of a line.
func appendWordHashes(hashes []uint64, line string) []uint64 {
	start := -1 // No word is under way.
	for at, r := range line {
		if r < utf8.RuneSelf && asciiInWord[r] || r >= utf8.RuneSelf && inWord(r) {
			if start < 0 {
				start = at
			}
			continue
		}
		if start >= 0 {
			hashes = append(hashes, xxh3.HashString(line[start:at]))
		}
		start = -1
	}
	if start >= 0 {
		hashes = append(hashes, xxh3.HashString(line[start:]))
	}
	return hashes
}

// phrases yields the hash of every six words in a row on one line.
func phrases(text string) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		var words []uint64
		for line := range strings.Lines(unescape(text)) {
			words = appendWordHashes(words[:0], line)
			for end := phraseWords; end <= len(words); end++ {
				var hash uint64
				for _, word := range words[end-phraseWords : end] {
					hash = wire.Mix(hash, word)
				}
				if !yield(hash) {
					return
				}
			}
		}
	}
}

// phraseIndex numbers the phrases of a session's tool calls. No other phrase
// can be reused, so no other is tracked.
type phraseIndex struct {
	ids map[uint64]int
	// held remembers which of the phrases a message holds, by the message's hash.
	held map[uint64][]int
	// reused holds, at the index where a turn begins, the phrases that it reuses.
	reused map[int][]int
}

func newPhraseIndex(history []*wire.Message) *phraseIndex {
	x := &phraseIndex{ids: map[uint64]int{}, held: map[uint64][]int{}, reused: map[int][]int{}}
	called := make([][]int, len(history))
	for i, m := range history {
		called[i] = x.addCalls(m)
	}
	earlier := make([]bool, len(x.ids))
	for start := 0; start < len(history); {
		end := start + 1
		for end < len(history) && history[end-1].Output {
			end++
		}
		turn := slices.Concat(called[start:end]...)
		slices.Sort(turn)
		x.reused[start] = slices.DeleteFunc(slices.Compact(turn), func(id int) bool { return !earlier[id] })
		x.mark(earlier, history[start:end]...)
		start = end
	}
	return x
}

// addCalls numbers the phrases of a message's calls, and returns them.
func (x *phraseIndex) addCalls(m *wire.Message) (ids []int) {
	for _, b := range m.Blocks {
		if b.Kind != wire.Call {
			continue
		}
		for hash := range phrases(strings.Join(b.Values, "\n")) {
			if _, ok := x.ids[hash]; !ok {
				x.ids[hash] = len(x.ids)
			}
			ids = append(ids, x.ids[hash])
		}
	}
	return ids
}

// in returns the numbered phrases that a message holds.
func (x *phraseIndex) in(m *wire.Message) []int {
	ids, ok := x.held[m.Hash]
	if ok {
		return ids
	}
	for _, b := range m.Blocks {
		text := b.Text
		if b.Kind == wire.Call || b.Kind == wire.ServerCall {
			text = strings.Join(b.Values, "\n")
		}
		for hash := range phrases(text) {
			if id, ok := x.ids[hash]; ok {
				ids = append(ids, id)
			}
		}
	}
	x.held[m.Hash] = ids
	return ids
}

// mark sets the entry of each phrase that the messages hold.
func (x *phraseIndex) mark(present []bool, messages ...*wire.Message) {
	for _, m := range messages {
		for _, id := range x.in(m) {
			present[id] = true
		}
	}
}

// sentPhrases counts how often the messages of a request hold each numbered phrase.
// Going from one request to the next costs only what differs between them.
type sentPhrases struct {
	index    *phraseIndex
	counts   []int
	messages []*wire.Message
	next     []*wire.Message
}

func newSentPhrases(x *phraseIndex) sentPhrases {
	return sentPhrases{index: x, counts: make([]int, len(x.ids))}
}

// missing counts those of the phrases that a request lacks.
func (s *sentPhrases) missing(ids []int, r *wire.Request) (count int) {
	if len(ids) == 0 {
		return 0
	}
	s.next = s.next[:0]
	if r.System != nil {
		s.next = append(s.next, r.System)
	}
	s.next = append(s.next, r.Messages...)
	shared := wire.SharedStart(s.messages, s.next)
	s.add(s.messages[shared:], -1)
	s.add(s.next[shared:], 1)
	s.messages, s.next = s.next, s.messages

	for _, id := range ids {
		if s.counts[id] == 0 {
			count++
		}
	}
	return count
}

func (s *sentPhrases) add(messages []*wire.Message, change int) {
	for _, m := range messages {
		for _, id := range s.index.in(m) {
			s.counts[id] += change
		}
	}
}
