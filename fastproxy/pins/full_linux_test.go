package pins

import (
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// A limit on file size stops a write part-way, as a disk that fills up does.
func TestAFullDiskCostsOnlyWhatCameMeanwhile(t *testing.T) {
	// The limit holds for the whole process, and would stop Go's own log of the files that tests open.
	const aloneVariable = "PINS_TEST_ALONE"
	if os.Getenv(aloneVariable) == "" {
		alone := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
		alone.Env = append(os.Environ(), aloneVariable+"=1")
		if out, err := alone.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
		return
	}

	var log strings.Builder
	dir := t.TempDir()
	p := newProxy(t, open(dir, slog.New(slog.NewTextHandler(&log, nil))))
	p.learn(session(0))
	p.store.write()
	info, err := os.Stat(p.store.disk.pins.path)
	must(t, err)

	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: uint64(info.Size()) + 20, Max: usual.Max}))
	p.learn(session(1))
	p.store.write()
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
	if !p.knows(session(1)) {
		t.Error("the lesson is not even in memory")
	}
	p.learn(session(2))
	p.store.Close()

	if !strings.Contains(log.String(), "file too large") {
		t.Errorf("the log does not name the cause: %s", &log)
	}
	if p = openProxy(t, dir); !p.knows(session(0)) || !p.knows(session(2)) {
		t.Error("a lesson from before or after was lost")
	}
}
