package measure

import (
	"time"

	"cliffproxy/bench/provider"
	"cliffproxy/bench/session"
	"cliffproxy/codec"
)

// What the model is taken to spend on fetching a text that it has lost.
const (
	rereadTokens       = 2500
	rereadOutputTokens = 100
)

// cacheLifetime is the longest pause that a session's cache survives. OpenAI's
// expires by chance, and in recorded logs is mostly gone after ten minutes.
func cacheLifetime(s *session.Session) time.Duration {
	switch {
	case s.Dialect != codec.Anthropic:
		return 10 * time.Minute
	case s.HourMarkers:
		return time.Hour
	}
	return 5 * time.Minute
}

// asRecorded returns a copy of the session that is made to resemble its log's
// usage: its markers have the lifetime that was paid for, and a stand-in prompt
// makes the first request that counts as large as it was reported to be.
func asRecorded(s *session.Session, first int) (*session.Session, error) {
	fitted := *s
	fitted.HourMarkers = s.WroteForAnHour()

	bare := fitted
	bare.PromptBytes = 1
	cursor := bare.Cursor()
	if first >= cursor.Len() {
		return &fitted, nil
	}
	reported := s.Recorded[cursor.Boundary(first)].Usage.Prompt()
	if reported == 0 {
		return &fitted, nil
	}
	var judge provider.Judge
	if _, err := judge.Read(s.Dialect, cursor.Request(first)); err != nil {
		return nil, err
	}
	lacking := min(float64(reported)-judge.Tokens(), maxPromptTokens)
	fitted.PromptBytes = max(int(lacking*provider.DefaultBytesPerToken), 1)
	return &fitted, nil
}

// maxPromptTokens keeps a damaged count in a log from filling the memory. No
// model takes a longer prompt.
const maxPromptTokens = 1_000_000

// reread is the bill for the extra request that a blind turn stands for: the
// context is read again, and the lost text is added to it.
func reread(blind provider.Bill, hour bool) provider.Bill {
	b := provider.Bill{
		Dialect: blind.Dialect, Tokens: blind.Tokens + rereadTokens,
		Read: blind.Tokens, Written: rereadTokens, Output: rereadOutputTokens,
	}
	if hour {
		b.WrittenHour = rereadTokens
	}
	return b
}

// billOf is the bill that a provider's reported usage describes.
func billOf(d *codec.Dialect, u codec.Usage) provider.Bill {
	return provider.Bill{
		Dialect: d, Tokens: float64(u.Prompt()), Read: float64(u.CacheRead),
		Written: float64(u.CacheWrite), WrittenHour: float64(u.CacheWriteHour), Output: float64(u.Output),
	}
}
