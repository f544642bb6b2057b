package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// The layers are those of docs/architecture.md.
func TestImportsPointOneWay(t *testing.T) {
	forbidden := map[string][]string{
		"cliffproxy/codec":     {"cliffproxy/summarize", "cliffproxy/fastproxy", "cliffproxy/bench", "cliffproxy/cmd", "github.com/valyala"},
		"cliffproxy/summarize": {"cliffproxy/fastproxy", "cliffproxy/bench", "cliffproxy/cmd", "net", "time", "github.com/valyala", "github.com/bytedance"},
		"cliffproxy/fastproxy": {"cliffproxy/bench", "cliffproxy/cmd"},
	}
	within := func(path, tree string) bool { return strings.HasPrefix(path+"/", tree+"/") }
	for layer, trees := range forbidden {
		for _, line := range list(t, `{{range .Imports}}{{$.ImportPath}} {{.}}{{"\n"}}{{end}}`, layer+"/...") {
			importer, imported, _ := strings.Cut(line, " ")
			for _, tree := range trees {
				if within(imported, tree) {
					t.Errorf("%s imports %s", importer, imported)
				}
			}
		}
	}
}

func TestNoPackageHasOverTwentySourceFiles(t *testing.T) {
	for _, line := range list(t, `{{.ImportPath}} {{join .GoFiles " "}} {{join .IgnoredGoFiles " "}}`, "cliffproxy/...") {
		fields := strings.Fields(line)
		files := slices.DeleteFunc(fields[1:], func(name string) bool { return strings.HasSuffix(name, "_test.go") })
		if len(files) > 20 {
			t.Errorf("%s has %d source files: merge some by job, or split the package", fields[0], len(files))
		}
	}
}

// The trie keeps snapshots without knowing what is in them.
func TestTheTrieImportsNoPolicy(t *testing.T) {
	for _, imported := range list(t, `{{join .Deps "\n"}}`, "cliffproxy/summarize/internal/trie") {
		if strings.HasPrefix(imported, "cliffproxy/") && imported != "cliffproxy/codec" {
			t.Errorf("the trie depends on %s", imported)
		}
	}
}

// list returns the lines that `go list` prints, of which there must be some.
func list(t *testing.T, format, packages string) []string {
	t.Helper()
	listing, err := exec.Command("go", "list", "-f", format, packages).Output()
	if err != nil || len(listing) == 0 {
		t.Fatalf("go list %s: %v", packages, err)
	}
	return strings.Split(strings.TrimSpace(string(listing)), "\n")
}
