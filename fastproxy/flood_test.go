//go:build !race

package fastproxy

import (
	"net/http"
	"strings"
	"testing"

	"cliffproxy/codec"
)

// The race detector makes a million values take a minute, so `make test` runs this without it.
func TestAVeryLongHistoryIsRefusedOnlyIfItCannotFit(t *testing.T) {
	flood := func(model string) string {
		return `{"model":"` + model + `","messages":[{"role":"user","content":"hi"},{"role":"assistant","content":[{"type":"tool_use","id":"t","name":"n","input":{"a":[` +
			strings.Repeat("1,", codec.MaxValues) + `0]}}]}]}`
	}
	upstream := &recorder{}
	r := newRig(t, upstream)
	a := r.post(messagesPath, flood("claude-haiku-4-5"))
	equal(t, a.status, http.StatusBadRequest)
	contains(t, a.body, `{"type":"error"`, "prompt is too long", "1,000,000", "cliff handoff")
	equal(t, len(upstream.all()), 0)

	equal(t, r.post(messagesPath, flood("claude-haiku-4-5"), ModeHeader, "shadow").status, http.StatusOK)
	equal(t, r.post(messagesPath, flood("of-an-unknown-window")).event.Reason, codec.ErrTooManyValues.Error())
	equal(t, len(upstream.all()), 2)
}
