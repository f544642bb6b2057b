package summarize

import (
	"cliffproxy/codec"
	"cliffproxy/summarize/internal/activity"
)

// Activity is what the human and the agent did in a request's last turn.
type Activity = activity.Turn

// Activity describes the last turn as it came. Call it after Read.
func (r *Request) Activity(s *Settings) Activity {
	return activity.Last(&r.history, r.history.Envelope().Tools, s.ToolKinds)
}

// HeadHash is the Head of the request's Activity, for less work. Call it after Read.
func (r *Request) HeadHash() uint64 { return activity.HashHead(codec.Head(&r.history)) }
