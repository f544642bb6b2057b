package summarize

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"cliffproxy/codec"
)

// recapRange names the messages that one recap covers. The recap itself is
// not kept: it can be written again from any later request.
type recapRange struct {
	from, to int
	ref      reference
	previous *recapRange
}

const (
	// briefChars caps assistant text in a recap that would not fit otherwise.
	briefChars = 300
	// anchorChars is how much of what Standing holds is repeated to show when it came.
	anchorChars = 100
)

// recapText is a recap, and where its entries are.
type recapText struct {
	text    []byte
	entries []recapEntry
}

type recapEntry struct {
	start int
	// words is set where the entry is the model's own text or thinking.
	words *codec.Block
}

func (r *recapText) entry(pieces ...string) {
	r.entries = append(r.entries, recapEntry{start: len(r.text)})
	r.text = append(appendAll(r.text, pieces...), '\n')
}

// quote puts text under the last entry, fenced.
func (r *recapText) quote(text string) {
	r.text = append(appendFenced(r.text[:len(r.text)-1], text), '\n')
}

// fitRecap appends the recap in at most about maxBytes: whole, else with the
// model's words capped, else without its oldest entries.
func (f *fold) fitRecap(out []byte, recap *recapText, ref reference, maxBytes int) []byte {
	const heading = "\n## Recap of the turns since the last summary, oldest first\n"
	out, maxBytes = append(out, heading...), maxBytes-len(heading)
	if len(recap.text) <= maxBytes {
		return append(out, recap.text...)
	}

	notice := "[shortened; the whole recap: " + ref.String() + "]\n"
	textChars := min(cmp.Or(f.settings.ThoughtMaxChars, briefChars), briefChars)
	brief := make([][]byte, 0, len(recap.entries))
	room, end := maxBytes-len(notice), len(recap.text)
	for _, e := range slices.Backward(recap.entries) {
		entry := recap.text[e.start:end]
		switch end = e.start; {
		case e.words == nil:
		case e.words.Kind == codec.Thinking:
			continue
		case longer(e.words.Text, textChars):
			entry = appendWords(nil, e.words, textChars)
		}
		if room -= len(entry); room < 0 {
			break
		}
		brief = append(brief, entry)
	}
	out = append(out, notice...)
	for _, entry := range slices.Backward(brief) {
		out = append(out, entry...)
	}
	return out
}

// writeRecap returns a recap, which lasts until it is next called.
func (f *fold) writeRecap(r *recapRange, past []pastBlock) *recapText {
	out := &f.recap
	const usualEntryBytes = 200
	out.text, out.entries = f.buffer(out.text, len(past)*usualEntryBytes), slices.Grow(codec.Emptied(out.entries), len(past))
	if r.previous != nil {
		out.entry("[the recap before this one: ", r.previous.ref.String(), "]")
	}
	for _, b := range past {
		switch {
		case b.Kind == codec.Call:
			f.recapCall(out, b.call)
		case b.Kind == codec.Result:
			f.recapResult(out, b)
		case b.Kind == codec.Attachment:
			out.entry("[", speaker(b.message.Role), " sent an image or a document, left out]")
		case b.Kind == codec.Other && b.message.Keep < codec.KeepAlone:
			out.entry("[", label(b.Name), " item]")
		case blank(b.Text):
		case b.Kind == codec.Thinking:
			if !f.settings.DropThinking {
				out.words(b.Block, f.settings.ThinkingMaxChars)
			}
		case b.message.Role == codec.Model:
			out.words(b.Block, f.settings.ThoughtMaxChars)
		default:
			f.recapIncoming(out, b)
		}
	}
	return out
}

func speaker(role codec.Role) string {
	return [...]string{codec.User: "user", codec.Model: "assistant", codec.System: "system", codec.Aside: "client"}[role]
}

