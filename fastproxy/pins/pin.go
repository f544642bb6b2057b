package pins

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"cliffproxy/summarize"
)

// maxPins bounds the pins in memory. Those that have gone unused for longest give way.
const maxPins = 16_384

// pin is a summarize.Pin with its place, in fields of a fixed size. Times are
// nanoseconds since 1970.
type pin struct {
	// First is the hash of the history's first message. Prefix is that of the history up to Message.
	First, Prefix uint64
	Message       int32
	// AtNextBoundary puts the pin where the model next speaks after Message,
	// whatever has been said in between.
	AtNextBoundary bool
	// Model is the hash of the model whose window Budget describes.
	Model      uint64
	Made, Used int64

	Budget                                                     int64
	ColdPercent                                                uint8
	DropThinking, DropImages, DropNewImages, Compact, Original bool
}

func (p *pin) setLesson(lesson summarize.Pin) {
	p.Budget = int64(lesson.Budget)
	p.ColdPercent = uint8(lesson.ColdPercent)
	p.DropThinking = lesson.DropThinking
	p.DropImages = lesson.DropImages
	p.DropNewImages = lesson.DropNewImages
	p.Compact = lesson.Compact
	p.Original = lesson.Original
}

// lesson is what the pin tells the fold of a request for the given model.
func (p *pin) lesson(model uint64) summarize.Pin {
	lesson := summarize.Pin{
		ColdPercent:   int(p.ColdPercent),
		DropThinking:  p.DropThinking,
		DropImages:    p.DropImages,
		DropNewImages: p.DropNewImages,
		Compact:       p.Compact,
		Original:      p.Original,
	}
	if model == p.Model {
		lesson.Budget = int(p.Budget)
	}
	return lesson
}

// use notes that a request has the pin. It reports whether the pin is due to be
// written again, which keeps a live session's pins from growing old on disk.
func (p *pin) use(now int64) (due bool) {
	const interval = int64(6 * time.Hour)
	due = now/interval > p.Used/interval
	p.Used = max(p.Used, now)
	return due
}

func comparePins(a, b pin) int {
	return cmp.Or(cmp.Compare(a.Message, b.Message), cmp.Compare(a.Made, b.Made), cmp.Compare(a.Prefix, b.Prefix))
}

// pinTable groups the pins by their history's first message, so that a request
// looks at few of them however long it is. Each group is in the order of comparePins.
type pinTable struct {
	groups map[uint64][]pin
	count  int
}

// put adds a pin, or notes a later use of one that is known.
func (t *pinTable) put(p pin) {
	group := t.groups[p.First]
	at, known := slices.BinarySearchFunc(group, p, comparePins)
	if known {
		group[at].Used = max(group[at].Used, p.Used)
		return
	}
	if t.groups == nil {
		t.groups = map[uint64][]pin{}
	}
	t.groups[p.First] = slices.Insert(group, at, p)
	t.count++
	if t.count > maxPins {
		t.dropOldestQuarter()
	}
}

func (t *pinTable) dropOldestQuarter() {
	all := slices.Concat(slices.Collect(maps.Values(t.groups))...)
	slices.SortFunc(all, func(a, b pin) int { return cmp.Compare(a.Used, b.Used) })
	*t = pinTable{}
	kept := all[len(all)/4:]
	slices.SortFunc(kept, comparePins)
	for _, p := range kept {
		t.put(p)
	}
}
