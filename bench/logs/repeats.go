package logs

import "slices"

// Seen remembers the requests of the logs so far, since a fork, a resumed
// session, a backup or a later request body repeats them. The zero Seen is empty.
type Seen struct{ requests map[uint64]bool }

// Claim makes each request count only in the first log that has it, and
// returns the logs that have any left.
func (s *Seen) Claim(logs []*Log, skips *Skips) []*Log {
	if s.requests == nil {
		s.requests = map[uint64]bool{}
	}
	return slices.DeleteFunc(logs, func(l *Log) bool {
		for _, p := range l.Parts {
			own := p.First
			for p.Turns() > 0 && s.requests[p.requests[p.First]] {
				p.First++
			}
			// Bodies have no ids, and two sessions can open with the same prompt.
			if l.Source == Body && p.First == 1 && p.Turns() > 0 {
				p.First = 0
			}
			l.Fork = l.Fork || p.First > own
			skips.Add(Skip{Reason: Repeated, Count: p.First - own, Path: l.Path})
			for _, request := range p.requests[own:] {
				s.requests[request] = true
			}
		}
		l.Parts = slices.DeleteFunc(l.Parts, func(p *Part) bool { return p.Turns() == 0 })
		return len(l.Parts) == 0
	})
}
