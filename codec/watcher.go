package codec

import (
	"bytes"
	"strconv"
)

// Opening is what the start of a stream has shown.
type Opening uint8

// The openings of a stream.
const (
	Undecided Opening = iota // only lifecycle events so far
	Answering
	FailedEarly // an error came before any output
)

// Ending says how a reply with a successful status turned out.
type Ending uint8

// The endings of a reply.
const (
	Unfinished Ending = iota // no closing event has passed, or the JSON is not whole
	Complete                 // the model answered, perhaps only up to its output limit
	Errored                  // the provider reported an error, whatever else it sent
)

// Observed is what a Watcher has learnt of a reply.
type Observed struct {
	Usage Usage
	// Tier is the one that was named last. A stream may open with the one that was asked for.
	Tier    Tier
	Opening Opening
	// Ending is how the reply turned out, if nothing more of it comes.
	Ending Ending
}

// replyFormat says how to read one dialect's replies. Its paths are a
// visitor's, from the top of an event or of a plain JSON body.
type replyFormat struct {
	// signal says what a string that is not empty tells about the reply.
	signal func(path, text []byte) signal
	// usageField returns the count that a number belongs in, or nil.
	usageField func(u *Usage, path []byte) *int
	// addedField, if set, does the same for counts that are reported apart and add to those.
	addedField func(u *Usage, path []byte) *int
	// tier, if set, reads a string that names the reply's tier, in place of tierAt.
	tier func(path, text []byte) (tier Tier, named bool)
	// streamsAsList is set where a stream can be one JSON list of events.
	streamsAsList bool
	// inputIncludesCache is set where the input count covers cached tokens too.
	inputIncludesCache bool
	// closesWithDone is set where "data: [DONE]" is a closing event.
	closesWithDone bool
	// failsInStream is set where a refusal can follow a status of 200.
	failsInStream bool
}

// signal is what one value in a reply says about its progress.
type signal uint8

const (
	noSignal     signal = iota
	outputSignal        // the model has begun to answer
	deltaSignal         // a piece of output; the rest of its event need not be read
	closeSignal         // this event closes the reply
	errorSignal         // this event reports an error
)

// FailsInStream reports whether the dialect's provider can refuse a request
// inside a stream that began with status 200.
func (d *Dialect) FailsInStream() bool { return d.reply.failsInStream }

// Watcher reads a reply in passing, as JSON or as server-sent events, cut into
// pieces anywhere. It keeps 4 KiB of the reply at most, and allocates nothing.
type Watcher struct {
	format *replyFormat
	// started is set once the first byte has told whether the reply is plain JSON or events.
	started, plainJSON bool
	events             eventReader
	event              watchedEvent

	seen  Observed
	added Usage
	// billed is the sum of the last list of steps that held one which the reply's own counts leave out.
	billed Usage

	// json and its buffer come last, so that an event which is not parsed touches little memory.
	json partialJSON
}

// watchedEvent is the event being read, or the whole of a plain JSON body.
// What it says counts only once it is whole.
type watchedEvent struct {
	skipRest bool
	closes   bool
	failed   bool
	// steps sums the entries of Anthropic's usage.iterations. hasExtraStep is set if one is
	// a server-side compaction or an advisor's answer, which are billed but in no other count.
	steps        Usage
	hasExtraStep bool
}

// Start readies the watcher for a reply.
func (w *Watcher) Start(d *Dialect) { *w = Watcher{format: &d.reply} }

// Observed returns what the reply has shown so far.
func (w *Watcher) Observed() Observed {
	w.readPending()
	seen := w.seen
	if w.format != nil && w.format.inputIncludesCache {
		seen.Usage.Input = max(0, seen.Usage.Input-seen.Usage.CacheRead-seen.Usage.CacheWrite)
	}
	if w.billed.Prompt() > seen.Usage.Prompt() {
		seen.Usage = w.billed
	}
	seen.Usage.Input += w.added.Input
	seen.Usage.Output += w.added.Output
	return seen
}

// Feed takes the next piece of the reply.
func (w *Watcher) Feed(piece []byte) {
	if !w.started {
		piece = w.detectFraming(piece)
	}
	if w.plainJSON {
		w.addJSON(piece)
		return
	}
	for len(piece) > 0 {
		part, data, rest := w.events.next(piece)
		switch part {
		case dataPart:
			w.addData(data)
		case errorName:
			w.event.failed = true
		case eventEnd:
			w.readPending()
			if w.event.failed { // an error's data need not be JSON
				w.endEvent()
			}
			w.event = watchedEvent{}
			w.json.size = 0
		case otherPart:
		}
		piece = rest
	}
}

// detectFraming goes by the reply's first byte after white space and a byte
// order mark, since some providers label their streams wrongly or not at all.
// It returns the piece from that byte on.
func (w *Watcher) detectFraming(piece []byte) []byte {
	const ignored = " \t\r\n\ufeff"
	for i, c := range piece {
		if bytes.IndexByte([]byte(ignored), c) >= 0 {
			continue
		}
		w.started = true
		w.plainJSON = c == '{' || c == '[' && w.format.streamsAsList
		if w.plainJSON {
			w.seen.Opening = Answering
			w.event.closes = true
		}
		return piece[i:]
	}
	return nil
}

// addData takes some or all of a data line.
func (w *Watcher) addData(data []byte) {
	if w.event.skipRest || w.startsLaterDelta(data) {
		w.event.skipRest = true
		return
	}
	w.addJSON(data)
}

