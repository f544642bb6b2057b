package fold

import (
	"slices"

	"github.com/zeebo/xxh3"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/agents"
)

// carry returns the head and what earlier compactions carried, followed by
// the messages among the old turns that hold state.
func (f *fold) carry(fixed, old []liveMessage) []liveMessage {
	wholeTurns := map[int]bool{}
	for _, m := range old {
		if m.carry == codec.CarryTurn {
			wholeTurns[m.turn] = true
		}
	}
	all := slices.Clone(fixed)
	for _, m := range old {
		if m.carry != codec.CarryNothing || wholeTurns[m.turn] {
			all = append(all, m)
		}
	}

	// This goes from the newest back, so that it is the older ones that give way.
	var carried []liveMessage
	seen := map[uint64]bool{}
	optionalRoom := f.budget / 16
	textRoom := f.budget / 4
	for _, m := range slices.Backward(all) {
		stays := true
		switch {
		case m.turn == 0:
		case m.carry == codec.CarryIfRoom:
			optionalRoom -= m.tokens
			stays = optionalRoom >= 0
		case m.carry == codec.CarryLatest:
			hash, lasts := lastingText(f.history.Message(m.index))
			stays = lasts && !seen[hash] && textRoom > 0
			seen[hash] = true
			if stays {
				textRoom -= m.tokens
			}
		}
		if stays {
			carried = append(carried, m)
		}
	}
	slices.Reverse(carried)
	return carried
}

// lastingText hashes a message's text, and reports whether it is more than a passing notice.
func lastingText(m *codec.Message) (hash uint64, lasts bool) {
	for _, b := range m.Blocks {
		hash = xxh3.HashStringSeed(b.Text, hash+uint64(b.UnreadBytes))
		author, _ := agents.AuthorOf(b.Text, agents.Instruction)
		lasts = lasts || author != agents.Notice
	}
	return hash, lasts
}

// summaryPosition puts the summary after the head and after the provider's own
// last summary, which hides all before it; but ahead of any system messages
// there, since one of those may not precede a user message.
func summaryPosition(carried []liveMessage) int {
	end := 0
	compactedTurn := -1
	for i, m := range carried {
		if m.isCompaction {
			compactedTurn = m.turn
		}
		if m.turn == 0 || m.turn == compactedTurn {
			end = i + 1
		}
	}
	for at := end; at > 0; at-- {
		if carried[at-1].role != codec.System {
			return at
		}
	}
	return end // Some servers take system messages only at the start.
}
