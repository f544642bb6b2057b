package summarize

import (
	"math"
	"slices"

	"cliffproxy/codec"
)

// candidate is a block that a trim could make smaller.
type candidate struct {
	at place
	// source is the result whose text it shows: itself, or the read that it is a stub for.
	source place
	call   place
	// key is equal for results of the same call; see call.key.
	key  uint64
	turn int
	// tokens and chars are its size as it goes out, less what must stay.
	tokens, chars int
	// lasting is the bytes of the instructions in it, which must stay.
	lasting int
	// trimmedBy is one more than the index in trimRules of the last rule applied.
	trimmedBy  uint8
	thinking   bool
	hasMedia   bool
	recalled   bool
	cleaned    bool
	superseded bool
}

// condition is what makes a result due for a rule.
type condition struct {
	age        int
	superseded bool
}

// trimRule shortens old results. The later in trimRules, the less it leaves.
type trimRule struct {
	rule Rule
	// limit returns the characters that the rule leaves of a result.
	limit func(*Settings, condition) (chars int, applies bool)
	// rewrite returns the text to show.
	rewrite    func(f *fold, c *candidate, output string, limit int, ref reference, removed *Removed) string
	dropsMedia bool
}

var trimRules = []trimRule{
	{RuleCap, capLimit, shortened, false},
	{RuleStale, staleLimit, shortened, true},
	{RuleSuperseded, supersededLimit, supersededNotice, true},
}

func capLimit(s *Settings, c condition) (int, bool) {
	return s.CapChars, c.age > s.CapAge && s.CapChars > 0
}

func staleLimit(s *Settings, c condition) (int, bool) {
	return s.StaleChars, c.age > s.StaleAge && s.StaleChars > 0
}

// supersededChars bounds the length of supersededNotice.
const supersededChars = 220

func supersededLimit(_ *Settings, c condition) (int, bool) {
	return supersededChars, c.superseded
}

func shortened(f *fold, c *candidate, output string, limit int, ref reference, removed *Removed) string {
	if f.cleans(f.callAt(c.call)) {
		return f.shortenCommandOutput(output, limit, ref, removed)
	}
	return f.tidyAndShorten(output, limit, ref, removed)
}

func supersededNotice(f *fold, c *candidate, _ string, _ int, ref reference, _ *Removed) string {
	call := f.callAt(c.call)
	return "[deduplicated — superseded by later " + label(call.Name) + " of " + clip(oneLine(call.subject()), 100) + "] [" + ref.offer() + "]"
}

// takeResult cleans or restores a result at first sight, and makes it a candidate.
func (f *fold) takeResult(e *entry, at place) {
	b := f.history.block(at)
	call := f.callFor(at)
	if call.at.message >= 0 && (e.call < 0 || call.at.message < e.call) {
		e.call = call.at.message
	}
	if f.orphaned(e) {
		f.adopt(e.index)
		return
	}
	if !b.Editable {
		return
	}

	output, reminders := cutReminders(b.Text)
	c := candidate{at: at, source: at, call: call.at, key: call.key(), turn: f.turn, hasMedia: len(b.Media) > 0}
	for reminder := range lasting(reminders) {
		c.lasting += len(reminder)
	}
	if call.kind == readTool && isStub(output) {
		f.takeStub(c)
		return
	}
	if hasContent(call, b, output) {
		f.supersede(&c)
	}
	shown := output
	if f.cleans(call) {
		shown = f.clean(output, b.Text, &f.removed)
		c.cleaned = shown != output
	}
	if call.kind == shellTool && !b.Continued {
		recalled := f.recall(call, at)
		shown, c.recalled = shown+recalled, recalled != ""
	}
	if shown != output {
		f.edit(at, codec.SetText, shown+reminders)
	}
	if holdsState := e.keep != codec.KeepNothing && b.Unread > 0; !holdsState && !f.keepsWhole(call) && !isRefusal(b) {
		f.addCandidate(c, shown)
	}
}

func (f *fold) addCandidate(c candidate, shown string) {
	b := f.history.block(c.at)
	if c.chars = b.Chars; shown != b.Text {
		c.chars = codec.CountChars(shown)
	}
	c.tokens = f.scale.span(len(shown)) + f.scale.media(b.Media)
	if f.settings.Trim != TrimNever && f.canShrink(&c) {
		i, _ := slices.BinarySearchFunc(f.shrinkable, c.at.message+1, func(c candidate, message int) int { return c.at.message - message })
		if i < len(f.shrinkable) {
			f.unshare()
		}
		f.shrinkable = slices.Insert(f.shrinkable, i, c)
	}
}

// canShrink reports whether some rule could yet take anything from a result.
func (f *fold) canShrink(c *candidate) bool {
	_, _, applies := f.ruleFor(c, condition{math.MaxInt, c.superseded || c.key != 0 && c.trimmedBy == 0})
	return applies
}

// supersede marks the earlier results of the same call as newer's.
func (f *fold) supersede(newer *candidate) {
	if newer.key == 0 {
		return
	}
	for i := range f.shrinkable {
		if c := &f.shrinkable[i]; c.key == newer.key && c.call != newer.call && c.at.message <= newer.at.message && !c.superseded {
			f.unshare()
			f.shrinkable[i].superseded = true
		}
	}
	f.stubs = slices.DeleteFunc(f.stubs, func(c candidate) bool { return c.key == newer.key })
}

// ruleFor finds the rule that leaves least of a result, and its limit.
func (f *fold) ruleFor(c *candidate, now condition) (index, limit int, applies bool) {
	for i := len(trimRules) - 1; i >= int(c.trimmedBy); i-- {
		r := &trimRules[i]
		limit, applies := r.limit(&f.settings, now)
		if applies && (c.chars > limit || c.hasMedia && r.dropsMedia) && !f.settings.Skip.Has(r.rule) {
			return i, limit, true
		}
	}
	return 0, 0, false
}

// trim applies every rule that is due.
func (f *fold) trim() {
	f.trimDue()
	f.afterCut()
	if len(f.restored) > 0 {
		f.trimDue() // a stub that has just been filled may be as old as its original
	}
	f.trims++
}

func (f *fold) trimDue() {
	f.unshare()
	kept := f.shrinkable[:0]
	for i := range f.shrinkable {
		c := &f.shrinkable[i]
		switch age := f.turn - c.turn; {
		case age < f.settings.KeepRecent:
		case c.thinking && f.thinkingExpired(c):
			f.removed[RuleThinking] += f.edit(c.at, codec.Drop, "")
			continue
		case !c.thinking:
			if rule, limit, applies := f.ruleFor(c, condition{age, c.superseded}); applies {
				if f.shrink(c, rule, limit); !f.canShrink(c) {
					continue
				}
			}
		}
		kept = append(kept, *c)
	}
	f.shrinkable = kept
}

// afterCut does what every cut entails.
func (f *fold) afterCut() {
	f.rent = 0
	f.restoreStubs()
	if f.model.Bound {
		f.dropAllThinking()
	}
}
