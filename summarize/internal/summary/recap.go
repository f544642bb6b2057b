package summary

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/agents"
	"cliffproxy/summarize/internal/filter"
	"cliffproxy/summarize/internal/recall"
	"cliffproxy/summarize/internal/settings"
	"cliffproxy/summarize/internal/textutil"
)

// recapRange names the messages that one recap covers. The recap itself is
// not kept: it can be written again from any later request.
type recapRange struct {
	from, to int
	ref      recall.Reference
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
func (f *Writer) fitRecap(out []byte, recap *recapText, ref recall.Reference, maxBytes int) []byte {
	const heading = "\n## Recap of the turns since the last summary, oldest first\n"
	out, maxBytes = append(out, heading...), maxBytes-len(heading)
	if len(recap.text) <= maxBytes {
		return append(out, recap.text...)
	}

	notice := "[shortened; the whole recap: " + ref.String() + "]\n"
	textChars := min(cmp.Or(f.Settings.ThoughtMaxChars, briefChars), briefChars)
	brief := make([][]byte, 0, len(recap.entries))
	room, end := maxBytes-len(notice), len(recap.text)
	for _, e := range slices.Backward(recap.entries) {
		entry := recap.text[e.start:end]
		switch end = e.start; {
		case e.words == nil:
		case e.words.Kind == codec.Thinking:
			continue
		case textutil.Longer(e.words.Text, textChars):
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

func (f *Writer) writeRecap(r *recapRange, past []pastBlock) *recapText {
	out := new(recapText)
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
		case b.Kind == codec.Other && b.message.Carry < codec.CarryAlone:
			out.entry("[", textutil.Label(b.Name), " item]")
		case textutil.Blank(b.Text):
		case b.Kind == codec.Thinking:
			if !f.Settings.DropThinking {
				out.words(b.Block, f.Settings.ThinkingMaxChars)
			}
		case b.message.Role == codec.Model:
			out.words(b.Block, f.Settings.ThoughtMaxChars)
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
	label, text := "[assistant]", textutil.Clip(strings.TrimSpace(b.Text), maxChars)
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
func (f *Writer) recapIncoming(out *recapText, b pastBlock) {
	ref := recall.To(b.Text)
	for v, text := range agents.Authors(b.Text, b.message.Role) {
		switch {
		case v == agents.Human && !textutil.Longer(text, anchorChars):
			out.entry("[user] ", text)
		case v == agents.Human:
			out.entry("[user] ", textutil.Clip(textutil.OneLine(text), anchorChars), " (", ref.String(), ")")
		case v == agents.Instruction:
			out.entry("[client gave instructions; ", ref.String(), "]")
		case textutil.Longer(text, f.Settings.ResultMaxChars):
			out.entry("[client notice, ", sizeAndReference(b.Chars, ref), "]")
		default:
			out.entry("[client notice]")
			out.quote(text)
		}
	}
}

func (f *Writer) recapResult(out *recapText, b pastBlock) {
	verb, media := " returned", ""
	if agents.Failed(b.call, b.Block) {
		verb = " failed"
	}
	if len(b.Media) > 0 {
		media = ", and an image or a document, left out"
	}
	name := textutil.Label(b.call.Name)
	switch output, _ := agents.CutReminders(b.Text); {
	case textutil.Longer(output, f.Settings.ResultMaxChars):
		out.entry("[", name, verb, ", ", sizeAndReference(b.Chars, recall.To(b.Text)), media, "]")
	case textutil.Blank(output):
		out.entry("[", name, verb, ", no text", media, "]")
	default:
		if (strings.Contains(output, "\x1b") || strings.Contains(output, "\r")) && b.call.MayBeCleaned(f.Settings.KeepTools) {
			output = filter.New(f.Settings, new(settings.Removed)).Clean(output, b.Text)
		}
		out.entry("[", name, verb, media, "]")
		out.quote(output)
	}
}

func sizeAndReference(chars int, ref recall.Reference) string {
	return strconv.Itoa(chars) + " characters: " + ref.String()
}

// recapCall describes a call in one line, its subject first. It is prose, so
// that a model does not take it for a way to call tools.
func (f *Writer) recapCall(out *recapText, c agents.Call) {
	limit, subject := f.Settings.CmdMaxChars, c.Subject()
	start, separator := len(out.text), " "
	out.entry("[assistant used ", textutil.Label(c.Name), "]")
	line := out.text[start : len(out.text)-1] // grows in place while the recap has room
	if c.Kind == agents.Edit && subject != "" {
		limit = 0 // which files were changed is never cut
	}
	if subject != "" {
		line, separator = appendAll(line, " ", textutil.OneLine(textutil.Clip(subject, limit))), "; "
	}
	for _, arg := range c.Args {
		if subject != "" && (c.RunsShell() || c.Kind == agents.Edit) || limit > 0 && textutil.Longer(string(line), limit) {
			break
		}
		if arg.Value != "" && !strings.Contains(subject, arg.Value) {
			line, separator = appendAll(line, separator, textutil.Label(arg.Name), ": ", textutil.OneLine(textutil.Clip(arg.Value, limit))), "; "
		}
	}
	out.text = append(append(out.text[:start], textutil.Clip(string(line), limit)...), '\n')
}
