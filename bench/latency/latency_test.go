package latency

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"cliffproxy/bench/cliffbin"
	"cliffproxy/bench/generate"
	"cliffproxy/bench/provider"
	"cliffproxy/codec"
)

func TestMain(m *testing.M) {
	ServeChild()
	cliffbin.Main(m)
}

func TestAScriptHoldsTheSessionsRequests(t *testing.T) {
	for _, d := range codec.Dialects {
		s := generate.Session(generate.Options{Dialect: d, Turns: 12, Odd: true})
		script := newScript(s)
		for k, want := range s.Requests() {
			if !bytes.Equal(bytes.Join(script.requests[k], nil), want) {
				t.Fatalf("%s: request %d differs", d.Name, k)
			}
		}
	}
}

func TestEveryContenderTakesEveryPositionEqually(t *testing.T) {
	const n = 3
	orders := map[[n]int]bool{}
	for k := range 2 * n {
		order := [n]int{turn(k, 0, n), turn(k, 1, n), turn(k, 2, n)}
		if !slices.Equal(slices.Sorted(slices.Values(order[:])), []int{0, 1, 2}) {
			t.Fatalf("round %d has the order %v", k, order)
		}
		orders[order] = true
	}
	if len(orders) != 2*n {
		t.Errorf("only the orders %v occur", orders)
	}
}

func newRig(t *testing.T, o Options) *Rig {
	t.Helper()
	o.Cliff = cliffbin.Path(t)
	rig, err := New(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(rig.Close)
	// With the sink there, Measure does not generate the long sessions of other rows.
	if rig.sink, err = rig.startChild("direct", sinkVariable, ""); err != nil {
		t.Fatal(err)
	}
	return rig
}

// checkBaseline runs a row through real processes, and looks at all but its times.
func checkBaseline(t *testing.T, nginx, name string) {
	t.Helper()
	rig := newRig(t, Options{Nginx: nginx})
	figures, err := rig.Measure(Row{round: (*Rig).tinyRequest})
	if err != nil {
		t.Fatal(err)
	}
	if len(figures) != 1 || figures[0].Against != name || len(rig.processes) != 1 {
		t.Errorf("got %+v, with %d processes left; want a figure against %s, and only the sink", figures, len(rig.processes), name)
	}
}

func TestWithoutNginxTheBaselineIsGos(t *testing.T) { checkBaseline(t, "", "ReverseProxy") }

func TestARefusalIsNotTimed(t *testing.T) {
	refuser, err := (&provider.Provider{Rules: provider.Rules{Window: 1}}).Start()
	if err != nil {
		t.Fatal(err)
	}
	defer refuser.Close()
	clients := newClients(Contender{Name: "refuser", Address: strings.TrimPrefix(refuser.URL, "http://")})
	defer closeAll(clients)
	_, _, err = replay(clients, newScript(generate.Session(generate.Options{Dialect: codec.Chat, Turns: 1})))
	if err == nil || !strings.Contains(err.Error(), "refuser answered 400") {
		t.Errorf("got %v", err)
	}
}

func TestEveryEventOfEachFormatComesThroughTheProxy(t *testing.T) {
	rig := newRig(t, Options{})
	f, err := rig.field(true)
	if err != nil {
		t.Fatal(err)
	}
	for _, format := range []*streamFormat{serverSent, bedrock} {
		group, err := openGroup(f[cliffPlace], format, 3, twoKilobytes(0))
		if err == nil {
			err = group.play()
		}
		group.close()
		if err != nil {
			t.Errorf("%s: %v", format.upstream, err)
		}
	}
}

func TestTheLinkTakesAtLeastItsDelayAndRate(t *testing.T) {
	rig := newRig(t, Options{})
	l, err := newLink(rig.sink.Address)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	c := &client{Contender: Contender{Address: l.Addr().String()}}
	defer c.close()
	c.begin(codec.Anthropic)
	const megabit = 125_000
	took, err := c.time(body{make([]byte, 5*megabit)})
	if least := 130 * time.Millisecond; err != nil || took < least {
		t.Errorf("five megabits took %v, with the error %v; want %v at least", took, err, least)
	}
}

func TestAnotherStreamsEventDoesNotHideABrokenOne(t *testing.T) {
	var g streamGroup
	g.read(bufio.NewReader(strings.NewReader("")), serverSent)

	sound, sink := io.Pipe()
	g.readers.Go(func() { g.read(bufio.NewReader(sound), serverSent) })
	defer g.close()
	defer sink.Close()
	fmt.Fprintf(sink, "data: \"@%d\"\n", time.Now().UnixNano())
	fmt.Fprintln(sink) // This is read only after the event has been counted.

	g.mu.Lock()
	defer g.mu.Unlock()
	if g.broken == nil || len(g.delays) != 1 {
		t.Errorf("the group has the error %v and the delays %v, want an error and one delay", g.broken, g.delays)
	}
}
