package filter

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"cliffproxy/summarize/internal/settings"
	"cliffproxy/summarize/internal/textutil"
)

// Tidying makes room in a result that is about to be shortened anyway. Most
// rules need see only the ends that may stay.
var (
	tidyWholeRules = []textRule{{settings.RuleJSONSpace, compactJSON}}
	tidyStartRules = []textRule{{settings.RuleLicense, foldLicense}}
	tidyLineRules  = []textRule{
		{settings.RuleTimestamps, dropTimestamps},
		{settings.RuleTrailingSpace, dropTrailingSpace},
		{settings.RuleBlankLines, collapseBlankLines},
	}
)

// maxLicenseChars is room for the longest of the usual licence headers.
const maxLicenseChars = 2000

var (
	commentStarts = []string{"//", "#", "/*", "*", "--", ";", "<!--"}
	licenseWords  = []string{"copyright", "license", "licence"}
)

// foldLicense replaces a file's opening comment, if that is a licence.
func foldLicense(text string) string {
	start := 0
	if line, _, _ := strings.Cut(text, "\n"); strings.HasPrefix(withoutLineNumber(line), "#!") || strings.HasPrefix(line, "Here's the result of") {
		start = min(len(line)+1, len(text))
	}
	end, lines, inBlock := start, 0, false
	for line := range strings.Lines(text[start:]) {
		content := withoutLineNumber(line)
		if !inBlock && !textutil.HasAnyPrefix(content, commentStarts...) {
			break
		}
		inBlock = (inBlock || strings.HasPrefix(content, "/*")) && !strings.Contains(content, "*/")
		end, lines = end+len(line), lines+1
	}
	if lines < 3 || inBlock {
		return text
	}
	comment := strings.ToLower(text[start:end])
	for _, word := range licenseWords {
		if strings.Contains(comment, word) {
			return text[:start] + "[license header - " + strconv.Itoa(lines) + " lines]\n" + text[end:]
		}
	}
	return text
}

// withoutLineNumber trims a line, and the number that a read tool put before it.
func withoutLineNumber(line string) string {
	_, rest := cutLineNumber(line)
	return strings.TrimSpace(rest)
}

func compactJSON(text string) string {
	trimmed := strings.TrimSpace(text)
	if !strings.HasPrefix(trimmed, "{") && !strings.HasPrefix(trimmed, "[") || !strings.Contains(trimmed, "\n") {
		return text
	}
	var compact bytes.Buffer
	if last := trimmed[len(trimmed)-1]; last != '}' && last != ']' || json.Compact(&compact, []byte(trimmed)) != nil {
		return text
	}
	return compact.String()
}

// bulkTimestamps is how many lines must start with one before they are noise.
const bulkTimestamps = 5

func dropTimestamps(text string) string {
	if strings.Count(text, ":") < 2*bulkTimestamps {
		return text
	}
	stamped := 0
	stripped := textutil.MapLines(text, func(line string) string {
		n := timestampLength(line)
		if n > 0 {
			stamped++
		}
		return line[n:]
	})
	if stamped < bulkTimestamps {
		return text
	}
	return stripped
}

// timestampLength measures a line's leading time, with its date, fraction,
// zone and brackets, and the space after it.
func timestampLength(line string) int {
	rest := strings.TrimPrefix(line, "[")
	if shaped(rest, "0000-00-00") || shaped(rest, "0000/00/00") {
		rest = rest[min(len("0000-00-00T"), len(rest)):]
	}
	if !shaped(rest, "00:00:00") {
		return 0
	}
	rest = strings.TrimPrefix(strings.TrimLeft(rest, "0123456789:.,+-Z"), "]")
	if !strings.HasPrefix(rest, " ") && !strings.HasPrefix(rest, "\t") {
		return 0
	}
	return len(line) - len(rest) + 1
}

// shaped reports whether s starts like shape, in which 0 stands for any digit.
func shaped(s, shape string) bool {
	if len(s) < len(shape) {
		return false
	}
	for i := range len(shape) {
		if s[i] != shape[i] && (shape[i] != '0' || !textutil.IsDigit(s[i])) {
			return false
		}
	}
	return true
}

func dropTrailingSpace(text string) string {
	return textutil.MapLines(text, func(line string) string {
		content, ending := textutil.SplitEnding(line)
		if last := len(content) - 1; last < 0 || content[last] != ' ' && content[last] != '\t' {
			return line
		}
		return strings.TrimRight(content, " \t") + ending
	})
}

func collapseBlankLines(text string) string {
	for _, ending := range [...]string{"\n", "\r\n"} {
		if run := strings.Repeat(ending, 4); strings.Contains(text, run) {
			pieces := strings.Split(text, run)
			kept := pieces[:1]
			for i, piece := range pieces[1:] {
				if piece = strings.TrimLeft(piece, ending); piece != "" || i+2 == len(pieces) {
					kept = append(kept, piece)
				}
			}
			text = strings.Join(kept, ending+ending)
		}
	}
	return text
}
