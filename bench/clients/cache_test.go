//go:build clients && linux

package clients

import (
	"testing"
	"time"

	"cliffproxy/bench/provider"
)

// shareCached is the part of the request before that a request reads from the cache.
func shareCached(requests []*provider.Request, i int) float64 {
	return requests[i].Bill.Read / requests[i-1].Bill.Tokens
}

// Each run has a new proxy. The stand-in's cache never expires, so any request
// that does not extend the one before shows as a miss.
func TestClaudeCodeGetsAFreeCutOnlyOnceItsCacheHasExpired(t *testing.T) {
	t.Parallel()
	m := newModel(t, claudeCode)
	setLifetime := func(lifetime string) {
		m.home.Write(".config/cliff/config.toml", "[[models]]\nmatch = \"*\"\ncache_ttl = \""+lifetime+"\"\n")
	}
	// carryOn runs the agent for so many chapters, and returns the number of its first request.
	carryOn := func(prompt string, chapters int) int {
		first := len(m.requests)
		goal := m.read + chapters
		m.readUntil(func() bool { return m.read == goal })
		m.finished(m.proxied(prompt), prompt)
		return first
	}
	setLifetime("1h")
	carryOn(task, 14)
	m.agent = m.agent.with("--continue")
	warm := carryOn(secondTask, 0)

	setLifetime("0.5s")
	time.Sleep(time.Second)
	cold := carryOn("Check the depths again.", 0)
	setLifetime("1h")
	carryOn("Read two more chapters.", 2)

	before, after := m.requests[cold-1].Bill.Tokens, m.requests[cold].Bill.Tokens
	t.Logf("the request after the pause has %.0f tokens, and the one before had %.0f", after, before)
	if after > 0.9*before {
		t.Error("there was no cut after the pause")
	}
	for i := warm; i < len(m.requests); i++ {
		if share := shareCached(m.requests, i); i != cold && share < 0.99 {
			t.Errorf("request %d read %.2f of the one before from the cache; the pause was before %d", i, share, cold)
		}
	}
}
