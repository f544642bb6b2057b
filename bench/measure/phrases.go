package measure

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/zeebo/xxh3"

	"cliffproxy/bench/wire"
)

const phraseWords = 6

// unescape reads the escapes for a line break and a tab as what they stand for.
func unescape(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, `\n`, "\n"), `\t`, "\t")
}

func partsWords(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsNumber(r) }

// phrases yields the hash of every six words in a row on one line.
func phrases(text string) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		var words []uint64
		for line := range strings.Lines(unescape(text)) {
			words = words[:0]
			for word := range strings.FieldsFuncSeq(line, partsWords) {
				words = append(words, xxh3.HashString(word))
			}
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

// missing counts those of the phrases that a request lacks.
func (x *phraseIndex) missing(ids []int, r *wire.Request) (count int) {
	if len(ids) == 0 {
		return 0
	}
	present := make([]bool, len(x.ids))
	x.mark(present, r.Messages...)
	if r.System != nil {
		x.mark(present, r.System)
	}
	for _, id := range ids {
		if !present[id] {
			count++
		}
	}
	return count
}
