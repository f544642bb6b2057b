package wiring

import (
	"testing"

	"cliffproxy/cmd/cliff/internal/instance"
)

func TestABaseURLIsTracedOnlyToTheUpstreamThatItNames(t *testing.T) {
	e := &instance.Endpoint{Upstreams: map[string]string{"anthropic": "http://127.0.0.1:1", "work": "http://127.0.0.1:2"}}
	for path, want := range map[string]string{"": "anthropic", "/v1": "anthropic", "/Work/v1": "work", "/kimi": ""} {
		if got, _ := route(e, path, "anthropic"); got != want {
			t.Errorf("%q leads to %q, want %q", path, got, want)
		}
	}
}
