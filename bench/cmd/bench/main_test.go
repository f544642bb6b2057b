package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestARunThatFailsLeavesItsBaseline(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	const name, earlier = "results.json", `{"version":1}`
	if err := os.WriteFile(name, []byte(earlier), 0o600); err != nil {
		t.Fatal(err)
	}
	// The parser makes --json absolute, and leaves --baseline as it was typed.
	if err := run(t.Context(), &options{JSON: filepath.Join(dir, name), Baseline: name}); err == nil {
		t.Fatal("a run with no figure in common with its baseline passed")
	}
	if now, err := os.ReadFile(name); err != nil || string(now) != earlier {
		t.Errorf("the baseline is now %s, with the error %v", now, err)
	}
}
