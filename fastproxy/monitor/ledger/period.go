package ledger

import (
	"bytes"
	"fmt"
	"io"
	"time"
)

const (
	// LargeFile is the size from which a file is better read with ReadPeriod than whole.
	LargeFile = 16 << 20
	// stretchBytes is the distance between the rows that are looked at, and probeBytes holds a few rows.
	stretchBytes = 256 << 10
	probeBytes   = 2 << 10
	// disorder is how far a row's time may lie before that of an earlier row. A
	// row has the time of its request's start, and is written at its end.
	disorder = time.Hour
)

// landmark is the start of a row, and its time.
type landmark struct {
	offset int64
	time   time.Time
}

// ReadPeriod adds the rows of a file, but skips each stretch that starts and ends on the same
// side of the period. One in which time runs backwards is read, since ledgers were joined there.
func (s *Summary) ReadPeriod(name string, file io.ReaderAt, size int64) error {
	var start int64 // of what is still to be read
	readTo := func(end int64) error {
		if end == start {
			return nil
		}
		part := name
		if start > 0 {
			part = fmt.Sprintf("%s after byte %d", name, start)
		}
		return s.Read(part, io.NewSectionReader(file, start, end-start))
	}
	var previous landmark
	probe := make([]byte, probeBytes)
	for offset := int64(0); offset < size; offset += stretchBytes {
		next, found := findLandmark(file, offset, probe)
		if found && !previous.time.IsZero() && s.outside(previous.time, next.time) {
			if err := readTo(previous.offset); err != nil {
				return err
			}
			start = next.offset
		}
		previous = next
	}
	return readTo(size)
}

// outside reports whether all rows between two with these times are outside the period.
func (s *Summary) outside(first, last time.Time) bool {
	if last.Before(first.Add(-disorder)) {
		return false
	}
	before := s.since.Add(-disorder)
	after := s.Until.Add(disorder)
	return first.Before(before) && last.Before(before) || !s.Until.IsZero() && first.After(after) && last.After(after)
}

// findLandmark looks for a row that the writer has spelled, just after an offset.
func findLandmark(file io.ReaderAt, offset int64, buffer []byte) (landmark, bool) {
	n, _ := file.ReadAt(buffer, offset) // what cannot be probed is read, and then the error shows
	before, rest, found := bytes.Cut(buffer[:n], []byte("\n"+`{"v":1,"ts":"`))
	text, _, _ := bytes.Cut(rest, []byte(`"`))
	when, err := time.Parse(time.RFC3339, string(text))
	if !found || err != nil {
		return landmark{}, false
	}
	return landmark{offset + int64(len(before)) + 1, when}, true
}