// startsLaterDelta reports whether data starts a piece of output in a stream that
// has opened already. Nearly all events are such, and they need no parsing.
func (w *Watcher) startsLaterDelta(data []byte) bool {
	rest, typeIsFirst := bytes.CutPrefix(data, []byte(` {"type":"`))
	if !typeIsFirst || w.json.size > 0 || w.seen.Opening == Undecided {
		return false
	}
	eventType, _, whole := bytes.Cut(rest, []byte(`"`))
	return whole && w.format.signal(typePath, eventType) == deltaSignal
}

var typePath = []byte(".type")

// addJSON takes more of the event's data, and reads it when no more fits.
func (w *Watcher) addJSON(data []byte) {
	for rest := w.json.add(data); len(rest) > 0 && !w.event.skipRest; rest = w.json.add(rest) {
		w.readPending()
		if w.json.size == len(w.json.buffer) { // it is no JSON, or nested past all reason
			w.event.skipRest = true
		}
	}
}

// readPending reads what has come of the event since the last time.
func (w *Watcher) readPending() {
	for w.json.size > 0 && !w.event.skipRest {
		if string(bytes.TrimSpace(w.json.pending())) == "[DONE]" {
			w.event.closes = w.event.closes || w.format.closesWithDone
			w.event.skipRest = true
		} else if !w.json.read(w.note) {
			return
		}
		w.endEvent()
	}
}

// note takes one value of the event, and reports whether the rest is of interest.
func (w *Watcher) note(path, raw []byte) bool {
	if raw[0] == '"' {
		w.noteString(path, raw[1:len(raw)-1])
	} else {
		w.noteNumber(path, raw)
	}
	return !w.event.skipRest
}

func (w *Watcher) noteString(path, text []byte) {
	if len(text) == 0 {
		return
	}
	switch string(path) {
	case ".error", ".error.message", ".error.type", ".error.code": // servers and gateways of every dialect send these
		w.event.failed = true
		return
	case ".usage.iterations.type":
		w.event.hasExtraStep = w.event.hasExtraStep || string(text) == "compaction" || string(text) == "advisor_message"
		return
	}
	if tier, named := w.format.tierAt(path, text); named {
		w.seen.Tier = tier
		return
	}
	switch w.format.signal(path, text) {
	case outputSignal:
		w.open(Answering)
	case deltaSignal:
		w.open(Answering)
		w.event.skipRest = !w.plainJSON
	case closeSignal:
		w.event.closes = true
	case errorSignal:
		w.event.failed = true
	}
}

func (w *Watcher) noteNumber(path, text []byte) {
	const maxDigits = 12 // so that no sum of counts overflows

	field := w.format.usageField(&w.seen.Usage, path)
	if field == nil && w.format.addedField != nil {
		field = w.format.addedField(&w.added, path)
	}
	stepSum := stepField(&w.event.steps, path)
	whole, _, _ := bytes.Cut(text, []byte("."))
	if field == nil && stepSum == nil || len(whole) > maxDigits || string(whole) == "null" { // Atoi would allocate an error
		return
	}
	// Counts are cumulative, but some servers repeat earlier ones as 0.
	n, err := strconv.Atoi(string(whole))
	switch {
	case err != nil || n <= 0:
	case field != nil:
		*field = n
	default:
		*stepSum += n
	}
}

// stepField returns the sum that a number in usage.iterations belongs in, or nil.
func stepField(steps *Usage, path []byte) *int {
	switch string(path) {
	case ".usage.iterations.input_tokens":
		return &steps.Input
	case ".usage.iterations.output_tokens":
		return &steps.Output
	case ".usage.iterations.cache_read_input_tokens":
		return &steps.CacheRead
	case ".usage.iterations.cache_creation_input_tokens":
		return &steps.CacheWrite
	case ".usage.iterations.cache_creation.ephemeral_1h_input_tokens":
		return &steps.CacheWriteHour
	}
	return nil
}

func (w *Watcher) endEvent() {
	if w.event.hasExtraStep {
		w.billed = w.event.steps
	}
	switch {
	case w.event.failed:
		w.open(FailedEarly)
		w.seen.Ending = Errored
	case w.event.closes && w.seen.Ending != Errored:
		w.open(Answering)
		w.seen.Ending = Complete
	}
}

// open records how the stream opens, unless that is known already.
func (w *Watcher) open(opening Opening) {
	if w.seen.Opening == Undecided {
		w.seen.Opening = opening
	}
}

// Usage is a reply's token counts as the provider reported them, in one shape
// for all dialects. The three input counts do not overlap.
type Usage struct {
	Input      int `json:"input"`
	CacheRead  int `json:"cache_read"`
	CacheWrite int `json:"cache_write"`
	// CacheWriteHour is the part of CacheWrite that lives for an hour.
	CacheWriteHour int `json:"cache_write_hour,omitempty"`
	Output         int `json:"output"`
}

// Prompt is the size of the whole prompt, or 0 where none was reported.
func (u Usage) Prompt() int { return u.Input + u.CacheRead + u.CacheWrite }

// Tier is a class of service with a price of its own.
type Tier uint8

// The tiers.
const (
	Standard Tier = iota
	Fast          // Anthropic's fast mode, and OpenAI's priority or fast service
	Flex          // OpenAI's slower service
)

// tierAt reads a string that names a reply's tier. Anthropic's own
// usage.service_tier is left out, since its priority is paid for by contract.
func (f *replyFormat) tierAt(path, text []byte) (tier Tier, named bool) {
	if f.tier != nil {
		return f.tier(path, text)
	}
	switch string(path) {
	case ".usage.speed", ".message.usage.speed", ".service_tier", ".response.service_tier":
	default:
		return Standard, false
	}
	switch string(text) {
	case "fast", "priority":
		return Fast, true
	case "flex":
		return Flex, true
	}
	return Standard, true
}
