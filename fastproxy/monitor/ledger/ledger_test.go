package ledger

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	_ "time/tzdata"

	"golang.org/x/text/encoding/unicode"

	"cliffproxy/fastproxy/holdout"
	"cliffproxy/fastproxy/monitor/compare"
	"cliffproxy/fastproxy/monitor/savings"
)

var newYear = time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)

// rowsFrom spells rows some time apart, of several users, models and sessions. Every tenth is of a request that took half an hour.
func rowsFrom(start time.Time, apart time.Duration, count int) (rows []byte) {
	random := rand.New(rand.NewPCG(uint64(start.Unix()), 0))
	for i := range count {
		e := event()
		e.Start = start.Add(time.Duration(i) * apart)
		if i%10 == 9 {
			e.Start = e.Start.Add(-30 * time.Minute)
			e.Status = 429
		}
		e.User = []string{"", "carol", "dan"}[random.IntN(3)]
		e.Model = fmt.Sprint("model-", random.IntN(2))
		e.Session = fmt.Sprint("session-", i/50)
		e.Usage.Output = random.IntN(1000)
		figures := new(savings.Estimator).Of(e)
		entry := compare.Entry{Group: holdout.Share(50).GroupOf(e.User, e.Session), Percent: 50, Start: true, Counts: compare.Counts{Prompts: 1}}
		rows = append(rows, must(encodeRow(e, &figures, entry))...)
	}
	return rows
}

// newLedger returns an empty ledger, whose blocks are of some dozen rows.
func newLedger(t *testing.T) *Ledger {
	usual := blockBytes
	blockBytes = 30_000
	t.Cleanup(func() { blockBytes = usual })
	return Open(filepath.Join(t.TempDir(), "ledger.jsonl"))
}

func (l *Ledger) beside(name string) string { return filepath.Join(filepath.Dir(l.path), name) }

func write(path string, content []byte) { must(0, os.WriteFile(path, content, 0o600)) }

func gzipped(text []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(w.Write(text))
	must(0, w.Close())
	return out.Bytes()
}

// agrees checks that the ledger answers as a plain reading of the text does.
func agrees(t *testing.T, l *Ledger, text []byte, q Query) {
	t.Helper()
	plain := NewSummary(q)
	must(0, plain.Read(l.path, bytes.NewReader(text)))
	summed := must(l.Sum(t.Context(), q))
	got, want := summed.Report(), plain.Report()
	if !reflect.DeepEqual(got, want) || !slices.Equal(summed.FailuresBySession(), plain.FailuresBySession()) {
		t.Fatalf("%+v:\ngot  %+v\nwant %+v", q, got, want)
	}
}

func TestSumsGiveWhatTheRowsDo(t *testing.T) {
	l := newLedger(t)
	text := slices.Concat(rowsFrom(newYear, 17*time.Minute, 700), []byte("damaged\n\n{\"v\":2}\n"), rowsFrom(newYear.AddDate(0, 0, -2), 7*time.Minute, 500))
	zones := []*time.Location{time.Local, time.FixedZone("", 5*3600+45*60), time.FixedZone("", -8*3600)}
	periods := []string{"all", "today", "week", "month", "2026-12", "2027-01-02..2027-01-04", "..2027-01-01"}
	groupings := [][]string{nil, {"day"}, {"user", "model"}, {"session", "day"}}
	random := rand.New(rand.NewPCG(1, 2))
	// The file grows, and often ends in the middle of a line.
	for size := 0; size < len(text); {
		size = min(size+random.IntN(100_000), len(text))
		write(l.path, text[:size])
		for range 4 {
			now := newYear.Add(time.Duration(random.IntN(9*24)) * time.Hour).In(zones[random.IntN(len(zones))])
			agrees(t, l, text[:size], Query{
				Period: must(ParsePeriod(periods[random.IntN(len(periods))], now)), By: groupings[random.IntN(len(groupings))],
				User: []string{"", "", "carol"}[random.IntN(3)], Compare: random.IntN(2) == 0,
			})
		}
	}
}

