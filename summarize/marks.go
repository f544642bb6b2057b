package summarize

import "cliffproxy/codec"

// mark is one message's place in the body and in the trie.
type mark struct {
	codec.Span
	raw  uint64
	node *node
}

// runMessages is how many marks make a run.
const runMessages = 24

// run is consecutive marks, placed from the end of the message before them.
type run [runMessages]mark

// marks lists a history's messages by runs, so that a run which the trie knows
// is added without being copied or even read.
type marks struct {
	count int
	runs  []placedRun
	// own holds the runs that this list may write, of which used are taken.
	own  []*run
	used int
}

type placedRun struct {
	*run
	base int
	// shared is set on a run that is the trie's.
	shared bool
}

func (l *marks) at(i int) mark {
	r := &l.runs[i/runMessages]
	m := r.run[i%runMessages]
	m.Start, m.End = r.base+m.Start, r.base+m.End
	return m
}

// add appends a mark. The message before it ends at previousEnd.
func (l *marks) add(m mark, previousEnd int) {
	if l.count%runMessages == 0 {
		l.runs = append(l.runs, placedRun{run: l.newRun(), base: previousEnd})
	}
	l.count++
	l.set(l.count-1, m)
}

// addShared appends a whole run, after a whole run.
func (l *marks) addShared(r *run, base int) {
	l.runs, l.count = append(l.runs, placedRun{r, base, true}), l.count+runMessages
}

// share puts the trie's copy of a run in its place.
func (l *marks) share(i int, r *run) { l.runs[i].run, l.runs[i].shared = r, true }

func (l *marks) set(i int, m mark) {
	r := &l.runs[i/runMessages]
	if r.shared {
		copied := l.newRun()
		*copied = *r.run
		r.run, r.shared = copied, false
	}
	m.Start, m.End = m.Start-r.base, m.End-r.base
	r.run[i%runMessages] = m
}

func (l *marks) newRun() *run {
	if l.used == len(l.own) {
		l.own = append(l.own, new(run))
	}
	l.used++
	return l.own[l.used-1]
}

func (l *marks) truncate(count int) {
	l.count, l.runs = count, l.runs[:(count+runMessages-1)/runMessages]
}

func (l *marks) reset() {
	for _, r := range l.own[:l.used] {
		*r = run{}
	}
	if len(l.own) > codec.KeptEntries/runMessages {
		l.own = nil
	}
	l.count, l.used, l.runs = 0, 0, codec.Emptied(l.runs)
}
