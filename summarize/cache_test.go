package summarize

import (
	"fmt"
	"testing"

	"cliffproxy/codec"
	"cliffproxy/summarize/models"
)

func TestMarkersAreCountedWhereverTheyStandAndHoweverAMessageIsKnown(t *testing.T) {
	const (
		short = `,"cache_control":{"type":"ephemeral"}`
		hour  = `,"cache_control":{"type":"ephemeral","ttl":"1h"}`
		none  = `,"cache_control":null`
	)
	table, err := models.New()
	if err != nil {
		t.Fatal(err)
	}
	// One engine meets the same messages under each set of markers, and then knows them by their hashes.
	engine := New(table, DefaultStoreBytes)
	settings := Defaults()
	for _, c := range []struct {
		top, tool, system, first, nested, last string
		free, hour                             bool
	}{
		{last: none},
		{system: short, last: short, free: true},
		{tool: hour, system: hour, last: hour, free: true, hour: true},
		{tool: hour, system: hour, last: short, free: true},
		{system: hour, free: true, hour: true},
		{top: hour, free: true, hour: true},
		{tool: short, system: short, first: short, last: short},
		{tool: short, system: short, last: short, free: true},
		{tool: short, system: short, nested: short, last: short},
		{top: short, tool: short, system: short, first: short},
	} {
		body := fmt.Appendf(nil, `{"model":"claude-opus-5"%s,
			"tools":[{"name":"Set","input_schema":{"properties":{"cache_control":{}}}%s}],
			"system":[{"type":"text","text":"rules"%s}],
			"messages":[{"role":"user","content":[{"type":"text","text":"task"%s}]},
			{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"Set","input":{"cache_control":{"ttl":"1h"}}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":[{"type":"text","text":"ok"%s}]%s}]}]}`,
			c.top, c.tool, c.system, c.first, c.nested, c.last)
		for range 2 {
			r := engine.Open(codec.Anthropic, nil)
			if err := r.Read(body); err != nil {
				t.Fatal(err)
			}
			if _, err := r.Rewrite(&settings, Pin{}); err != nil {
				t.Fatal(err)
			}
			if in := r.input(&settings); in.FreeMarker != c.free || in.HourCache != c.hour {
				t.Errorf("%+v: free is %v, and hour %v", c, in.FreeMarker, in.HourCache)
			}
			r.Close()
		}
	}
}
