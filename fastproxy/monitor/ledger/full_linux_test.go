package ledger

import (
	"path/filepath"
	"syscall"
	"testing"

	"cliffproxy/fastproxy/monitor/savings"
)

// A limit on file size stops a write part-way, as a disk that fills up does.
func TestAFullDiskLosesAndDoublesNoRow(t *testing.T) {
	var usual syscall.Rlimit
	must(0, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	e := event()
	figures := new(savings.Estimator).Of(e)
	// Go's own log of the files that tests open has to stay under the limit.
	whole := 2000 * uint64(len(lineOf(e, &figures)))
	for _, limit := range []uint64{whole - 50, whole - 1, whole} {
		w := newWriter(t, filepath.Join(t.TempDir(), "ledger.jsonl"))
		must(0, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: usual.Max}))
		for range 2005 {
			w.Append(e, &figures)
		}
		w.Flush()
		failed := w.Failing()
		must(0, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
		w.Close()
		if rows := sumFile(w.path).Rows; !failed || rows != 2005 {
			t.Errorf("stopped at byte %d: failed %v, %d of 2005 rows", limit, failed, rows)
		}
	}
}
