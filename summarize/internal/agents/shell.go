package agents

import (
	"path"
	"slices"
	"strings"

	"cliffproxy/summarize/internal/textutil"
)

// script is a text for a shell to run, and the directory that it starts in, if the call names one.
type script struct{ text, dir string }

// command is one simple command of a script.
type command struct {
	// words start with the program, less its directory and anything that only launches it. There is at least one.
	words []string
	// redirects are the files that its output goes to.
	redirects []string
	// input is its here-document.
	input string
	dir   string
	// piped is set if its output goes to the next command.
	piped bool
	// captured is set if its output becomes part of another command.
	captured bool
}

// scripts lists what a call runs. Several "commands" are scripts of their own, and several of any other name are the words of one.
func (c Call) scripts() (scripts []script) {
	if c.tool.scripts != nil {
		return c.tool.scripts(c)
	}
	dir := c.Arg(workdirArgs...)
	for _, name := range commandArgs {
		texts := c.values(name)
		switch {
		case texts == nil:
			continue
		case len(texts) == 3 && isShellFlag(texts[1]):
			texts = texts[2:]
		case len(texts) == 2 && texts[0] == "apply_patch":
			texts = []string{"apply_patch <<'END OF PATCH'\n" + texts[1]}
		case name != "commands":
			texts = []string{strings.Join(texts, " ")}
		}
		for _, text := range texts {
			scripts = append(scripts, script{text, dir})
		}
		break
	}
	return scripts
}

func isShellFlag(word string) bool { return word == "-c" || word == "-lc" || word == "-Command" }

// Command is what a Shell call runs, or what a JobOutput call types. For a program that runs commands, it is those
// commands if they can be told, and else the program.
func (c Call) Command() string {
	if c.does != Shell && c.does != JobOutput {
		return ""
	}
	scripts := c.scripts()
	if scripts == nil {
		return c.Arg(commandArgs...)
	}
	texts := make([]string, len(scripts))
	for i, s := range scripts {
		texts[i] = s.text
	}
	return strings.Join(texts, "\n")
}

// commands lists the commands of all the call's scripts. The list must not be changed.
func (c Call) commands() []command {
	if c.does != Shell && c.does != JobOutput {
		return nil
	}
	if c.memo.commands == nil {
		for _, s := range c.scripts() {
			c.memo.commands = append(c.memo.commands, parseScript(s, 0)...)
		}
	}
	return c.memo.commands
}

// shellParser splits a script at its operators. It knows quotes, redirections and here-documents, and expands nothing.
type shellParser struct {
	rest     string
	current  command
	commands []command
	// pending are the here-documents that start on the next line.
	pending []hereDocument
	// substitutions counts the "$(" that are open.
	substitutions int
}

type hereDocument struct {
	end     string
	command int
}

func parseScript(s script, depth int) (commands []command) {
	p := shellParser{rest: s.text}
	for p.rest != "" {
		p.step()
	}
	p.endCommand()
	dir := s.dir
	for _, c := range p.commands {
		c.words = withoutLaunchers(c.words)
		c.dir = dir
		switch {
		case c.words[0] == "cd" && len(c.words) > 1 && len(dir) < markReach:
			dir = inDir(dir, c.words[1])
		case len(c.words) == 3 && isShellFlag(c.words[1]) && strings.HasSuffix(c.words[0], "sh") && c.redirects == nil && depth < 2:
			commands = append(commands, parseScript(script{c.words[2], dir}, depth+1)...)
		default:
			commands = append(commands, c)
		}
	}
	return commands
}

func (p *shellParser) skip(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *shellParser) step() {
	switch {
	case inID(p.rest[0]) && !textutil.IsDigit(p.rest[0]): // This is the usual case, and no operator starts so.
		p.current.words = append(p.current.words, p.word())
	case p.skip(" "), p.skip("\t"), p.skip("\r"), p.skip("\\\n"):
	case p.skip("#"):
		line, _, _ := strings.Cut(p.rest, "\n")
		p.rest = p.rest[len(line):]
	case p.skip("\n"):
		p.endCommand()
		p.readHereDocuments()
	case p.skip("<<<"):
		p.current.input = p.word()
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
		words := p.current.words
		p.endCommand()
		if words != nil && strings.HasSuffix(words[len(words)-1], "$") {
			p.substitutions++
		}
	case p.skip(")"):
		p.endCommand()
		p.substitutions = max(0, p.substitutions-1)
	case p.skip("|"):
		p.current.piped = true
		p.endCommand()
	default:
		p.current.words = append(p.current.words, p.word())
	}
}

