package shell

import (
	"path"
	"slices"
	"strings"

	"cliffproxy/summarize/internal/textutil"
)

// operands lists a command's words that are not flags. valued are the flags that take the next word as their value.
func (c Command) operands(valued ...string) (operands []string) {
	for i := 1; i < len(c.Words); i++ {
		if slices.Contains(valued, c.Words[i]) {
			i++
		} else if c.Words[i] != "" && c.Words[i][0] != '-' {
			operands = append(operands, c.Words[i])
		}
	}
	return operands
}

func (c Command) hasWord(list string) bool { return textutil.HasAnyOf(c.Words[1:], list) }

// scriptedFiles lists the files that sed or perl works on.
func (c Command) scriptedFiles() []string {
	const scriptFlags = "-e -f -pe -pie -ne"
	files := c.operands(strings.Fields(scriptFlags)...)
	if len(files) > 0 && !c.hasWord(scriptFlags) {
		return files[1:]
	}
	return files
}

func (c Command) editsInPlace() bool {
	return textutil.IsOneOf(c.Words[0], "sed gsed perl") && slices.ContainsFunc(c.Words[1:], func(word string) bool {
		flags, isFlag := strings.CutPrefix(word, "-")
		return isFlag && (strings.HasPrefix(flags, "-in-place") || strings.HasPrefix(strings.TrimLeft(flags, "0Eprnlw"), "i"))
	})
}

// PatchStart opens a patch for apply_patch.
const PatchStart = "*** Begin Patch"

// AppliesPatch reports whether the command is apply_patch.
func (c Command) AppliesPatch() bool {
	return c.Words[0] == "apply_patch" || c.Words[0] == "applypatch"
}

// printed lists the files that a command prints as they are, and reports whether it is such a command.
func (c Command) printed() (files []string, prints bool) {
	switch {
	case c.redirects != nil, c.captured:
		return nil, false
	case c.Words[0] == "cat":
		return c.operands(), true
	case textutil.IsOneOf(c.Words[0], "head tail nl"):
		return c.operands("-n", "-c", "-b", "-w", "-s", "-v"), true
	case c.Words[0] == "sed" && c.hasWord("-n") && !c.editsInPlace():
		return c.scriptedFiles(), true
	}
	return nil, false
}

