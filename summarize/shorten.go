package summarize

import (
	"cmp"
	"strings"

	"cliffproxy/codec"
)

// shorten fits text into limit characters: its two ends, and between them a
// notice with the reference to all of it. It marks even a text that fits. The
// text is start, unless it comes as two ends already.
func shorten(start, end string, limit int, ref reference) string {
	mark := "[shortened; " + ref.offer() + "]"
	room := limit - codec.CountChars(mark) - len("\n\n")
	if end == "" {
		if !longer(start, room) {
			return start + "\n" + mark
		}
		end = start
	}
	start, end = prefix(start, room*3/5), suffix(end, room*2/5)
	// Half a line misleads, but is better than losing much of the room.
	if at := strings.LastIndexByte(start, '\n'); at > len(start)/2 {
		start = start[:at]
	}
	if at := strings.IndexByte(end, '\n'); at >= 0 && at < len(end)/2 {
		end = end[at+1:]
	}
	return start + "\n" + mark + "\n" + end
}

// tidyAndShorten is shorten for a tool's output.
func (f *fold) tidyAndShorten(output string, limit int, ref reference, removed *Removed) string {
	output = f.applyRules(tidyWholeRules, output, removed)
	// An end gets about half of the limit, so this is enough of it to tidy.
	reach := limit + limit/4
	start := f.applyRules(tidyStartRules, prefix(output, maxLicenseChars+2*reach), removed)
	if !longer(output, maxLicenseChars+2*reach) && !longer(start, 2*reach) {
		return shorten(f.applyRules(tidyLineRules, start, removed), "", limit, ref)
	}
	start = f.applyRules(tidyLineRules, prefix(start, reach), removed)
	return shorten(start, cmp.Or(f.applyRules(tidyLineRules, suffix(output, reach), removed), " "), limit, ref)
}

// shortenCommandOutput is tidyAndShorten for what a program logged. Its progress
// lines go, and the error lines that would be lost get up to a third of the room.
func (f *fold) shortenCommandOutput(output string, limit int, ref reference, removed *Removed) string {
	output = f.applyRules([]textRule{{RuleProgress, dropProgress}}, output, removed)
	lost := ""
	if longer(output, limit) && !f.settings.Skip.Has(RuleLongOutput) {
		// This much of each end stays in any case.
		middle := output[len(prefix(output, limit/5)) : len(output)-len(suffix(output, limit/10))]
		lost = errorLines(middle, limit/3)
	}
	room := 0
	if lost != "" {
		room = len(errorsHeading) + len(lost)
	}
	short := f.tidyAndShorten(output, limit-room, ref, removed)
	lost = mapLines(lost, func(line string) string {
		if strings.Contains(short, strings.TrimSpace(line)) {
			return ""
		}
		return line
	})
	if lost == "" {
		return short
	}
	return short + errorsHeading + lost
}

const errorsHeading = "\n[among the lines left out:]\n"

// errorLines returns the first whole lines of text that look like errors, within limit bytes.
func errorLines(text string, limit int) string {
	_, text, _ = strings.Cut(text, "\n")
	found := ""
	for line := range strings.Lines(text) {
		if len(found)+len(line) <= limit && strings.HasSuffix(line, "\n") && isErrorLine(strings.ToLower(line)) {
			found += line
		}
	}
	return found
}