// The rows change behind the sums' back, in a way that no real edit goes, so the answer shows which were read.
func TestSummedRowsAreNotReadAgain(t *testing.T) {
	l := newLedger(t)
	text := rowsFrom(newYear, time.Minute, 200)
	write(l.path, text)
	must(0, l.tend(t.Context(), newYear, 0))
	modified := must(os.Stat(l.path)).ModTime()
	spoilt := slices.Clone(text)
	copy(spoilt[10_000:], strings.Repeat("x", 5000))
	write(l.path, spoilt)
	must(0, os.Chtimes(l.path, modified, modified))
	agrees(t, l, text, Query{})
	must(0, l.rotate(newYear.AddDate(0, 1, 0)))
	agrees(t, l, text, Query{})
}

func TestStaleOrDamagedSumsChangeNoFigure(t *testing.T) {
	text := rowsFrom(newYear, time.Minute, 200)
	renamed := slices.Concat(text[:10_000], bytes.Replace(text[10_000:], []byte("carol"), []byte("karol"), 1))
	for name, edited := range map[string][]byte{
		"an edit of the same length": renamed,
		"a longer file":              slices.Concat(rowsFrom(newYear.AddDate(0, 0, 1), time.Minute, 20), text),
		"a shorter file":             rowsFrom(newYear, time.Minute, 100),
		"a damaged index":            nil,
	} {
		t.Run(name, func(t *testing.T) {
			l := newLedger(t)
			write(l.path, text)
			must(0, os.Chtimes(l.path, newYear, newYear))
			agrees(t, l, text, Query{})
			index := l.indexPath(must(os.Stat(l.path)))
			sums := must(os.ReadFile(index))
			if edited == nil {
				edited = text
				write(index, bytes.ReplaceAll(sums, []byte("carol"), []byte("karol")))
			} else {
				write(l.path, edited)
			}
			agrees(t, l, edited, Query{By: []string{"user"}})
		})
	}
}

func TestAReportReadsAcrossTheFiles(t *testing.T) {
	l := newLedger(t)
	rows := rowsFrom(newYear, time.Minute, 100)
	utf16 := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(rows))
	counted := map[string][]byte{
		"ledger-2026-11-01.jsonl.gz": gzipped(rows), "ledger-2026-12-01.jsonl": utf16, "ledger-2026-12-01.2.jsonl": rows,
		"ledger.jsonl.1": rows, "ledger.jsonl.2.gz": gzipped(rows), "ledger.jsonl-20270101": []byte("\ufeff" + strings.ReplaceAll(string(rows), "\n", "\r\n")),
	}
	for name, content := range counted {
		write(l.beside(name), content)
	}
	for _, name := range []string{"ledger.jsonl.bak", "ledger-copy.jsonl", "ledger.jsonl.1.gz", "other-2026-12-01.jsonl"} {
		write(l.beside(name), rows)
	}
	for range 2 {
		agrees(t, l, bytes.Repeat(rows, len(counted)), Query{})
		agrees(t, l, bytes.Repeat(rows, len(counted)), Query{Period: Period{Since: newYear.Add(time.Hour)}})
	}
}

func TestAPeriodIsReadWithoutTheRest(t *testing.T) {
	l := newLedger(t)
	blockBytes = 1 << 20
	first := rowsFrom(newYear, time.Minute, 24*60)
	day := func(n int) []byte {
		return bytes.ReplaceAll(first, []byte("2027-01-01"), []byte(newYear.AddDate(0, 0, n).Format(time.DateOnly)))
	}
	old := day(-9)
	// Ledgers were joined in the middle of a block, twice.
	text := slices.Concat(bytes.Repeat(old, 8), day(2), day(3), day(4), bytes.Repeat(old, 8), day(5), day(6), day(7))
	write(l.path, text)
	q := Query{Period: must(ParsePeriod("2027-01-04", newYear))}
	agrees(t, l, text, q)

	text = nil
	for n := range 20 {
		text = append(text, day(n)...)
	}
	write(l.path, text)
	agrees(t, l, text, q)
	must(0, os.RemoveAll(l.indexDir()))
	if rows := must(l.Sum(t.Context(), q)).Rows; len(text) < probedFrom || rows > 5*24*60 {
		t.Errorf("%d rows of %d bytes were read for one day", rows, len(text))
	}
}

