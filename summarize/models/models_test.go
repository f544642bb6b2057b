package models_test

import (
	"strings"
	"testing"

	"cliffproxy/summarize/models"
)

func TestModelTable(t *testing.T) {
	window := 32_000
	table, err := models.New(models.Override{Match: "Local/*", Window: &window})
	if err != nil {
		t.Fatal(err)
	}
	type row struct {
		name        string
		window      int
		read, write float64
		bound       bool
	}
	for name, want := range map[string]row{
		"claude-sonnet-4-20250514":                     {"claude-sonnet-4", 200_000, 0.1, 1.25, false},
		"us.anthropic.claude-sonnet-4-5-20250929-v1:0": {"claude-sonnet-4", 200_000, 0.1, 1.25, false},
		"anthropic/claude-opus-4.6":                    {"claude-opus-4-6", 1_000_000, 0.1, 1.25, false},
		"claude-opus-5":                                {"claude-opus-5", 1_000_000, 0.1, 1.25, false},
		"claude-opus-5-5":                              {"claude-opus-5-5", 1_000_000, 0.05, 1.25, true},
		"claude-mythos-5-1":                            {"claude-fable-5-1", 1_000_000, 0.025, 1.25, true},
		"claude-opus-5-12":                             {"claude", 0, 0.1, 1.25, true},
		"openai/GPT-5":                                 {"gpt-5", 272_000, 0.1, 1, false},
		"gpt-5-2025-08-07":                             {"gpt-5", 272_000, 0.1, 1, false},
		"gpt-5.1-codex":                                {"gpt-5", 272_000, 0.1, 1, false},
		"gpt-5.6-sol":                                  {"gpt", 0, 0.1, 1.25, false},
		"local/qwen":                                   {"other", 32_000, 0.1, 1.25, false},
		"":                                             {"other", 0, 0.1, 1.25, false},
	} {
		if m := table.Lookup(name); (row{m.Name, m.Window, m.ReadPrice, m.WritePrice, m.Bound}) != want {
			t.Errorf("%s: %+v", name, *m)
		}
	}
	zero := 0.0
	if _, err := models.New(models.Override{Match: "x", BytesPerToken: &zero}); err == nil || !strings.Contains(err.Error(), "bytes_per_token") {
		t.Errorf("a bad override gave %v", err)
	}
}
