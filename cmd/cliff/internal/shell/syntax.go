// Package shell wires the user's shell: the block in its profile, and the
// `cliff env` that the block calls.
package shell

import (
	"path/filepath"
	"strings"
)

// syntax is one family of shells.
type syntax struct {
	name    string
	escaper *strings.Replacer
	// These are formats. call takes the binary and its arguments.
	export, unset, call string
}

var (
	posix = syntax{
		name:    "sh",
		escaper: strings.NewReplacer(`'`, `'\''`),
		export:  "export %s=%s;\n",
		unset:   "unset %s;\n",
		call:    `if [ -x %[1]s ]; then eval "$(%[1]s %[2]s)"; fi`,
	}
	fish = syntax{
		name:    "fish",
		escaper: strings.NewReplacer(`\`, `\\`, `'`, `\'`),
		export:  "set -gx %s %s;\n",
		unset:   "set -e %s;\n",
		call:    `if test -x %[1]s; %[1]s %[2]s | source; end`,
	}
)

func syntaxOf(shell string) syntax {
	if filepath.Base(shell) == fish.name {
		return fish
	}
	return posix
}

func (s syntax) quote(text string) string { return "'" + s.escaper.Replace(text) + "'" }

// Join spells a command so that it can be pasted into sh, bash or zsh.
func Join(argv []string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		if words[i] = word; !Plain(word) {
			words[i] = posix.quote(word)
		}
	}
	return strings.Join(words, " ")
}

// Plain reports whether a word needs no quotes, in a shell or a unit file.
func Plain(word string) bool {
	return word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_=/:.,") == ""
}
