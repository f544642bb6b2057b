package pins

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"cliffproxy/codec"
	"cliffproxy/summarize"
	"cliffproxy/summarize/models"
)

// started returns a proxy that has seen each request of a session.
func started(t *testing.T, k talk, overrides ...models.Override) (*proxy, talk) {
	p := newProxy(t, InMemory(), overrides...)
	p.send(k)
	for range 20 {
		k = k.read(1, 3)
		p.send(k)
	}
	return p, k
}

func TestHowLongACacheLasts(t *testing.T) {
	const options = `"prompt_cache_options":{"ttl":"12h"},`
	for _, c := range []struct {
		model, marker, extra string
		ttl                  *float64
		pause                time.Duration
		want                 int
	}{
		{model: "claude-opus-5", marker: fiveMinutes, pause: 303 * time.Second, want: 0},
		{model: "claude-opus-5", marker: fiveMinutes, pause: 310 * time.Second, want: 100},
		{model: "claude-opus-5", marker: anHour, pause: time.Hour, want: 0},
		{model: "claude-opus-5", marker: anHour, pause: 62 * time.Minute, want: 100},
		{model: "claude-opus-5", marker: "null", extra: `"cache_control":` + anHour + ",", pause: 50 * time.Minute, want: 0},
		{model: "claude-opus-5", marker: anHour, ttl: new(1.5), pause: 1520 * time.Millisecond, want: 0},
		{model: "claude-opus-5", marker: anHour, ttl: new(1.5), pause: 1540 * time.Millisecond, want: 100},
		{model: "claude-opus-5", marker: fiveMinutes, ttl: new(0.0), pause: 48 * time.Hour, want: 0},
		{model: "deepseek-chat", marker: fiveMinutes, pause: 48 * time.Hour, want: 0},
		{model: "gpt-5.4", marker: "null", pause: 4 * time.Minute, want: 0},
		{model: "gpt-5.4", marker: "null", pause: 7 * time.Minute, want: 50},
		{model: "gpt-5.4", marker: "null", pause: 40 * time.Minute, want: 83},
		{model: "gpt-5.4", marker: "null", pause: 2 * time.Hour, want: 98},
		{model: "gpt-5.4", marker: "null", ttl: new(60.0), pause: 70 * time.Second, want: 100},
		{model: "gpt-5.4", marker: "null", extra: `"prompt_cache_retention":"24h",`, pause: 2 * time.Hour, want: 0},
		{model: "gpt-6-astra", marker: "null", pause: 25 * time.Minute, want: 0},
		{model: "gpt-6-astra", marker: "null", pause: 40 * time.Minute, want: 50},
		{model: "gpt-6-astra", marker: "null", extra: options, pause: 11 * time.Hour, want: 0},
	} {
		k := newTalk("task")
		k.model = c.model
		k.marker = c.marker
		k.extra = c.extra
		p, k := started(t, k, models.Override{Match: "*", CacheSeconds: c.ttl})
		got := p.wait(c.pause - time.Second).send(k.answer("next"))
		if got.ColdPercent != c.want || got.Pause != c.pause || got.Changed != (Changes{}) {
			t.Errorf("%+v: %+v", c, got.Finding)
		}
	}
}

func TestWhatBreaksACache(t *testing.T) {
	const respelt = `{"input_schema": {"properties": {"file_path": {"type": "string"}}, "type": "object"},
		"description": "Reads a fil\u0065.", "name": "Read", "cache_control": {"type": "ephemeral"}}`
	for name, c := range map[string]struct {
		change func(*talk)
		want   Changes
		cold   int
	}{
		"nothing":             {change: func(*talk) {}},
		"a deferred tool":     {change: func(k *talk) { k.tools += `,{"name":"Late","defer_loading":true}` }},
		"a tool's spelling":   {change: func(k *talk) { k.tools = respelt }},
		"the model":           {func(k *talk) { k.model = "claude-sonnet-5" }, Changes{Model: true}, 100},
		"the system prompt":   {func(k *talk) { k.system += " Be brief." }, Changes{System: true}, 100},
		"a tool's schema":     {func(k *talk) { k.tools = strings.Replace(k.tools, "string", "number", 1) }, Changes{Tools: true}, 100},
		"the first message":   {func(k *talk) { *k = k.revise(0, "task", "job") }, Changes{History: true}, 100},
		"an early message":    {func(k *talk) { *k = k.revise(2, "line", "row") }, Changes{History: true}, 100},
		"early turns dropped": {func(k *talk) { k.messages = append(k.messages[:1:1], k.messages[5:]...) }, Changes{History: true}, 100},
		"a late message":      {func(k *talk) { *k = k.revise(30, "line", "row") }, Changes{History: true}, 0},
		"the last result":     {change: func(k *talk) { *k = k.revise(40, "line", "row") }},
	} {
		p, k := started(t, newTalk("task"))
		k = k.answer("next").with(c.change)
		if got := p.send(k); got.Changed != c.want || got.ColdPercent != c.cold || got.Lifetime != 5*time.Minute {
			t.Errorf("%s: %+v", name, got.Finding)
		}
		if got := p.send(k.read(1, 3)); got.Changed != (Changes{}) || got.ColdPercent != 0 {
			t.Errorf("the turn after %s: %+v", name, got.Finding)
		}
	}
}