// PrintedFiles lists the files that commands show, and reports whether that is all that they do.
func PrintedFiles(commands []Command) (files []string, onlyPrints bool) {
	onlyPrints = true
	var inPipe []string
	for _, c := range commands {
		printed, prints := c.printed()
		if !prints {
			inPipe = nil
			onlyPrints = onlyPrints && c.redirects == nil && textutil.IsOneOf(c.Words[0], "echo printf pwd wc")
		}
		for _, file := range printed {
			if file := InDir(c.Dir, file); isPlainPath(file) {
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
func (c Command) targets() (files []string, writes bool) {
	switch {
	case c.editsInPlace():
		return c.scriptedFiles(), true
	case textutil.IsOneOf(c.Words[0], "tee rm mv"):
		return c.operands(), true
	case c.Words[0] == "cp":
		operands := c.operands()
		return operands[max(0, len(operands)-1):], true
	}
	return nil, false
}

// WrittenFiles lists the files that a command plainly writes or removes.
func (c Command) WrittenFiles() (files []string) {
	targets, _ := c.targets()
	for _, file := range slices.Concat(c.redirects, targets) {
		if isPlainPath(file) && isPlainPath(InDir(c.Dir, file)) && !strings.HasPrefix(file, "/dev/") && strings.Trim(textutil.BaseName(file), ".") != "" {
			files = append(files, InDir(c.Dir, file))
		}
	}
	return files
}

// Removes reports whether a command removes one of its WrittenFiles.
func (c Command) Removes(file string) bool {
	var removed []string
	operands := c.operands()
	switch {
	case c.Words[0] == "rm":
		removed = operands
	case c.Words[0] == "mv" && operands != nil && !c.hasWord("-t --target-directory"):
		removed = operands[:len(operands)-1]
	}
	return slices.ContainsFunc(removed, func(operand string) bool { return InDir(c.Dir, operand) == file })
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

// OnlyLooks reports whether there are commands, and they do no more than list, search or print.
func OnlyLooks(commands []Command) bool {
	return commands != nil && !slices.ContainsFunc(commands, func(c Command) bool { return !c.onlyLooks() })
}

func (c Command) onlyLooks() bool {
	const lookers = "cat nl head tail sed cut sort uniq tr wc grep egrep rg ls tree stat file du find fd echo printf pwd which true cd"
	if c.redirects != nil || c.editsInPlace() || c.hasWord("-exec -execdir -delete -o") {
		return false
	}
	if c.Words[0] == "git" {
		operands := c.operands("-C", "-c")
		return operands != nil && textutil.IsOneOf(operands[0], "status log diff show blame grep ls-files rev-parse")
	}
	return textutil.IsOneOf(c.Words[0], lookers)
}

// HidesStatus reports whether the exit code of a command that does some work is lost in a pipe.
func HidesStatus(commands []Command) bool {
	return slices.ContainsFunc(commands, func(c Command) bool { return c.piped && !c.onlyLooks() })
}

// coveredBy returns a test for whether a file may be in one of the command's targets, taken as folders.
func (c Command) coveredBy(targets []string) FileTest {
	var folders []string
	for _, target := range targets {
		folder := strings.Trim(path.Clean(target), "./")
		if !isPlainPath(InDir(c.Dir, target)) || folder == "" {
			return AnyFile
		}
		folders = append(folders, "/"+folder+"/")
	}
	return func(file string) bool {
		return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(file, folder[1:]) || strings.Contains(file, folder) })
	}
}

// MayChange returns a test for whether commands could change a file that WrittenFiles does not list.
func MayChange(commands []Command) FileTest {
	var tests []FileTest
	for _, c := range commands {
		if c.onlyLooks() {
			continue
		}
		tests = append(tests, c.programMayChange())
		for _, target := range c.redirects {
			if !isPlainPath(InDir(c.Dir, target)) {
				tests = append(tests, NamedIn(target))
			}
		}
	}
	return anyOf(tests...)
}

func (c Command) programMayChange() FileTest {
	program := c.Words[0]
	targets, writes := c.targets()
	switch {
	case writes && len(targets) == 0 && program != "tee":
		return AnyFile // The files come from another command.
	case writes && textutil.IsOneOf(program, "cp mv"):
		// A copy into a directory replaces the file of its name.
		isNamed := NamedIn(c.Words...)
		isTarget := NamedIn(targets...)
		return anyOf(c.coveredBy(targets), func(file string) bool { return isNamed(file) && !isTarget(file) })
	case writes:
		return c.coveredBy(targets)
	case c.AppliesPatch():
		holdsPatch := func(text string) bool { return strings.Contains(text, PatchStart) }
		return AnyFileIf(!holdsPatch(c.Input) && !slices.ContainsFunc(c.Words, holdsPatch))
	case program == "git":
		operands := c.operands("-C", "-c")
		rewrites := operands != nil && textutil.IsOneOf(operands[0], rewritingGit)
		return AnyFileIf(rewrites && (!c.hasWord(harmlessGitUse) || c.hasWord("--worktree") || len(operands) > 2))
	case textutil.IsOneOf(program, "gofmt gofumpt goimports shfmt") && !c.hasWord("-w"), c.hasWord(checkingWords):
		return nil
	case textutil.IsOneOf(program, formatters):
		// It leaves the file alone only if it is given other files of the same type and nothing else.
		operands := c.operands()
		ofOtherType := func(file string) bool {
			return operands == nil || slices.ContainsFunc(operands, func(target string) bool { return path.Ext(target) != path.Ext(file) })
		}
		return anyOf(ofOtherType, c.coveredBy(operands), NamedIn(operands...))
	case textutil.IsOneOf(program, generators):
		return AnyFile
	case textutil.IsOneOf(program, "grep egrep rg echo printf ls cat"):
		return nil
	case c.hasWord("get install add update upgrade tidy"):
		return isManifest
	case c.hasWord(rewritingWords):
		return AnyFile
	case textutil.IsOneOf(program, harmlessPrograms):
		return nil
	}
	return anyOf(NamedIn(c.Input), NamedIn(c.Words[1:]...))
}

// isManifest reports whether a file is one that a package manager writes.
func isManifest(file string) bool {
	name := textutil.BaseName(file)
	return strings.Contains(name, "lock") || textutil.IsOneOf(name, "go.mod go.sum package.json Cargo.toml pyproject.toml Gemfile")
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

// PrintsFiles goes by words and not by commands, so that it also sees into inline programs. A printer straight after a
// pipe only filters another program's output.
func PrintsFiles(text string) bool {
	var piped, sawLog, escaped bool
	for text != "" {
		word := textutil.LeadingID(text)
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
