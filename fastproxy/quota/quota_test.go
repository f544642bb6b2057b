package quota

import (
	"bufio"
	"strings"
	"testing"
	"time"

	"github.com/valyala/fasthttp"
)

func TestRead(t *testing.T) {
	resets := time.Unix(1_800_000_000, 0).UTC()
	for lines, want := range map[string]Windows{
		"anthropic-ratelimit-unified-5h-utilization: 0.07\r\nanthropic-ratelimit-unified-5h-reset: 1800000000\r\n" +
			"anthropic-ratelimit-unified-7d-utilization: 0": {{"5h", 7, resets}, {Span: "7d"}},
		"x-codex-primary-used-percent: 12.5\r\nx-codex-primary-window-minutes: 300\r\nx-codex-primary-reset-at: 1800000000\r\n" +
			"x-codex-secondary-used-percent: 100\r\nx-codex-secondary-window-minutes: 10080": {{"5h", 12.5, resets}, {Span: "7d", UsedPercent: 100}},
		"x-codex-primary-used-percent: 3\r\nx-codex-primary-reset-at: 1e30":        {{Span: "primary", UsedPercent: 3}},
		"x-codex-primary-used-percent: NaN\r\nx-codex-secondary-used-percent: Inf": {},
		"request-id: 1": {},
	} {
		var head fasthttp.ResponseHeader
		if err := head.Read(bufio.NewReader(strings.NewReader("HTTP/1.1 200 OK\r\n" + lines + "\r\n\r\n"))); err != nil {
			t.Fatal(err)
		}
		if got := Read(&head); got != want {
			t.Errorf("%q gives %v, want %v", lines, got, want)
		}
	}
}