func TestASystemPromptInTheHistoryIsNamedAsOne(t *testing.T) {
	p := newProxy(t, InMemory())
	p.dialect = codec.Chat
	body := func(system string, turns int) []byte {
		messages := fmt.Sprintf(`{"role":"system","content":%q},{"role":"user","content":"task"}`, system)
		for i := range turns {
			messages += fmt.Sprintf(`,{"role":"assistant","content":"a%d"},{"role":"user","content":"u%[1]d"}`, i)
		}
		return []byte(`{"model":"m","messages":[` + messages + `]}`)
	}
	p.post(body("one", 5), summarize.Pin{})
	if got := p.post(body("two", 6), summarize.Pin{}); !got.Changed.System || got.ColdPercent != 100 {
		t.Errorf("%+v", got.Finding)
	}
}

func TestWhoseRequestsKeepACacheWarm(t *testing.T) {
	otherTools := func(k *talk) { k.tools = "" }
	for name, c := range map[string]struct {
		// between runs four minutes after the session's last request, and four before its next.
		between func(*proxy, talk)
		cold    int
	}{
		"none":          {func(*proxy, talk) {}, 100},
		"a retry":       {func(p *proxy, k talk) { p.send(k) }, 0},
		"a fork":        {func(p *proxy, k talk) { p.send(k.answer("subtask")) }, 0},
		"a title":       {func(p *proxy, _ talk) { p.send(newTalk("name this task").with(otherTools)) }, 100},
		"a side branch": {func(p *proxy, k talk) { p.send(k.answer("sum up").with(otherTools)) }, 100},
		"a count": {func(p *proxy, k talk) {
			p.purpose = codec.CountTokens
			p.send(k)
			p.purpose = codec.Generate
		}, 100},
		"a failure": {func(p *proxy, k talk) {
			p.failing = true
			p.send(k.answer("next"))
		}, 100},
	} {
		p, k := started(t, newTalk("task"))
		c.between(p.wait(4*time.Minute), k)
		if got := p.wait(4 * time.Minute).send(k.answer("next")); got.ColdPercent != c.cold {
			t.Errorf("after %s: %+v", name, got.Finding)
		}
	}
}

func TestWhenUnsureTheCacheIsWarm(t *testing.T) {
	for name, next := range map[string]func(*proxy, talk) talk{
		"turns went another way": func(p *proxy, k talk) talk {
			p.wait(time.Hour)
			return k.read(3, 3)
		},
		"another user has the same history": func(p *proxy, k talk) talk {
			p.wait(time.Hour).caller.User = "other"
			return k.answer("next")
		},
		"the clock went back": func(p *proxy, k talk) talk {
			p.wait(-time.Hour)
			return k.answer("next")
		},
		"a fork has worked for long": func(p *proxy, k talk) talk {
			for turns := range 10 {
				p.wait(time.Minute).send(k.answer("subtask").read(turns, 3))
			}
			return k.answer("next")
		},
		"a side branch came between": func(p *proxy, k talk) talk {
			p.send(k.answer("sum up").with(func(k *talk) { k.system = "Sum up." }))
			return k.answer("next")
		},
		"an hour was paid for before": func(p *proxy, k talk) talk {
			p.send(k.with(func(k *talk) { k.marker = anHour }))
			p.send(k.read(1, 3))
			p.wait(20 * time.Minute)
			return k.read(2, 3)
		},
	} {
		p, k := started(t, newTalk("task"))
		if got := p.send(next(p, k)); got.ColdPercent != 0 {
			t.Errorf("%s: %+v", name, got.Finding)
		}
	}
}

func TestAColdCacheWithNothingToCutLeavesNoPin(t *testing.T) {
	p, k := started(t, newTalk("task"))
	p.settings.Trim = summarize.TrimNever
	got := p.wait(time.Hour).send(k.answer("next"))
	if got.ColdPercent != 100 || got.Cut != summarize.NoCut || p.store.pins.count != 0 {
		t.Errorf("%d pins after %+v", p.store.pins.count, got.Report)
	}
}

// cutting returns a proxy whose next request will be cut whatever the policy, so that a cold one leaves a pin.
func cutting(t *testing.T) (*proxy, talk) {
	p := newProxy(t, InMemory())
	p.settings.Trim = summarize.TrimAlways
	k := newTalk("task").read(30, 200)
	p.send(k)
	return p, k
}

func TestWhereAColdPinWouldDoHarmThereIsNone(t *testing.T) {
	otherModel := func(k *talk) { k.model = "claude-sonnet-5" }
	for name, c := range map[string]struct {
		play func(*proxy, talk) sent
		pins int
	}{
		"a pause":     {func(p *proxy, k talk) sent { return p.wait(time.Hour).send(k.read(1, 200)) }, 1},
		"a new model": {func(p *proxy, k talk) sent { return p.send(k.read(1, 200).with(otherModel)) }, 1},
		"a retry after another pause": {func(p *proxy, k talk) sent {
			p.wait(time.Hour).send(k.read(1, 200))
			return p.wait(time.Hour).send(k.read(1, 200))
		}, 1},
		"the same messages to another model": {func(p *proxy, k talk) sent { return p.send(k.with(otherModel)) }, 0},
		"a history that changes on every turn": {func(p *proxy, k talk) sent {
			k = k.read(1, 200).revise(50, "line", "row")
			p.send(k)
			return p.wait(time.Hour).send(k.read(1, 200).revise(52, "line", "row"))
		}, 0},
	} {
		p, k := cutting(t)
		got := c.play(p, k)
		if got.ColdPercent != 100 || got.Cut == summarize.NoCut || p.store.pins.count != c.pins {
			t.Errorf("%s: %d pins after %v, %+v", name, p.store.pins.count, got.Cut, got.Finding)
		}
	}
}
