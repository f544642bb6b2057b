// Package exit ties errors to exit codes.
package exit

import (
	"cmp"
	"errors"
	"fmt"
	"os"
)

// Usage is the code for a bad flag or setting, which no second try will mend.
const Usage = 2

type coded struct {
	error
	code int
}

// With returns an error that ends the program with code. A nil cause prints nothing.
func With(code int, cause error) error { return coded{cmp.Or(cause, errors.New("")), code} }

// Report prints a command's error and returns its exit code.
func Report(err error) int {
	if err == nil {
		return 0
	}
	if err.Error() != "" {
		fmt.Fprintln(os.Stderr, "cliff:", err)
	}
	if c, ok := errors.AsType[coded](err); ok {
		return c.code
	}
	return 1
}
