package logs

import (
	"fmt"
	"strings"
	"testing"
)

// exchanges gives the time and the usage of each request in a log.
func exchanges(log string) string {
	// The records below have a time of day in place of a whole timestamp.
	log = strings.ReplaceAll(log, `"at":"`, `"timestamp":"2026-03-01T`)
	logs, _ := read(log)
	var list []string
	for _, p := range logs[0].Parts {
		for _, boundary := range p.Boundaries() {
			e := p.Recorded[boundary]
			list = append(list, fmt.Sprint(e.Time.Format("15:04"), e.Usage))
		}
	}
	return strings.Join(list, ", ")
}

func TestEachRequestHasItsTimeAndUsage(t *testing.T) {
	codexItem := func(at, role string) string {
		return fmt.Sprintf(`{"at":"%s:00Z","type":"response_item","payload":{"type":"message","role":%q,"content":"x"}}`+"\n", at, role)
	}
	codexCount := func(total, input int) string {
		return fmt.Sprintf(`{"type":"event_msg","payload":{"type":"token_count","info":{"total_token_usage":{"input_tokens":%d},`+
			`"last_token_usage":{"input_tokens":%d,"cached_input_tokens":20,"output_tokens":7}}}}`+"\n", total, input)
	}
	const codex = "09:00{80 20 0 0 7}, 09:30{180 20 0 0 7}"

	for name, test := range map[string]struct{ log, want string }{
		"Claude Code, whose reply has a record for each block": {`
{"type":"user","uuid":"1","at":"09:00:00Z","message":{"content":"a"}}
{"type":"assistant","uuid":"2","at":"09:01:00Z","message":{"id":"m","content":"b","usage":{"input_tokens":3,"output_tokens":1}}}
{"type":"assistant","uuid":"3","at":"09:02:00Z","message":{"id":"m","content":"c","usage":{"input_tokens":3,"output_tokens":90}}}
{"type":"user","uuid":"4","at":"09:30:00Z","message":{"content":"d"}}
{"type":"assistant","uuid":"5","at":"09:31:00Z","message":{"id":"n","content":"e","usage":{"input_tokens":-1,"cache_read_input_tokens":20,` +
			`"cache_creation_input_tokens":50,"cache_creation":{"ephemeral_1h_input_tokens":40},"output_tokens":1e30}}}`,
			"09:00{3 0 0 0 90}, 09:30{0 20 50 40 0}"},
		"Codex, which repeats a count at the next prompt": {
			codexItem("09:00", "user") + codexItem("09:01", "assistant") + codexCount(100, 100) +
				codexItem("09:30", "user") + codexCount(100, 100) + codexItem("09:31", "assistant") + codexCount(300, 200), codex},
		"Codex, with each count before its reply": {
			codexItem("09:00", "user") + codexCount(100, 100) + codexItem("09:01", "assistant") +
				codexItem("09:30", "user") + codexCount(300, 200) + codexItem("09:31", "assistant"), codex},
		"pi": {`
{"type":"message","at":"09:00:00Z","message":{"role":"user","content":"a"}}
{"type":"message","at":"09:01:00Z","message":{"role":"assistant","content":"b","usage":{"input":1,"cacheRead":2,"cacheWrite":3,"output":4}}}`,
			"09:00{1 2 3 0 4}"},
	} {
		if got := exchanges(test.log); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
