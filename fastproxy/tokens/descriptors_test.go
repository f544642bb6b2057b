package tokens

import (
	"log/slog"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// withoutDescriptors runs a check while the process can open no file.
func withoutDescriptors(t *testing.T, check func()) {
	var usual syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &usual); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: usual.Max}); err != nil {
		t.Fatal(err)
	}
	time.Sleep(recheckEvery)
	check()
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &usual); err != nil {
		t.Fatal(err)
	}
	time.Sleep(recheckEvery)
}

func TestRunningOutOfDescriptorsLocksNobodyOut(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tokens.json")
	gate, err := Open(path, false, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	admits := func(secret string, want bool) {
		t.Helper()
		if _, got := gate.Authenticate([]byte(secret)); got != want {
			t.Errorf("admitted: %t, want %t", got, want)
		}
	}
	withoutDescriptors(t, func() { admits("", true) })
	admits("", true)

	secret, err := Add(path, "one", false)
	if err != nil {
		t.Fatal(err)
	}
	// A file that has changed may have revoked anyone, so it must be read first.
	withoutDescriptors(t, func() { admits("", false) })
	admits(secret, true)
	withoutDescriptors(t, func() { admits(secret, true) })
	admits("", false)
}
