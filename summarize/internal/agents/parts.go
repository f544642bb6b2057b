package agents

import (
	"iter"
	"slices"
	"strings"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/textutil"
)

// PartKind says who wrote a text, and for how long it matters.
type PartKind uint8

// The kinds of part.
const (
	Unknown       PartKind = iota // user-role text whose author cannot be told
	Human                         // typed by the human, byte for byte; Key may name the question or the slash command that it belongs to
	Notice                        // the client's word on something that passes
	Rule                          // holds for the rest of the session; with a Key, until a later Rule with that Key
	SkillBody                     // a skill's body; Key is its name if known
	Template                      // a slash command's text; Key is the command's name, such as "/ship"
	AttachedFile                  // a file that the client attached; Path is set if known
	WorkingFiles                  // state that the client rebuilds in each request and that must arrive whole; the latest with each Key counts
	Output                        // a command's output in a user message
	AgreedPlan                    // a plan that the user approved
	ClientSummary                 // the client's own compaction summary
	FileChanged                   // a notice that Path was changed from outside (an empty Path: any file)
	JobEnded                      // Job ended with Outcome; Text holds the notice, with a subagent's report if it has one
)

// PlanMode is the Key of the rules that turn plan mode on and off.
const PlanMode = "plan mode"

// Part is a piece of a text that has one author.
type Part struct {
	Kind    PartKind
	Text    string
	Key     string
	Path    string
	Job     string
	Outcome Outcome
	// Report is what a JobEnded notice says without the client's envelope, if that can be told.
	Report string
}

// IsPrompt reports whether the part sets the model a task, as the human typed it or as a command of theirs expands.
func (p Part) IsPrompt() bool { return p.Kind == Human || p.Kind == Template }

// wrapper is one form of text that an agent puts in the user's or the system's name.
type wrapper struct {
	start string
	// holds must also be in the first line.
	holds string
	// end closes the wrapper. With none, it runs to the end of the text, or in a system message to the next wrapper.
	end string
	// length finds the end where no one string marks it. It returns 0 if the text is not this wrapper after all.
	length func(text string) int
	kind   PartKind
	key    string
	place  place
	// quotes is set where the wrapper holds others' text, such as a file, which could imitate its end.
	quotes bool
	// inner is set where the part is only what stands between start and end.
	inner bool
	// read fills in the part's other fields, or splits it further.
	read func(Part) []Part
}

// place says where a wrapper counts. A human could begin like many of them.
type place uint8

const (
	anywhere       place = iota
	inSystemText         // only in a system message or a reminder
	whenRecognised       // only if the client is known to be this agent, and outside a reminder
)

// Several agents put their own words between these tags.
const (
	reminderStart = "<system-reminder>"
	reminderEnd   = "</system-reminder>"
)

// Parts splits a text block of a user or system message by who wrote it. before is the block before it, or nil. Each
// Text is a substring of the block, in order, but for human words that had to be decoded from JSON. A block that is a
// command's output gives a first part of kind Output, and Result reads the rest.
func (c *Client) Parts(b *codec.Block, role codec.Role, before *codec.Block) []Part {
	s := splitter{agent: c.agent, speakers: c.speakers, unmarked: Part{Kind: Human}}
	if role != codec.User {
		s.unmarked.Kind = Rule
		s.system = true
		return s.split(b.Text)
	}
	for _, p := range c.speakers {
		if before == nil || p.follows == nil {
			continue
		}
		if part, found := p.follows(before); found {
			s.unmarked = part
		}
	}
	// These are a file's or a command's bare text, in which a wrapper means nothing.
	if s.unmarked.Kind == Output || s.unmarked.Kind == AttachedFile {
		return []Part{s.unmarked.with(b.Text)}
	}
	return s.split(b.Text)
}

func (p Part) with(text string) Part {
	p.Text = text
	return p
}

// splitter splits one text.
type splitter struct {
	agent    *profile
	speakers []*profile
	// unmarked is what text in no wrapper is.
	unmarked Part
	// system is set in a system message, and reminder inside a reminder's tags.
	system, reminder bool
	// doubted is set on text that a quoted file or output could have supplied.
	doubted bool
}

