package fold

import (
	"math"
	"path"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/filter"
	"cliffproxy/summarize/internal/recall"
	"cliffproxy/summarize/internal/settings"
)

// candidate is a block that a trim could make smaller.
type candidate struct {
	at codec.BlockRef
	// source is the result whose text it shows: itself, or the read that it is a stub for.
	source codec.BlockRef
	call   codec.BlockRef
	// key is equal for the results of calls that ask for the same thing.
	key  uint64
	turn int
	// tokens and chars are its size as it goes out, less what must stay.
	tokens, chars int
	// files names the files that it shows, and usedTurn is the last turn that read or edited one of them.
	files    []string
	usedTurn int
	// numberChars is how much of it is line numbers.
	numberChars int
	// dueTokens is what a trim would take from it now, and rent what keeping those has cost.
	dueTokens, rent int
	// rulesApplied counts the trimRules that can take nothing more from it.
	rulesApplied uint8

	isThinking, hasMedia, hasRecalled, cleaned, superseded bool
	// isMaterial is set on what the agent works from, as opposed to what tells it how a step went.
	isMaterial bool
}

// takeResult cleans or restores a result at first sight, and makes it a candidate.
func (f *fold) takeResult(at codec.BlockRef) {
	b := f.block(at)
	call, callAt := f.callFor(at)
	f.hasResult = true
	f.hasCalled = true
	f.hasRunShell = f.hasRunShell || call.Kind == agents.Shell
	if isQuoted := f.liveMessage(at.Message).editOf(at.Block) != nil; isQuoted || !b.Editable {
		return
	}

	result := call.Result(b)
	c := candidate{at: at, source: at, call: callAt, key: supersedeKey(call, &result), turn: f.turn, hasMedia: len(b.Media) > 0}
	f.noteUse(&c, call, &result)
	if result.Blanked {
		f.blankedTurn = f.turn
	}
	if result.Unchanged {
		f.takeStub(c, call)
		return
	}
	if result.HasContent {
		f.supersede(&c)
	}
	shown := result.Output
	if f.isLog(call) {
		shown = filter.New(f.settings, &f.removed).Clean(shown)
		c.cleaned = shown != result.Output
		shown = f.capLines(at, shown, result.Output)
	}
	if call.Kind == agents.Shell && !b.Continued {
		recalled, references := f.recall(call, at.Message)
		shown += recalled
		c.hasRecalled = references > 0
		f.last.recalls += references
	}
	if shown != result.Output {
		f.edit(at, codec.SetText, shown+result.Tail)
	}
	holdsState := f.history.Message(at.Message).Carry != codec.CarryNothing && b.UnreadBytes > 0
	if !holdsState && !f.keepsWhole(call) && !slices.ContainsFunc(result.Parts, agents.Part.IsPrompt) {
		f.addCandidate(c, shown)
	}
}

// capLines applies the user's cap on the lines of new output, if there is one.
func (f *fold) capLines(at codec.BlockRef, output, original string) string {
	if f.settings.CleanMaxLines == 0 {
		return output
	}
	capped := filter.New(f.settings, &f.removed).CapLines(output, recall.Pointer(original, f.offersRecall()))
	if capped == output {
		return output
	}
	return capped + f.explainRecall(at)
}

// keepsWhole reports whether a call's results are never cleaned or trimmed.
func (f *fold) keepsWhole(call agents.Call) bool {
	if call.Kind == agents.Question || call.Kind == agents.Skill || call.Kind == agents.Plan {
		return true
	}
	return slices.ContainsFunc(f.settings.KeepTools, func(pattern string) bool {
		matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(call.Name))
		return matched
	})
}

// isLog reports whether a call's output is a program's messages, which the model does not copy from.
func (f *fold) isLog(call agents.Call) bool {
	runsCommand := call.Kind == agents.Shell || call.Kind == agents.JobOutput
	return runsCommand && !call.PrintsFiles() && !f.keepsWhole(call)
}

// supersedeKey is equal for results of which the later can stand in for the earlier. A
// command may print another file in another directory, so there the output must be equal too.
func supersedeKey(call agents.Call, result *agents.Result) uint64 {
	key := call.Key()
	if key != 0 && call.Kind == agents.Shell && call.PrintsFiles() {
		return xxh3.HashStringSeed(result.Output, key) | 1
	}
	return key
}

func (f *fold) addCandidate(c candidate, shown string) {
	c.chars = codec.CountChars(shown)
	c.tokens = f.scale.Text(len(shown)) + f.scale.Media(f.block(c.at).Media)
	if f.settings.Trim == settings.TrimNever || !f.canShrink(&c) {
		return
	}
	i, _ := slices.BinarySearchFunc(f.candidates, c.at.Message+1, func(c candidate, message int) int { return c.at.Message - message })
	f.candidates = slices.Insert(f.candidates, i, c)
}

// canShrink reports whether some rule could yet take anything from a result.
func (f *fold) canShrink(c *candidate) bool {
	mayBeSuperseded := c.superseded || c.key != 0 && c.rulesApplied <= 1
	_, found := f.dueRule(c, condition{age: math.MaxInt, superseded: mayBeSuperseded})
	return found
}

// supersede marks the earlier results of the same call as newer's.
func (f *fold) supersede(newer *candidate) {
	if newer.key == 0 {
		return
	}
	for i := range f.candidates {
		c := &f.candidates[i]
		if c.key == newer.key && c.call != newer.call && c.at.Message <= newer.at.Message {
			c.superseded = true
		}
	}
	f.stubs = slices.DeleteFunc(f.stubs, func(c candidate) bool { return c.key == newer.key })
}

// forget drops blocks from the lists of what a cut may change.
func (f *fold) forget(gone func(candidate) bool) {
	f.candidates = slices.DeleteFunc(f.candidates, gone)
	f.stubs = slices.DeleteFunc(f.stubs, gone)
	f.filledStubs = slices.DeleteFunc(f.filledStubs, gone)
}
