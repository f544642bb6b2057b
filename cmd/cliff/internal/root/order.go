package root

import (
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// argumentsLast moves a command's arguments behind its flags, since kong ends
// a list of arguments at the first flag. It leaves alone a command that passes
// the rest of its line on, as run does.
func argumentsLast(node *kong.Node, line []string) []string {
	var front, arguments []string
	for i := 0; i < len(line); i++ {
		word := line[i]
		child := slices.IndexFunc(node.Children, func(c *kong.Node) bool { return c.Name == word })
		switch {
		case slices.ContainsFunc(node.Positional, func(p *kong.Positional) bool { return p.Passthrough }):
			return line
		case word == "--":
			return slices.Concat(front, []string{"--"}, arguments, line[i+1:])
		case takesValue(node, word):
			if i+1 == len(line) {
				return line // else an argument would pass for the missing value
			}
			front = append(front, word, line[i+1])
			i++
		case child >= 0:
			node = node.Children[child]
			front = append(front, word)
		case len(node.Positional) == 0, strings.HasPrefix(word, "-") && word != "-":
			front = append(front, word)
		default:
			arguments = append(arguments, word)
		}
	}
	return append(front, arguments...)
}

// takesValue reports whether a word is a flag whose value is the next word.
func takesValue(node *kong.Node, word string) bool {
	return slices.ContainsFunc(slices.Concat(node.AllFlags(false)...), func(flag *kong.Flag) bool {
		return word == "--"+flag.Name && !flag.IsBool()
	})
}
