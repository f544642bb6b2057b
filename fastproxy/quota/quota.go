// Package quota reads how much of a subscription is used from a provider's reply.
package quota

import (
	"math"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"
)

// Windows holds a subscription's two allowances. One of which the reply says nothing is zero.
type Windows [2]Window

// Window is the allowance for one span of time.
type Window struct {
	// Span is the window's length, as in 5h or 7d.
	Span        string    `json:"window"`
	UsedPercent float64   `json:"used_percent"`
	Resets      time.Time `json:"resets,omitzero"`
}

// headers names the headers that describe one window. Neither provider documents them.
type headers struct {
	used, resets, minutes string
	// toPercent scales the used share, and window names the span where no header does.
	toPercent float64
	window    string
}

var formats = [][len(Windows{})]headers{
	{
		{used: "Anthropic-Ratelimit-Unified-5h-Utilization", resets: "Anthropic-Ratelimit-Unified-5h-Reset", toPercent: 100, window: "5h"},
		{used: "Anthropic-Ratelimit-Unified-7d-Utilization", resets: "Anthropic-Ratelimit-Unified-7d-Reset", toPercent: 100, window: "7d"},
	},
	{
		{used: "X-Codex-Primary-Used-Percent", resets: "X-Codex-Primary-Reset-At", minutes: "X-Codex-Primary-Window-Minutes", toPercent: 1, window: "primary"},
		{used: "X-Codex-Secondary-Used-Percent", resets: "X-Codex-Secondary-Reset-At", minutes: "X-Codex-Secondary-Window-Minutes", toPercent: 1, window: "secondary"},
	},
}

// Read finds the windows in the head of a reply.
func Read(head *fasthttp.ResponseHeader) (quota Windows) {
	for _, format := range formats {
		for i, names := range format {
			used, ok := headerNumber(head, names.used)
			if !ok {
				continue
			}
			quota[i] = Window{Span: names.window, UsedPercent: math.Round(used*names.toPercent*100) / 100}
			if minutes, _ := headerNumber(head, names.minutes); minutes >= 1 {
				quota[i].Span = spanName(int(minutes))
			}
			if seconds, _ := headerNumber(head, names.resets); seconds > 0 {
				quota[i].Resets = time.Unix(int64(seconds), 0).UTC()
			}
		}
	}
	return quota
}

// headerNumber takes only what JSON can hold, both as a number and as a time in seconds.
func headerNumber(head *fasthttp.ResponseHeader, name string) (float64, bool) {
	const largest = 1e11
	text := head.Peek(name)
	if len(text) == 0 {
		return 0, false
	}
	number, err := strconv.ParseFloat(string(text), 64)
	if err != nil || math.IsNaN(number) || number < 0 || number > largest {
		return 0, false
	}
	return number, true
}

func spanName(minutes int) string {
	const hour, day = 60, 24 * 60
	switch {
	case minutes%day == 0:
		return strconv.Itoa(minutes/day) + "d"
	case minutes%hour == 0:
		return strconv.Itoa(minutes/hour) + "h"
	}
	return strconv.Itoa(minutes) + "m"
}
