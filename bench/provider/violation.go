package provider

import (
	"fmt"

	"cliffproxy/bench/wire"
	"cliffproxy/codec"
)

// Rule names a kind of violation.
type Rule string

// The rules.
const (
	Malformed       Rule = "malformed"
	Shape           Rule = "shape" // of one message: an empty block, a wrong type
	Unanswered      Rule = "unanswered"
	Orphan          Rule = "orphan"
	Placement       Rule = "placement"
	Markers         Rule = "markers"
	BoundThinking   Rule = "bound-thinking"
	MissingThinking Rule = "missing-thinking"
	Overflow        Rule = "overflow"
	TooLarge        Rule = "too-large"
)

// Violation is one reason to refuse a request.
type Violation struct {
	Rule Rule
	// Index is that of the message at fault, or -1.
	Index int
	// Subject tells violations of one rule apart, and stays when messages move.
	Subject string
	Message string
}

// String is the violation as a provider would word it.
func (v Violation) String() string {
	if v.Index < 0 {
		return v.Message
	}
	return fmt.Sprintf("messages.%d: %s", v.Index, v.Message)
}

// unreadable is the violation that an error from Judge.Read stands for.
func unreadable(err error) Violation {
	return Violation{Rule: Malformed, Index: -1, Message: err.Error()}
}

// Violations lists all that a strict provider would find wrong with a body, whatever
// its window. Roles need not alternate. To check many bodies, keep a Judge.
func Violations(d *codec.Dialect, body []byte) []Violation {
	j := Judge{Rules: Rules{SystemFirstOnly: true}}
	return j.Check(d, body)
}

// Added returns the violations of a rewritten request that its original did not have.
func Added(original, rewritten []Violation) []Violation {
	type identity struct {
		rule    Rule
		subject string
	}
	had := map[identity]int{}
	for _, v := range original {
		had[identity{v.Rule, v.Subject}]++
	}
	var added []Violation
	for _, v := range rewritten {
		if id := (identity{v.Rule, v.Subject}); had[id] > 0 {
			had[id]--
		} else {
			added = append(added, v)
		}
	}
	return added
}

// checker gathers the violations of one request.
type checker struct {
	*wire.Request
	found []Violation
}

func (c *checker) add(rule Rule, index int, subject, format string, args ...any) {
	c.found = append(c.found, Violation{rule, index, subject, fmt.Sprintf(format, args...)})
}

func (c *checker) shapes() {
	if c.Model == "" {
		c.add(Shape, -1, "model", "model: field required")
	}
	if len(c.Messages) == 0 && !c.ServerHistory {
		c.add(Shape, -1, "messages", "at least one message is required")
	}
	flaws := func(index int, m *wire.Message) {
		for _, flaw := range m.Flaws {
			c.add(Shape, index, flaw, "%s", flaw)
		}
	}
	for _, m := range []*wire.Message{c.Tools, c.System} {
		if m != nil {
			flaws(-1, m)
		}
	}
	for i, m := range c.Messages {
		flaws(i, m)
	}
}

const maxMarkers = 4

func (c *checker) markers(markers []marker) {
	if len(markers) > maxMarkers {
		c.add(Markers, -1, "count", "A maximum of %d blocks with cache_control may be provided. Found %d.", maxMarkers, len(markers))
	}
	for i := 1; i < len(markers); i++ {
		if markers[i].hour && !markers[i-1].hour {
			c.add(Markers, -1, "order", "a ttl='1h' cache_control block must not come after a ttl='5m' one")
			return
		}
	}
}