func (p *shellParser) endCommand() {
	p.current.captured = p.substitutions > 0
	if slices.Contains(p.current.words, "[[") {
		p.current.redirects = nil // There ">" compares.
	}
	if p.current.words != nil || p.current.redirects != nil {
		p.commands = append(p.commands, p.current)
	}
	p.current = command{}
}

func (p *shellParser) readHereDocuments() {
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
			p.commands[doc.command].input = p.rest[:length]
		}
		p.rest = p.rest[length+endLength:]
	}
	p.pending = nil
}

// word reads the next word, and takes off its quotes.
func (p *shellParser) word() string {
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
			end := leadingID(strings.TrimLeft(p.rest, `-'" `))
			word.WriteByte(char)
			p.rest = after(p.rest, "\n"+end+"\n")
		case char == '\'' && !inQuotes:
			var quoted string
			quoted, p.rest, _ = strings.Cut(p.rest, "'")
			word.WriteString(quoted)
		case char == '\\' && p.rest != "" && !inID(p.rest[0]):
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
		case isOneOf(first, launchers), strings.HasPrefix(first[len(leadingID(first)):], "="):
		case launched && strings.IndexAny(first, "-0123456789{") == 0:
		case len(words) > 2 && isOneOf(first, "uv poetry pipenv bundle pnpm") && isOneOf(words[1], "run exec") && first+words[1] != "pnpmrun",
			len(words) > 2 && strings.HasPrefix(baseName(first), "python") && words[1] == "-m":
			words = words[1:]
		default:
			words[0] = baseName(first)
			return words
		}
		launched = true
		words = words[1:]
	}
	return []string{":"}
}

// isOneOf reports whether a word is in a list that has spaces between its entries.
func isOneOf(word, list string) bool {
	for word != "" {
		before, rest, found := strings.Cut(list, word)
		if !found {
			return false
		}
		if (before == "" || before[len(before)-1] == ' ') && (rest == "" || rest[0] == ' ') {
			return !strings.Contains(word, " ")
		}
		list = after(rest, " ")
	}
	return false
}