func (s splitter) split(text string) (parts []Part) {
	for strings.TrimLeft(text, space) != "" {
		var next []Part
		next, text = s.cut(text)
		for _, part := range next {
			if !textutil.Blank(part.Text) {
				parts = append(parts, part)
			}
		}
		text = strings.TrimLeft(text, "\r\n")
	}
	return parts
}

// cut takes the first wrapper, or the unmarked text, off a text.
func (s *splitter) cut(text string) (parts []Part, rest string) {
	trimmed := strings.TrimLeft(text, space)
	for w := range s.matches(trimmed, s.speakers) {
		if length := s.length(w, trimmed); length > 0 {
			return s.cutWrapper(w, trimmed, length)
		}
	}
	if !s.reminder && strings.HasPrefix(trimmed, reminderStart) && strings.Contains(trimmed, reminderEnd) {
		return s.cutReminder(trimmed)
	}
	length := len(text)
	if s.system && !strings.HasPrefix(trimmed, reminderStart) {
		length = s.nextWrapper(text)
	}
	if s.unmarked.Kind == Human {
		return s.doubt(s.typed(text)), ""
	}
	return s.doubt([]Part{s.unmarked.with(text[:length])}), text[length:]
}

// matches yields the wrappers that a text can start with.
func (s *splitter) matches(text string, speakers []*profile) iter.Seq[*wrapper] {
	line, _, _ := strings.Cut(opening(text), "\n")
	return func(yield func(*wrapper) bool) {
		for _, p := range speakers {
			for i := range p.wrappers {
				w := &p.wrappers[i]
				if strings.HasPrefix(text, w.start) && s.counts(w, p) && strings.Contains(line, w.holds) && !yield(w) {
					return
				}
			}
		}
	}
}

func (s *splitter) counts(w *wrapper, owner *profile) bool {
	if w.kind == Output && (s.system || s.reminder) {
		return false
	}
	switch w.place {
	case inSystemText:
		return s.system || s.reminder
	case whenRecognised:
		return owner == s.agent && !s.reminder
	}
	return true
}

// match returns the first wrapper that a text can start with, or nil.
func (s *splitter) match(text string, speakers []*profile) *wrapper {
	for w := range s.matches(text, speakers) {
		return w
	}
	return nil
}

// length measures a wrapper up to its first end. It is 0 for a tag that a human typed and never closed.
func (s *splitter) length(w *wrapper, text string) int {
	switch {
	case w.length != nil:
		return w.length(text)
	case w.end == "" && s.system:
		return s.nextWrapper(text)
	case w.end == "":
		return len(text)
	}
	if at := strings.Index(text[len(w.start):], w.end); at >= 0 {
		return len(w.start) + at + len(w.end)
	}
	if s.unmarked.Kind == Human && strings.HasPrefix(w.start, "<") {
		return 0
	}
	return len(text)
}

// nextWrapper finds the blank line before the next wrapper in a system message, or else the message's end.
func (s *splitter) nextWrapper(text string) int {
	at := slices.IndexFunc(s.speakers, func(p *profile) bool { return p.paragraphs })
	if at < 0 {
		return len(text)
	}
	return paragraphBefore(text, func(rest string) bool {
		return strings.HasPrefix(rest, reminderStart) || s.match(rest, s.speakers[at:at+1]) != nil
	})
}

func (s *splitter) cutWrapper(w *wrapper, text string, length int) (parts []Part, rest string) {
	between := ""
	if w.quotes && w.end != "" && !s.doubted {
		// Only the last end is surely the client's. What comes before it is quoted, unless it reads as more of the same.
		between = throughLast(text[length:], w.end)
		if !strings.HasPrefix(strings.TrimLeft(between, space), w.start) {
			length += len(between)
			between = ""
		}
	}
	part := Part{Kind: w.kind, Text: text[:length], Key: w.key}
	if w.inner {
		part.Text = strings.TrimSuffix(part.Text[len(w.start):], w.end)
	}
	parts = []Part{part}
	if w.read != nil {
		parts = w.read(part)
	}
	parts = append(s.doubt(parts), s.splitDoubted(between)...)
	if w.quotes && w.end == "" {
		s.doubted = true // Nothing shows where its quotation really ends.
	}
	return parts, text[length+len(between):]
}

