package summarize

import (
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"cliffproxy/codec"
)

// reference names a text by 48 bits of its hash. The hash has no seed, so a
// reference means the same after a restart and on every replica.
type reference [6]byte

func referTo(text string) reference {
	var hash [8]byte
	binary.BigEndian.PutUint64(hash[:], xxh3.HashString(text))
	return reference(hash[:])
}

const recallWord = "cliff-recall "

func (r reference) String() string {
	var text [len(recallWord) + 2*len(r)]byte
	return string(hex.AppendEncode(append(text[:0], recallWord...), r[:]))
}

// offer tells a model that has seen no summary how to use a reference.
func (r reference) offer() string { return "for the original run: echo " + r.String() }

// maxRecalls bounds the references that one command is served.
const maxRecalls = 16

// recall returns what to append to the result of a shell command that holds
// references. All of it together stays within a page.
func (f *fold) recall(c call, result place) string {
	var out strings.Builder
	var served []reference
	page := f.pageChars()
	room := page
	for _, rest, found := strings.Cut(c.command(), recallWord); found && len(served) < maxRecalls; _, rest, found = strings.Cut(rest, recallWord) {
		ref, number, ok := parseReference(rest)
		if !ok || slices.Contains(served, ref) {
			continue
		}
		served = append(served, ref)
		name := ref.String()
		text, known := f.lookUp(ref, result.message)
		pages := max((codec.CountChars(text)+page-1)/page, 1)
		switch text = prefix(text[len(prefix(text, (min(number, pages)-1)*page)):], page); {
		case !known:
			out.WriteString("\n[" + name + ": nothing in this conversation has that reference]")
		case number > pages:
			out.WriteString("\n[" + name + ": the last page is " + strconv.Itoa(pages) + "]")
		case longer(text, room):
			out.WriteString("\n[" + name + ": too long to send beside the others; ask for it alone]")
		case pages == 1:
			out.WriteString("\n[" + name + ": the original follows]\n" + text)
		default:
			out.WriteString("\n[" + name + ": page " + strconv.Itoa(number) + " of " + strconv.Itoa(pages) + " follows]\n" + text)
			if number < pages {
				out.WriteString("\n[for the next page run: echo " + name + " page " + strconv.Itoa(number+1) + "]")
			}
		}
		room = page - codec.CountChars(out.String())
	}
	f.last.recalls += len(served)
	return out.String()
}

// pageChars is a quarter of the budget.
func (f *fold) pageChars() int { return max(f.scale.bytes(f.budget/4), 1) }

// parseReference reads "7f3a9c21d04b" or "7f3a9c21d04b page 2".
func parseReference(text string) (ref reference, page int, ok bool) {
	digits := hex.EncodedLen(len(ref))
	if len(text) < digits {
		return ref, 0, false
	}
	if _, err := hex.Decode(ref[:], []byte(text[:digits])); err != nil {
		return ref, 0, false
	}
	if number, found := strings.CutPrefix(text[digits:], " page "); found {
		page, _ = strconv.Atoi(leadingDigits(number))
	}
	return ref, max(page, 1), true
}

// lookUp finds a reference's text before a message of this same request.
func (f *fold) lookUp(ref reference, before int) (string, bool) {
	if f.summary != nil {
		for r := f.summary.recap; r != nil; r = r.previous {
			if r.ref == ref {
				return string(f.writeRecap(r, f.pastBlocks(r.from, r.to)).text), true
			}
		}
	}
	at, found := f.indexed(before).texts[ref]
	if !found {
		return "", false
	}
	if b := f.history.block(at); b.Kind != codec.Call {
		return b.Text, true
	}
	return f.callAt(at).plan(), true
}

// takeStub handles a result that says "file unchanged, see the earlier result".
func (f *fold) takeStub(c candidate) {
	reads := f.indexed(c.at.message).reads
	source, found := reads[c.key]
	if !found {
		source, found = reads[xxh3.HashString(f.callAt(c.call).path())]
	}
	if c.source = source; found && !f.restore(c) {
		// Only the newest stub for a read needs the content.
		f.stubs = append(slices.DeleteFunc(f.stubs, func(s candidate) bool { return s.source == source }), c)
	}
}

// restoreStubs fills the stubs whose original the last cut took.
func (f *fold) restoreStubs() {
	f.stubs = slices.DeleteFunc(f.stubs, f.restore)
}

// restore puts a read's content in place of its stub, unless the model can
// still see that content whole.
func (f *fold) restore(c candidate) bool {
	if position, live := f.position(c.source.message); live && f.live[position].change(c.source.block) == nil {
		return false
	}
	if slices.ContainsFunc(f.restored, func(r candidate) bool { return r.source == c.source }) {
		return false
	}
	content, _ := cutReminders(f.history.block(c.source).Text)
	if blank(content) {
		content = mediaGone
	}
	_, reminders := cutReminders(f.history.block(c.at).Text)
	f.edit(c.at, codec.SetText, content+reminders)
	f.restored = append(f.restored, c)
	if !f.keepsWhole(f.callAt(c.call)) {
		f.addCandidate(c, content)
	}
	return true
}

// orphaned reports whether a result came so late that its call is in the summary.
func (f *fold) orphaned(e *entry) bool {
	return f.history.dialect.LateResults && e.call >= 0 && !f.isLive(e.call)
}

// adopt turns an orphaned result, which a provider would refuse, into a user
// message that quotes it.
func (f *fold) adopt(message int) {
	position, _ := f.position(message)
	if f.live[position].asUser() {
		return
	}
	text := []byte("[late output of an earlier tool call]")
	for i, b := range f.history.message(message).Blocks {
		text = appendFenced(text, b.Text)
		f.edit(place{message, i}, codec.Drop, "")
	}
	f.edit(place{message, 0}, codec.AsUser, string(text))
	f.forget(func(c candidate) bool { return c.at.message == message })
}

// forget drops blocks from the lists of what a cut may change.
func (f *fold) forget(gone func(candidate) bool) {
	f.unshare()
	f.shrinkable, f.stubs = slices.DeleteFunc(f.shrinkable, gone), slices.DeleteFunc(f.stubs, gone)
	f.restored = slices.DeleteFunc(f.restored, gone)
}
