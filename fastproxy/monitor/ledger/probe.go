package ledger

import (
	"bytes"
	"time"
)

const (
	// probedFrom is the size from which a file's rows are sampled before they are read.
	probedFrom = 16 << 20
	// stretchBytes is the distance between the rows that are looked at, and probeBytes holds a few rows.
	stretchBytes = 256 << 10
	probeBytes   = 2 << 10
	// disorder is how far a row's time may lie before that of an earlier row. A
	// row has the time of its request's start, and is written at its end.
	disorder = time.Hour
)

// seemsOutside samples the rows between two offsets, and reports whether each stretch starts and ends
// on the same side of the period. One in which time runs backwards does not count: ledgers were joined there.
func (f *file) seemsOutside(p *Period, start, end int64) bool {
	if f.info.Size() < probedFrom || !f.plain() {
		return false
	}
	previous, found := f.timeAfter(start)
	for offset := start; found && offset < end; {
		offset = min(offset+stretchBytes, end)
		var next time.Time
		next, found = f.timeAfter(offset)
		if next.Before(previous.Add(-disorder)) || p.overlaps(previous.Add(-disorder), next.Add(disorder)) {
			return false
		}
		previous = next
	}
	return found
}

// startOf returns the offset of a line before which all rows seem to be older than a time.
func (f *file) startOf(since time.Time) (offset int64) {
	for f.seemsOutside(&Period{Since: since}, offset, offset+stretchBytes) {
		offset += stretchBytes
	}
	if offset == 0 {
		return 0
	}
	return f.nextLine(offset)
}

// timeAfter returns the time of the first row that the writer has spelled from an offset on.
func (f *file) timeAfter(offset int64) (when time.Time, found bool) {
	_, rest, _ := bytes.Cut(f.peek(offset, probeBytes), []byte(`{"v":1,"ts":"`))
	text, _, _ := bytes.Cut(rest, []byte(`"`))
	when, err := time.Parse(time.RFC3339, string(text))
	return when, err == nil
}
