// Package shell splits a script into its commands, and tells what those do to files. It runs and expands nothing.
package shell

import (
	"path"
	"slices"
	"strings"

	"cliffproxy/summarize/internal/textutil"
)

// Command is one simple command of a script.
type Command struct {
	// Words start with the program, less its directory and anything that only launches it. There is at least one.
	Words []string
	// redirects are the files that its output goes to.
	redirects []string
	// Input is its here-document.
	Input string
	Dir   string
	// piped is set if its output goes to the next command.
	piped bool
	// captured is set if its output becomes part of another command.
	captured bool
}

// maxDirBytes bounds the path that a run of cd commands can build.
const maxDirBytes = 1000

// IsScriptFlag reports whether a word is the flag by which a shell takes a script.
func IsScriptFlag(word string) bool { return word == "-c" || word == "-lc" || word == "-Command" }

// parser splits a script at its operators. It knows quotes, redirections and here-documents, and expands nothing.
type parser struct {
	rest     string
	current  Command
	commands []Command
	// pending are the here-documents that start on the next line.
	pending []hereDocument
	// substitutions counts the "$(" that are open.
	substitutions int
	place         place
	// outside holds the place at each open bracket, since a cd in a subshell ends with it.
	outside []place
}

// place is the directory that a shell is in, and the one that "cd -" goes back to.
type place struct{ dir, previous string }

func (p place) after(target string) place {
	if target == "-" {
		return place{dir: p.previous, previous: p.dir}
	}
	return place{dir: InDir(p.dir, target), previous: p.dir}
}

func (c Command) changesDir() bool {
	return c.Words[0] == "cd" && len(c.Words) > 1 && len(c.Dir) < maxDirBytes
}

type hereDocument struct {
	end     string
	command int
}

// Parse lists the commands of a script that starts in dir, which may be empty.
func Parse(script, dir string) []Command { return parse(script, dir, 0) }

func parse(script, dir string, depth int) (commands []Command) {
	p := parser{rest: script, place: place{dir: dir}}
	for p.rest != "" {
		p.step()
	}
	p.endCommand()
	for _, c := range p.commands {
		switch {
		case c.changesDir(): // The commands after it have the directory.
		case len(c.Words) == 3 && IsScriptFlag(c.Words[1]) && strings.HasSuffix(c.Words[0], "sh") && c.redirects == nil && depth < 2:
			commands = append(commands, parse(c.Words[2], c.Dir, depth+1)...)
		default:
			commands = append(commands, c)
		}
	}
	return commands
}

func (p *parser) skip(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) step() {
	switch {
	case textutil.InID(p.rest[0]) && !textutil.IsDigit(p.rest[0]): // This is the usual case, and no operator starts so.
		p.current.Words = append(p.current.Words, p.word())
	case p.skip(" "), p.skip("\t"), p.skip("\r"), p.skip("\\\n"):
	case p.skip("#"):
		line, _, _ := strings.Cut(p.rest, "\n")
		p.rest = p.rest[len(line):]
	case p.skip("\n"):
		p.endCommand()
		p.readHereDocuments()
	case p.skip("<<<"):
		p.current.Input = p.word()
	case p.skip("<<-"), p.skip("<<"):
		p.pending = append(p.pending, hereDocument{p.word(), len(p.commands)})
	case p.skip("2>&"), p.skip("1>&"), p.skip(">&"), p.skip("<"):
		p.word()
	case p.skip("&>>"), p.skip("&>"), p.skip("2>>"), p.skip("2>"), p.skip("1>"), p.skip(">>"), p.skip(">|"), p.skip(">"):
		if file := p.word(); !strings.HasPrefix(file, "/dev/") {
			p.current.redirects = append(p.current.redirects, file)
		}
	case p.skip("||"), p.skip("&"), p.skip(";"):
		p.endCommand()
	case p.skip("("):
		words := p.current.Words
		p.endCommand()
		if words != nil && strings.HasSuffix(words[len(words)-1], "$") {
			p.substitutions++
		}
		p.outside = append(p.outside, p.place)
	case p.skip(")"):
		p.endCommand()
		p.substitutions = max(0, p.substitutions-1)
		if last := len(p.outside) - 1; last >= 0 {
			p.place = p.outside[last]
			p.outside = p.outside[:last]
		}
	case p.skip("|"):
		p.current.piped = true
		p.endCommand()
	default:
		p.current.Words = append(p.current.Words, p.word())
	}
}

