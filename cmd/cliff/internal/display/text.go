// Package display formats names and figures for a terminal, the same way in
// every command.
package display

import (
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
)

// Inert makes text that someone else chose safe to print on one line. Escapes,
// line breaks, direction marks and bytes that are not UTF-8 become U+FFFD.
func Inert(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

// InertLines is Inert for a longer text, which keeps its line breaks and tabs.
func InertLines(text string) string {
	return strings.Map(func(r rune) rune {
		isControl := unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
		if isControl && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// Width is how many columns text takes.
func Width(text string) int { return uniseg.StringWidth(text) }

// Clip makes text inert and at most width columns wide.
func Clip(text string, width int) string {
	text = Inert(text)
	if Width(text) <= width {
		return text
	}
	if width < 1 {
		return ""
	}
	end, used := 0, 1
	for clusters := uniseg.NewGraphemes(text); clusters.Next() && used+clusters.Width() <= width; {
		_, end = clusters.Positions()
		used += clusters.Width()
	}
	return text[:end] + "…"
}

// Fit makes text inert and exactly width columns wide.
func Fit(text string, width int) string {
	text = Clip(text, width)
	return text + spaces(width-Width(text))
}

// FitRight is Fit for a figure, which keeps to the right.
func FitRight(text string, width int) string {
	text = Clip(text, width)
	return spaces(width-Width(text)) + text
}

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }
