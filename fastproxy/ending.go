package fastproxy

import "cliffproxy/codec"

// The reasons for a reply that has a successful status and holds no answer.
const (
	reasonErrorInReply = "the provider reported an error in its reply"
	reasonUnfinished   = "the provider's reply ended early"
)

// noteEnding records the request as failed if its reply, though relayed as it
// came, holds no answer. Such a request saves nothing.
func (x *exchange) noteEnding(r *reply) {
	if !r.watched {
		return
	}
	switch r.watcher.Ending() {
	case codec.Complete:
	case codec.Errored:
		x.event.Outcome = Failed
		x.event.Reason = reasonErrorInReply
	case codec.Unfinished:
		x.event.Outcome = Failed
		x.event.Reason = reasonUnfinished
	}
}