// inDir joins a relative path to a directory, if there is one.
func inDir(dir, file string) string {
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

// operands lists a command's words that are not flags. valued are the flags that take the next word as their value.
func (c command) operands(valued ...string) (operands []string) {
	for i := 1; i < len(c.words); i++ {
		if slices.Contains(valued, c.words[i]) {
			i++
		} else if c.words[i] != "" && c.words[i][0] != '-' {
			operands = append(operands, c.words[i])
		}
	}
	return operands
}

func (c command) hasWord(list string) bool { return hasAnyOf(c.words[1:], list) }

// scriptedFiles lists the files that sed or perl works on.
func (c command) scriptedFiles() []string {
	const scriptFlags = "-e -f -pe -pie -ne"
	files := c.operands(strings.Fields(scriptFlags)...)
	if len(files) > 0 && !c.hasWord(scriptFlags) {
		return files[1:]
	}
	return files
}

func (c command) editsInPlace() bool {
	return isOneOf(c.words[0], "sed gsed perl") && slices.ContainsFunc(c.words[1:], func(word string) bool {
		flags, isFlag := strings.CutPrefix(word, "-")
		return isFlag && (strings.HasPrefix(flags, "-in-place") || strings.HasPrefix(strings.TrimLeft(flags, "0Eprnlw"), "i"))
	})
}

func (c command) appliesPatch() bool {
	return c.words[0] == "apply_patch" || c.words[0] == "applypatch"
}

// printed lists the files that a command prints as they are, and reports whether it is such a command.
func (c command) printed() (files []string, prints bool) {
	switch {
	case c.redirects != nil, c.captured:
		return nil, false
	case c.words[0] == "cat":
		return c.operands(), true
	case isOneOf(c.words[0], "head tail nl"):
		return c.operands("-n", "-c", "-b", "-w", "-s", "-v"), true
	case c.words[0] == "sed" && c.hasWord("-n") && !c.editsInPlace():
		return c.scriptedFiles(), true
	}
	return nil, false
}

// printedFiles lists the files that commands show, and reports whether that is all that they do.
func printedFiles(commands []command) (files []string, onlyPrints bool) {
	onlyPrints = true
	var inPipe []string
	for _, c := range commands {
		printed, prints := c.printed()
		if !prints {
			inPipe = nil
			onlyPrints = onlyPrints && c.redirects == nil && isOneOf(c.words[0], "echo printf pwd wc")
		}
		for _, file := range printed {
			if file := inDir(c.dir, file); isPlainPath(file) {
				inPipe = append(inPipe, file)
			}
		}
		if !c.piped {
			files = append(files, inPipe...)
			inPipe = nil
		}
	}
	return slices.Compact(files), onlyPrints
}

// targets lists the operands that a command writes or removes, and reports whether it is such a command.
func (c command) targets() (files []string, writes bool) {
	switch {
	case c.editsInPlace():
		return c.scriptedFiles(), true
	case isOneOf(c.words[0], "tee rm mv"):
		return c.operands(), true
	case c.words[0] == "cp":
		operands := c.operands()
		return operands[max(0, len(operands)-1):], true
	}
	return nil, false
}

// writtenFiles lists the files that a command plainly writes or removes.
func (c command) writtenFiles() (files []string) {
	targets, _ := c.targets()
	for _, file := range slices.Concat(c.redirects, targets) {
		if isPlainPath(file) && isPlainPath(inDir(c.dir, file)) && !strings.HasPrefix(file, "/dev/") && strings.Trim(baseName(file), ".") != "" {
			files = append(files, inDir(c.dir, file))
		}
	}
	return files
}

// effectOn tells what a command does to one of its writtenFiles.
func (c command) effectOn(file string) EditOp {
	var removed []string
	operands := c.operands()
	switch {
	case c.words[0] == "rm":
		removed = operands
	case c.words[0] == "mv" && operands != nil && !c.hasWord("-t --target-directory"):
		removed = operands[:len(operands)-1]
	}
	if slices.ContainsFunc(removed, func(operand string) bool { return inDir(c.dir, operand) == file }) {
		return EditRemove
	}
	return EditUnknown
}

// What commands do to the files that a person works on.
const (
	// harmlessPrograms only read, build or test.
	harmlessPrograms = "cat bat tac nl sed head tail less more cut sort uniq tr wc grep egrep fgrep rg ag ls tree stat file du diff cmp " +
		"jq xxd od echo printf test [ [[ pwd which realpath dirname basename md5sum sha256sum shasum mkdir chmod touch find fd for " +
		"go cargo make npm pnpm yarn tsc gcc g++ clang javac mvn gradle gradlew dotnet pytest unittest py_compile jest vitest mocha rspec " +
		"mypy pyright pylint flake8 ruff eslint golangci-lint shellcheck gh"
	formatters = "gofmt gofumpt goimports rustfmt black isort autopep8 yapf prettier clang-format shfmt"
	generators = "pre-commit patch protoc buf sqlc mockgen stringer tar unzip rsync"
	// rewritingWords are the subcommands, script names and flags by which a build tool rewrites files.
	rewritingWords = "fmt format fix lint:fix lint-fix generate gen codegen tidy get install add update upgrade checkout " +
		"--fix --write --update-snapshots --updateSnapshot -update -exec -execdir -delete"
	checkingWords  = "--check --diff --dry-run"
	rewritingGit   = "checkout switch restore reset stash apply am pull merge rebase revert cherry-pick clean mv rm bisect"
	harmlessGitUse = "list show -b -c --soft --staged --cached"
)

// onlyLooks reports whether a command does no more than list, search or print.
func (c command) onlyLooks() bool {
	const lookers = "cat nl head tail sed cut sort uniq tr wc grep egrep rg ls tree stat file du find fd echo printf pwd which true cd"
	if c.redirects != nil || c.editsInPlace() || c.hasWord("-exec -execdir -delete -o") {
		return false
	}
	if c.words[0] == "git" {
		operands := c.operands("-C", "-c")
		return operands != nil && isOneOf(operands[0], "status log diff show blame grep ls-files rev-parse")
	}
	return isOneOf(c.words[0], lookers)
}

// hidesStatus reports whether the exit code of a command that does some work is lost in a pipe.
func hidesStatus(commands []command) bool {
	return slices.ContainsFunc(commands, func(c command) bool { return c.piped && !c.onlyLooks() })
}

// fileTest tells whether something holds for a file. Nil stands for a test that no file passes.
type fileTest = func(file string) bool

func anyFile(string) bool { return true }

func anyFileIf(condition bool) fileTest {
	if condition {
		return anyFile
	}
	return nil
}

// either returns a test that a file passes if it passes one of the two.
func either(a, b fileTest) fileTest {
	if a == nil {
		return b
	}
	if b == nil {
		return a
	}
	return func(file string) bool { return a(file) || b(file) }
}

// namedIn returns a test for whether one of the texts holds a file's name.
func namedIn(texts ...string) fileTest {
	return func(file string) bool {
		name := baseName(file)
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, name) })
	}
}

