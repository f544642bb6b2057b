package fastproxy

import (
	"fmt"
	"net/http"
	"testing"

	"cliffproxy/codec"
)

func TestA200WithNoAnswerIsRelayedAndCountsAsFailed(t *testing.T) {
	const (
		begun   = "data: {}\n\n"
		failure = `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`
	)
	eachDialect(t, func(t *testing.T, d *codec.Dialect) {
		replies := []struct{ body, reason string }{
			{begun + "event: error\ndata: " + failure + "\n\n", reasonErrorInReply},
			{failure, reasonErrorInReply},
			{begun, reasonUnfinished},
			{"", reasonUnfinished},
		}
		upstream := &recorder{script: func(w http.ResponseWriter, n int, _ string) {
			w.WriteHeader(http.StatusOK)
			fmt.Fprint(w, replies[n].body)
		}}
		r := newRig(t, upstream, threshold(40_000))
		for _, reply := range replies {
			got := r.post(d.Path(), longBody(d))
			equal(t, got.status, http.StatusOK)
			equal(t, got.body, reply.body)
			equal(t, got.event.Outcome, Failed)
			equal(t, got.event.Reason, reply.reason)
		}
	})
}
