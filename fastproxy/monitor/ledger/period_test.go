package ledger

import (
	"bytes"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"cliffproxy/fastproxy/monitor/savings"
)

var newYear = time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)

// rowsFrom spells rows a minute apart. Every tenth is of a request that took half an hour.
func rowsFrom(start time.Time, count int) (rows []byte) {
	e := event()
	figures := new(savings.Estimator).Of(e)
	for i := range count {
		e.Start = start.Add(time.Duration(i) * time.Minute)
		if i%10 == 0 {
			e.Start = e.Start.Add(-30 * time.Minute)
		}
		rows = append(rows, lineOf(e, &figures)...)
	}
	return rows
}

type countingReader struct {
	io.ReaderAt
	bytes int
}

func (r *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	r.bytes += len(p)
	return r.ReaderAt.ReadAt(p, offset)
}

func TestAPeriodIsReadWithoutTheRest(t *testing.T) {
	const day = 24 * 60
	week := rowsFrom(newYear, 7*day)
	for name, text := range map[string][]byte{
		"in order":                  week,
		"joined":                    slices.Concat(week, rowsFrom(newYear.AddDate(0, 0, -9), 2*day)),
		"joined just inside":        slices.Concat(rowsFrom(newYear, 3*day+5), rowsFrom(newYear.AddDate(0, 0, -9), 4*day)),
		"with CRLF and blank lines": []byte("\ufeff" + strings.ReplaceAll(string(week), "\n", "\r\n\r\n")),
	} {
		summaries := [2]*Summary{}
		for i := range summaries {
			summaries[i] = NewSummary(newYear.AddDate(0, 0, 3))
			summaries[i].Until = newYear.AddDate(0, 0, 4)
		}
		whole, part := summaries[0], summaries[1]
		file := &countingReader{ReaderAt: bytes.NewReader(text)}
		must(0, whole.Read(name, bytes.NewReader(text)))
		must(0, part.ReadPeriod(name, file, int64(len(text))))
		if whole.Total().Requests == 0 || part.Damaged > 0 || !reflect.DeepEqual(part.Groups(byDay), whole.Groups(byDay)) {
			t.Errorf("%s: %d requests and %d damaged lines, want %d requests", name, part.Total().Requests, part.Damaged, whole.Total().Requests)
		}
		if file.bytes > len(text)/2 {
			t.Errorf("%s: read %d of %d bytes", name, file.bytes, len(text))
		}
	}
}