func TestRotationLosesAndDoublesNoRow(t *testing.T) {
	l := newLedger(t)
	const writers, batches, rowsInBatch = 3, 30, 10
	nextYear := time.Now().AddDate(1, 0, 0)
	var work sync.WaitGroup
	for range writers {
		w := newWriter(t, l.path)
		proxy := Open(l.path)
		work.Go(func() {
			for batch := range batches {
				appendRows(w, rowsInBatch)
				w.Flush()
				must(0, proxy.rotate(nextYear))
				if seen := must(proxy.Sum(t.Context(), Query{})).Rows; seen < (batch+1)*rowsInBatch {
					t.Errorf("a reader saw %d rows after its own %d", seen, (batch+1)*rowsInBatch)
				}
			}
		})
	}
	work.Wait()
	s := must(l.Sum(t.Context(), Query{}))
	if files := len(must(l.closedFiles())); s.Rows != writers*batches*rowsInBatch || s.Damaged > 0 || files < batches {
		t.Errorf("%d rows and %d damaged lines in %d files", s.Rows, s.Damaged, files)
	}
}

func TestOnlyAskedForExpiryDeletesRows(t *testing.T) {
	l := newLedger(t)
	month := func(m time.Month) []byte {
		return rowsFrom(time.Date(2026, m, 2, 0, 0, 0, 0, time.UTC), time.Hour, 100)
	}
	write(l.beside("ledger-2026-08-02.jsonl"), month(8))
	write(l.beside("ledger-2026-09-02.jsonl.gz"), gzipped(slices.Concat(month(9), month(11))))
	write(l.beside("ledger.jsonl.1"), month(7))
	write(l.path, slices.Concat(month(10), month(11), month(12)))
	now := time.Date(2026, 12, 31, 23, 0, 0, 0, time.UTC)
	spend := must(l.Spend(t.Context(), now))

	must(0, l.tend(t.Context(), now, 0))
	agrees(t, l, slices.Concat(month(7), month(8), month(9), month(10), month(11), month(11), month(12)), Query{})
	if exists(l.path) || !exists(l.beside("ledger-2026-10-02.jsonl")) {
		t.Error("a file that began in an earlier month is still open")
	}

	must(0, l.tend(t.Context(), now, 1))
	agrees(t, l, slices.Concat(month(7), month(11), month(11), month(12)), Query{})
	if after := must(l.Spend(t.Context(), now)); spend["carol"].Month == 0 || !reflect.DeepEqual(after, spend) {
		t.Errorf("this month's spend was %v, and is %v", spend, after)
	}
	if files, indexes := must(l.closedFiles()), must(os.ReadDir(l.indexDir())); len(files) != 3 || len(indexes) > len(files) {
		t.Errorf("%d files and %d indexes are left", len(files), len(indexes))
	}
}

func TestSpendIsTheBillAndWhatWasAssumed(t *testing.T) {
	l := newLedger(t)
	e := event()
	price := savings.Price(e).USD
	e.AssumedUSD = 1
	figures := new(savings.Estimator).Of(e)
	var rows []byte
	// It is two hours east of UTC, so the first of these is of this month.
	for _, hours := range []time.Duration{-3, -1, 23, 30} {
		e.Start = newYear.Add(hours * time.Hour)
		rows = append(rows, lineOf(e, &figures)...)
	}
	write(l.beside("ledger.jsonl.1"), rows)
	got := must(l.Spend(t.Context(), e.Start.In(time.FixedZone("", 2*3600))))
	want := map[string]Spend{"web": {Today: savings.RoundUSD(2 * (price + 1)), Month: savings.RoundUSD(3 * (price + 1))}}
	if bill := must(l.Sum(t.Context(), Query{})).Report().BillUSD; price == 0 || !reflect.DeepEqual(got, want) || bill != savings.RoundUSD(4*price) {
		t.Errorf("got %v, want %v; the bill is %v", got, want, bill)
	}
}

func TestADayStartsWhereTheClocksSkipMidnight(t *testing.T) {
	zone := must(time.LoadLocation("America/Santiago"))
	p := must(ParsePeriod("2026-09-06", newYear.In(zone)))
	if p.Since.Format(time.DateTime) != "2026-09-06 01:00:00" || p.Until.Sub(p.Since) != 23*time.Hour {
		t.Errorf("%+v", p)
	}
}

