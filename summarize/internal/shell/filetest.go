package shell

import (
	"slices"
	"strings"

	"cliffproxy/summarize/internal/textutil"
)

// FileTest tells whether something holds for a file. Nil stands for a test that no file passes.
type FileTest = func(file string) bool

// AnyFile is the test that every file passes.
func AnyFile(string) bool { return true }

// AnyFileIf returns a test that every file passes, or none.
func AnyFileIf(condition bool) FileTest {
	if condition {
		return AnyFile
	}
	return nil
}

// either returns a test that a file passes if it passes one of the two.
func either(a, b FileTest) FileTest {
	if a == nil {
		return b
	}
	if b == nil {
		return a
	}
	return func(file string) bool { return a(file) || b(file) }
}

// NamedIn returns a test for whether one of the texts holds a file's name.
func NamedIn(texts ...string) FileTest {
	return func(file string) bool {
		name := textutil.BaseName(file)
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, name) })
	}
}