func (r *recapText) words(b *codec.Block, maxChars int) {
	r.entries = append(r.entries, recapEntry{len(r.text), b})
	r.text = appendWords(r.text, b, maxChars)
}

// appendWords adds the model's own text. It may quote a tool, so it is fenced
// if a line of it could pass for the summary's own.
func appendWords(out []byte, b *codec.Block, maxChars int) []byte {
	label, text := "[assistant]", clip(strings.TrimSpace(b.Text), maxChars)
	if b.Kind == codec.Thinking {
		label = "[assistant, thinking]"
	}
	if strings.Contains(text, "\n[") || strings.Contains(text, "\n#") || strings.Contains(text, "```") {
		return append(appendFenced(append(out, label...), text), '\n')
	}
	return appendAll(out, label, " ", text, "\n")
}

// recapIncoming adds text from the user's side. What Standing holds is only
// pointed to.
func (f *fold) recapIncoming(out *recapText, b pastBlock) {
	ref := referTo(b.Text)
	for v, text := range voices(b.Text, b.message.Role) {
		switch {
		case v == human && !longer(text, anchorChars):
			out.entry("[user] ", text)
		case v == human:
			out.entry("[user] ", clip(oneLine(text), anchorChars), " (", ref.String(), ")")
		case v == instruction:
			out.entry("[client gave instructions; ", ref.String(), "]")
		case longer(text, f.settings.ResultMaxChars):
			out.entry("[client notice, ", sizeAndReference(b.Chars, ref), "]")
		default:
			out.entry("[client notice]")
			out.quote(text)
		}
	}
}

func (f *fold) recapResult(out *recapText, b pastBlock) {
	verb, media := " returned", ""
	if failed(b.call, b.Block) {
		verb = " failed"
	}
	if len(b.Media) > 0 {
		media = ", and an image or a document, left out"
	}
	name := label(b.call.Name)
	switch output, _ := cutReminders(b.Text); {
	case longer(output, f.settings.ResultMaxChars):
		out.entry("[", name, verb, ", ", sizeAndReference(b.Chars, referTo(b.Text)), media, "]")
	case blank(output):
		out.entry("[", name, verb, ", no text", media, "]")
	default:
		if (strings.Contains(output, string(escape)) || strings.Contains(output, "\r")) && f.cleans(b.call) {
			output = f.applyRules(cleanRules, output, new(Removed))
		}
		out.entry("[", name, verb, media, "]")
		out.quote(output)
	}
}

func sizeAndReference(chars int, ref reference) string {
	return strconv.Itoa(chars) + " characters: " + ref.String()
}

// recapCall describes a call in one line, its subject first. It is prose, so
// that a model does not take it for a way to call tools.
func (f *fold) recapCall(out *recapText, c call) {
	limit, subject := f.settings.CmdMaxChars, c.subject()
	start, separator := len(out.text), " "
	out.entry("[assistant used ", label(c.Name), "]")
	line := out.text[start : len(out.text)-1] // grows in place while the recap has room
	if c.kind == editTool && subject != "" {
		limit = 0 // which files were changed is never cut
	}
	if subject != "" {
		line, separator = appendAll(line, " ", oneLine(clip(subject, limit))), "; "
	}
	for _, arg := range c.Args {
		if subject != "" && (c.runsShell() || c.kind == editTool) || limit > 0 && longer(codec.View(line), limit) {
			break
		}
		if arg.Value != "" && !strings.Contains(subject, arg.Value) {
			line, separator = appendAll(line, separator, label(arg.Name), ": ", oneLine(clip(arg.Value, limit))), "; "
		}
	}
	out.text = append(append(out.text[:start], clip(codec.View(line), limit)...), '\n')
}

// label makes a name from the wire safe to put between the summary's brackets.
func label(name string) string {
	return strings.Map(func(r rune) rune {
		if r <= ' ' || r == '[' || r == ']' || r == '`' {
			return '_'
		}
		return r
	}, prefix(name, 64))
}