// coveredBy returns a test for whether a file may be in one of the command's targets, taken as folders.
func (c command) coveredBy(targets []string) fileTest {
	var folders []string
	for _, target := range targets {
		folder := strings.Trim(path.Clean(target), "./")
		if !isPlainPath(inDir(c.dir, target)) || folder == "" {
			return anyFile
		}
		folders = append(folders, "/"+folder+"/")
	}
	return func(file string) bool {
		return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(file, folder[1:]) || strings.Contains(file, folder) })
	}
}

// mayChange returns a test for whether a command could change a file that writtenFiles does not list.
func (c command) mayChange() fileTest {
	test := c.programMayChange()
	for _, target := range c.redirects {
		if !isPlainPath(inDir(c.dir, target)) {
			test = either(test, namedIn(target))
		}
	}
	return test
}

func (c command) programMayChange() fileTest {
	program := c.words[0]
	targets, writes := c.targets()
	switch {
	case writes && len(targets) == 0 && program != "tee":
		return anyFile // The files come from another command.
	case writes && isOneOf(program, "cp mv"):
		// A copy into a directory replaces the file of its name.
		isNamed := namedIn(c.words...)
		isTarget := namedIn(targets...)
		return either(c.coveredBy(targets), func(file string) bool { return isNamed(file) && !isTarget(file) })
	case writes:
		return c.coveredBy(targets)
	case c.appliesPatch():
		holdsPatch := func(text string) bool { return strings.Contains(text, patchStart) }
		return anyFileIf(!holdsPatch(c.input) && !slices.ContainsFunc(c.words, holdsPatch))
	case program == "git":
		operands := c.operands("-C", "-c")
		rewrites := operands != nil && isOneOf(operands[0], rewritingGit)
		return anyFileIf(rewrites && (!c.hasWord(harmlessGitUse) || c.hasWord("--worktree") || len(operands) > 2))
	case isOneOf(program, "gofmt gofumpt goimports shfmt") && !c.hasWord("-w"), c.hasWord(checkingWords):
		return nil
	case isOneOf(program, formatters):
		// It leaves the file alone only if it is given other files of the same type and nothing else.
		operands := c.operands()
		ofOtherType := func(file string) bool {
			return operands == nil || slices.ContainsFunc(operands, func(target string) bool { return path.Ext(target) != path.Ext(file) })
		}
		return either(ofOtherType, either(c.coveredBy(operands), namedIn(operands...)))
	case isOneOf(program, generators):
		return anyFile
	case isOneOf(program, "grep egrep rg echo printf ls cat"):
		return nil
	case c.hasWord("get install add update upgrade tidy"):
		return isManifest
	case c.hasWord(rewritingWords):
		return anyFile
	case isOneOf(program, harmlessPrograms):
		return nil
	}
	return either(namedIn(c.input), namedIn(c.words[1:]...))
}

// isManifest reports whether a file is one that a package manager writes.
func isManifest(file string) bool {
	name := baseName(file)
	return strings.Contains(name, "lock") || isOneOf(name, "go.mod go.sum package.json Cargo.toml pyproject.toml Gemfile")
}

// PrintsFiles reports whether the output may hold a file or a diff, and so must stay exact. In doubt it says yes: unclean
// output costs tokens, but an inexact file breaks an edit.
func (c Call) PrintsFiles() bool {
	if c.does != Shell && !c.tool.terminal {
		return true
	}
	return printsFiles(c.Command()) || c.tool.scripts != nil && printsFiles(c.Arg("input"))
}

// isFilePrinter names the programs and functions whose output a model copies from.
func isFilePrinter(word string) bool {
	switch word {
	case "cat", "bat", "tac", "nl", "sed", "awk", "head", "tail", "less", "more", "cut", "xxd", "od", "hexdump",
		"jq", "yq", "grep", "egrep", "rg", "ag", "diff", "show", "blame", "format-patch", "cat-file",
		"Get-Content", "open", "read_text", "readFileSync":
		return true
	}
	return false
}

// printsFiles goes by words and not by commands, so that it also sees into inline programs. A printer straight after a
// pipe only filters another program's output.
func printsFiles(text string) bool {
	var piped, sawLog, escaped bool
	for text != "" {
		word := leadingID(text)
		switch {
		case word == "":
			if text[0] != ' ' {
				piped = text[0] == '|' && !piped
			}
		case isFilePrinter(word) && !piped, sawLog && (word == "-p" || word == "-u" || word == "--patch"):
			return true
		case escaped && isFilePrinter(word[1:]): // It follows the \n or \t of a program's string.
			return true
		default:
			piped = false
			sawLog = sawLog || word == "log"
		}
		escaped = text[0] == '\\'
		text = text[max(1, len(word)):]
	}
	return false
}