func TestAnOutgrownSessionIsKnownAfterARotation(t *testing.T) {
	l := newLedger(t)
	row := `{"v":1,"ts":"2026-12-02T09:00:00Z","session":%q,"outgrown":%t}` + "\n"
	write(l.path, fmt.Appendf(nil, row+row, "a", true, "b", true))
	must(0, l.rotate(newYear))
	write(l.path, fmt.Appendf(nil, row, "b", false))
	if got := Outgrown(l.path); len(got) != 1 || got[0].Session != "a" {
		t.Errorf("%+v", got)
	}
}

func TestOneSessionIsLookedForOnlySinceItBegan(t *testing.T) {
	l := newLedger(t)
	mark := func(id string, at time.Time) []byte {
		return fmt.Appendf(nil, `{"v":1,"ts":%q,"session":%q,"outgrown":true}`+"\n", at.UTC().Format(time.RFC3339), id)
	}
	first := rowsFrom(newYear, time.Minute, 24*60)
	var text []byte
	for n := range 20 {
		day := newYear.AddDate(0, 0, n)
		text = append(text, mark(fmt.Sprint("day ", n), day)...)
		text = append(text, bytes.ReplaceAll(first, []byte("2027-01-01"), []byte(day.Format(time.DateOnly)))...)
	}
	write(l.path, text)
	lastWritten := newYear.AddDate(0, 0, 20)
	must(0, os.Chtimes(l.path, lastWritten, lastWritten))
	for n := range 20 {
		id := fmt.Sprint("day ", n)
		if !HasOutgrown(l.path, id, newYear.AddDate(0, 0, n)) || !HasOutgrown(l.path, id, time.Time{}) {
			t.Errorf("the session of %s was not found", id)
		}
		if HasOutgrown(l.path, id, newYear.AddDate(0, 0, n+2)) {
			t.Errorf("the rows of %s were read for a session that began two days later", id)
		}
	}
}

func TestABrokenArchiveStopsNoReport(t *testing.T) {
	l := newLedger(t)
	rows := rowsFrom(newYear, time.Minute, 100)
	write(l.path, rows)
	write(l.beside("ledger.jsonl.1.gz"), gzipped(rows)[:20])
	if s := must(l.Sum(t.Context(), Query{})); s.Rows != 100 || !strings.Contains(s.FirstDamage, "ledger.jsonl.1.gz: unexpected EOF") {
		t.Errorf("%d rows; %s", s.Rows, s.FirstDamage)
	}
}

func TestOneUsersModelNamesCannotSwellAReport(t *testing.T) {
	l := newLedger(t)
	var rows []byte
	const row = `{"v":1,"ts":"2027-01-02T09:00:00Z","user":%q,"model":"m%d"}` + "\n"
	for i := range 2000 {
		rows = fmt.Appendf(rows, row, "mallory", i)
	}
	write(l.path, fmt.Appendf(rows, row, "carol", 9999))
	r := must(l.Sum(t.Context(), Query{By: []string{"user", "model"}})).Report()
	if r.Requests != 2001 || len(r.Groups) > maxModels+2 || r.Groups[0].Model != "m9999" {
		t.Errorf("%d requests in %d groups, the first %+v", r.Requests, len(r.Groups), r.Groups[0].Key)
	}
}

// pausing is a context that holds up the sum that asks it, until resume is closed.
type pausing struct {
	context.Context
	paused func()
	resume chan struct{}
}

func (p pausing) Err() error {
	p.paused()
	<-p.resume
	return nil
}

func TestASumBySessionHoldsUpNoOtherReport(t *testing.T) {
	l := newLedger(t)
	text := rowsFrom(newYear, time.Minute, 200)
	write(l.path, text)
	paused, resume := make(chan struct{}), make(chan struct{})
	var slow sync.WaitGroup
	defer slow.Wait()
	defer close(resume)
	slow.Go(func() {
		ctx := pausing{t.Context(), sync.OnceFunc(func() { close(paused) }), resume}
		if rows := must(l.Sum(ctx, Query{By: []string{"session"}})).Rows; rows != 200 {
			t.Errorf("the sum by session saw %d rows", rows)
		}
	})
	<-paused
	if !finishesInTime(func() { must(l.Sum(t.Context(), Query{By: []string{"day"}})) }) {
		t.Error("a report by day waits for one by session")
	}
}
