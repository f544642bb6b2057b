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

// anyOf returns a test that a file passes if it passes one of the tests.
func anyOf(tests ...FileTest) FileTest {
	tests = slices.DeleteFunc(tests, func(test FileTest) bool { return test == nil })
	if len(tests) == 0 {
		return nil
	}
	return func(file string) bool {
		return slices.ContainsFunc(tests, func(test FileTest) bool { return test(file) })
	}
}

// NamedIn returns a test for whether one of the texts holds a file's name.
func NamedIn(texts ...string) FileTest {
	return func(file string) bool {
		name := textutil.BaseName(file)
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, name) })
	}
}
