//go:build clients && linux

package clients

import (
	"slices"
	"testing"

	"cliffproxy/bench/provider"
)

func TestCodexGoesOnFromAHandoffWithNoProxy(t *testing.T) {
	t.Parallel()
	m := newModel(t, codex)
	m.provider.Window = 60_000
	m.cutEarly()
	m.readUntilCompactions(3)
	m.finished(m.proxied(task), task)

	// The session now needs the proxy.
	m.agent.command = slices.Concat(codex.command, []string{"resume", "--last"})
	resumed := m.direct(secondTask)
	refusals := m.provider.Refusals()
	if resumed.Code == 0 || len(refusals) == 0 || refusals[0].Rule != provider.Overflow {
		t.Fatalf("without the proxy Codex ended with code %d, after the refusals %v", resumed.Code, refusals)
	}

	handoff := m.home.MustRun("handoff")
	fresh := newModel(t, codex)
	fresh.provider.Window = m.provider.Window
	fresh.readUntil(func() bool { return fresh.read == 2 })
	fresh.finished(fresh.direct(handoff), task)
}