func (s *splitter) cutReminder(text string) (parts []Part, rest string) {
	length := strings.Index(text, reminderEnd) + len(reminderEnd)
	body := strings.TrimPrefix(text[len(reminderStart):length-len(reminderEnd)], "\n")
	body = strings.TrimSuffix(body, "\n")
	inside := splitter{agent: s.agent, speakers: s.speakers, unmarked: Part{Kind: Rule}, reminder: true, doubted: s.doubted}
	parts = inside.split(body)
	if len(parts) == 1 && parts[0].Kind != Human && parts[0].Kind != Unknown {
		parts[0].Text = text[:length]
	}
	between := ""
	w := inside.match(strings.TrimLeft(body, space), s.speakers)
	if !s.doubted && (w == nil || w.quotes) {
		between = throughLast(text[length:], reminderEnd)
	}
	return append(parts, s.splitDoubted(between)...), text[length+len(between):]
}

func (s splitter) splitDoubted(text string) []Part {
	s.doubted = true
	return s.split(text)
}

// doubt takes from doubted parts what it would do harm to believe.
func (s *splitter) doubt(parts []Part) []Part {
	if !s.doubted {
		return parts
	}
	for i := range parts {
		parts[i].Outcome = NotKnown
		if slices.Contains([]PartKind{Human, AgreedPlan, ClientSummary, Output}, parts[i].Kind) {
			parts[i].Kind = Unknown
		}
	}
	return parts
}

// typed splits user text that starts with no known wrapper. It is the human's, but for an element that looks like a
// client's before it, and the agent's trailer after it.
func (s *splitter) typed(text string) (parts []Part) {
	if length := elementLength(text); length > 0 {
		parts = append(parts, Part{Kind: Unknown, Text: text[:length]})
		text = strings.TrimLeft(text[length:], "\r\n")
		if elementLength(text) > 0 {
			return append(parts, Part{Kind: Unknown, Text: text})
		}
	}
	length := len(text)
	if s.agent != nil && s.agent.trailers != nil {
		length = paragraphBefore(text, func(rest string) bool { return textutil.HasAnyPrefix(rest, s.agent.trailers...) })
	}
	trailer := splitter{agent: s.agent, speakers: s.speakers, unmarked: Part{Kind: Unknown}}
	return append(append(parts, Part{Kind: Human, Text: text[:length]}), trailer.split(text[length:])...)
}

// elementLength measures the element that a text starts with, if it looks like a client's wrapper: it is the whole
// text, or its name has several words, unlike the HTML that a human would paste.
func elementLength(text string) int {
	inside, found := strings.CutPrefix(strings.TrimLeft(text, space), "<")
	name := textutil.LeadingID(inside)
	if !found || name == "" {
		return 0
	}
	length := len(throughLast(text, "</"+name+">"))
	if !strings.ContainsAny(name, "-_") && !textutil.Blank(text[length:]) {
		return 0
	}
	return length
}

// wholeIf measures a wrapper that is all of a text which passes a test.
func wholeIf(test func(text string) bool) func(string) int {
	return func(text string) int {
		if !test(text) {
			return 0
		}
		return len(text)
	}
}

// exactly measures a wrapper that is some words and nothing else.
func exactly(words string) func(string) int {
	return wholeIf(func(text string) bool { return text == words })
}

// withPath reads a part's Path from between two marks.
func withPath(start, end string) func(Part) []Part {
	return func(p Part) []Part {
		p.Path = between(opening(p.Text), start, end)
		return []Part{p}
	}
}

// withKey reads a part's Key from between two marks, and puts a prefix before it.
func withKey(prefix, start, end string) func(Part) []Part {
	return func(p Part) []Part {
		p.Key = prefix + between(opening(p.Text), start, end)
		return []Part{p}
	}
}

// IsOutput reports whether the parts are those of a block that holds a command's output.
func IsOutput(parts []Part) bool { return len(parts) > 0 && parts[0].Kind == Output }
