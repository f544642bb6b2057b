package fold

import (
	"regexp"

	"cliffproxy/summarize/internal/settings"
)

// blankPattern matches what clients put in the place of an old result, such as
// "[Old tool result content cleared]", "<MASKED>" or "Old environment output: (9 lines omitted)".
var blankPattern = regexp.MustCompile(`(?i)^(?:[\[<(]|old )[^\n]*\b(?:cleared|omitted|masked|pruned|elided|removed|blanked)\b[^\n]*$`)

// noteBlank records that the client has blanked a result of this turn.
func (f *fold) noteBlank(output string) {
	const longestBlank = 120
	if len(output) <= longestBlank && blankPattern.MatchString(output) {
		f.blankedTurn = f.turn
	}
}

// isBlanked reports whether this boundary lies in the part of the history that the
// client has blanked. Such a client blanks one more turn in each request, so a cut
// among its last, whole results would move every time. One made here stays put.
func (f *fold) isBlanked() bool {
	return f.turn > 0 && f.blankedTurn == f.turn && f.settings.Trim != settings.TrimNever
}
