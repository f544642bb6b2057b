package filter

import (
	"cmp"
	"strings"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/textutil"
)

// Shorten fits text into limit characters: its two ends, and between them a
// notice about all of it. It marks even a text that fits.
func Shorten(text string, limit int, about string) string {
	return shorten(text, "", limit, about)
}

// shorten is Shorten for a text that may come as its two ends. If it is whole, end is empty.
func shorten(start, end string, limit int, about string) string {
	mark := Notice(about)
	room := limit - codec.CountChars(mark) - len("\n\n")
	if end == "" {
		if !textutil.Longer(start, room) {
			return start + "\n" + mark
		}
		end = start
	}
	start = textutil.Prefix(start, room*3/5)
	end = textutil.Suffix(end, room*2/5)
	// Half a line misleads, but is better than losing much of the room.
	if at := strings.LastIndexByte(start, '\n'); at > len(start)/2 {
		start = start[:at]
	} else {
		start = wholeWords(start)
	}
	if at := strings.IndexByte(end, '\n'); at >= 0 && at < len(end)/2 {
		end = end[at+1:]
	} else if at := strings.IndexByte(end, ' '); at >= 0 && at < min(longestWord, len(end)/2) {
		end = end[at+1:]
	}
	return start + "\n" + mark + "\n" + end
}

// longestWord is how many bytes a cut may give up to fall between two words.
const longestWord = 24

// wholeWords takes the last word off the start of a text, since it may be half of one.
func wholeWords(start string) string {
	if at := strings.LastIndexAny(start, " \n"); at > max(len(start)-longestWord, len(start)/2) {
		return start[:at]
	}
	return start
}

// TidyAndShorten is Shorten for a tool's output.
func (f Filter) TidyAndShorten(output string, limit int, about string) string {
	output = f.apply(tidyWholeRules, output)
	// An end gets about half of the limit, so this is enough of it to tidy.
	reach := limit + limit/4
	start := f.apply(tidyStartRules, textutil.Prefix(output, maxLicenseChars+2*reach))
	if !textutil.Longer(output, maxLicenseChars+2*reach) && !textutil.Longer(start, 2*reach) {
		return shorten(f.apply(tidyLineRules, start), "", limit, about)
	}
	start = f.apply(tidyLineRules, textutil.Prefix(start, reach))
	return shorten(start, cmp.Or(f.apply(tidyLineRules, textutil.Suffix(output, reach)), " "), limit, about)
}

// Notice stands where some of a text is left out. About describes the whole text.
func Notice(about string) string { return "[shortened from " + about + "]" }

// Opening returns text, or its first limit characters and a notice.
func Opening(text string, limit int, about string) string {
	if !textutil.Longer(text, limit) {
		return text
	}
	return wholeWords(textutil.Prefix(text, limit)) + "\n" + Notice(about)
}
