package models

import (
	"strings"

	"cliffproxy/summarize/internal/textutil"
)

// Match reports whether a model's name fits a pattern, in which * stands
// for any text and a final $ for any ending that is no further version
// number. It ignores case and takes a dot for a dash.
func Match(pattern, name string) bool {
	// After a mismatch, the last * takes one more byte and matching resumes.
	var afterStar, resume string
	starred := false
	for {
		switch {
		case pattern == "" && name == "", pattern == "$" && !continuesVersion(name):
			return true
		case strings.HasPrefix(pattern, "*"):
			pattern = pattern[1:]
			afterStar, resume, starred = pattern, name, true
		case pattern != "" && name != "" && foldModelByte(pattern[0]) == foldModelByte(name[0]):
			pattern, name = pattern[1:], name[1:]
		case starred && resume != "":
			resume = resume[1:]
			pattern, name = afterStar, resume
		default:
			return false
		}
	}
}

func foldModelByte(c byte) byte {
	if c == '.' {
		return '-'
	}
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

// continuesVersion tells "-6" from a date, "-0" or a word.
func continuesVersion(ending string) bool {
	if ending == "" || foldModelByte(ending[0]) != '-' {
		return textutil.LeadingDigits(ending) != ""
	}
	digits := textutil.LeadingDigits(ending[1:])
	return digits != "" && digits != "0" && len(digits) < len("2025")
}