func (p *parser) endCommand() {
	c := p.current
	p.current = Command{}
	if slices.Contains(c.Words, "[[") {
		c.redirects = nil // There ">" compares.
	}
	if c.Words == nil && c.redirects == nil {
		return
	}
	c.Words = withoutLaunchers(c.Words)
	c.captured = p.substitutions > 0
	c.Dir = p.place.dir
	if c.changesDir() {
		p.place = p.place.after(c.Words[1])
	}
	p.commands = append(p.commands, c)
}

func (p *parser) readHereDocuments() {
	for _, doc := range p.pending {
		length := 0
		endLength := 0
		for line := range strings.Lines(p.rest) {
			if strings.TrimSpace(line) == doc.end {
				endLength = len(line)
				break
			}
			length += len(line)
		}
		if doc.command < len(p.commands) {
			p.commands[doc.command].Input = p.rest[:length]
		}
		p.rest = p.rest[length+endLength:]
	}
	p.pending = nil
}

// word reads the next word, and takes off its quotes.
func (p *parser) word() string {
	p.rest = strings.TrimLeft(p.rest, " \t")
	const ends = " \t\r\n;&|<>()"
	if at := strings.IndexAny(p.rest, ends+`"'\`); at >= 0 && strings.IndexByte(ends, p.rest[at]) >= 0 {
		unquoted := p.rest[:at]
		p.rest = p.rest[at:]
		return unquoted
	}
	var word strings.Builder
	inQuotes := false
	for p.rest != "" {
		char := p.rest[0]
		if !inQuotes && strings.IndexByte(ends, char) >= 0 {
			break
		}
		p.rest = p.rest[1:]
		switch {
		case char == '"':
			inQuotes = !inQuotes
		case char == '$' && inQuotes && p.skip("(cat <<"):
			// This is how agents pass a commit message, whose own quotes end nothing.
			end := textutil.LeadingID(strings.TrimLeft(p.rest, `-'" `))
			word.WriteByte(char)
			p.rest = textutil.After(p.rest, "\n"+end+"\n")
		case char == '\'' && !inQuotes:
			var quoted string
			quoted, p.rest, _ = strings.Cut(p.rest, "'")
			word.WriteString(quoted)
		case char == '\\' && p.rest != "" && !textutil.InID(p.rest[0]):
			if inQuotes && strings.IndexByte("\"\\$`", p.rest[0]) < 0 {
				word.WriteByte(char)
			}
			word.WriteByte(p.rest[0])
			p.rest = p.rest[1:]
		default:
			word.WriteByte(char)
		}
	}
	return word.String()
}

// withoutLaunchers takes off keywords, variables and the programs that only start another.
func withoutLaunchers(words []string) []string {
	const launchers = "if then else elif do while until ! { time sudo env nohup timeout nice command exec xargs npx bunx uvx"
	launched := false
	for len(words) > 0 {
		first := words[0]
		switch {
		case textutil.IsOneOf(first, launchers), strings.HasPrefix(first[len(textutil.LeadingID(first)):], "="):
		case launched && strings.IndexAny(first, "-0123456789{") == 0:
		case len(words) > 2 && textutil.IsOneOf(first, "uv poetry pipenv bundle pnpm") && textutil.IsOneOf(words[1], "run exec") && first+words[1] != "pnpmrun",
			len(words) > 2 && strings.HasPrefix(textutil.BaseName(first), "python") && words[1] == "-m":
			words = words[1:]
		default:
			words[0] = textutil.BaseName(first)
			return words
		}
		launched = true
		words = words[1:]
	}
	return []string{":"}
}

// InDir joins a relative path to a directory, if there is one.
func InDir(dir, file string) string {
	absolute := strings.IndexAny(file, `/\~$`) == 0 || strings.Index(file, ":") == 1
	if dir == "" || absolute {
		return file
	}
	return path.Join(dir, file)
}

// isPlainPath reports whether a path names one file, with nothing for the shell to expand.
func isPlainPath(file string) bool {
	return file != "" && file != "-" && !strings.ContainsAny(file, "$`*?{\n")
}
