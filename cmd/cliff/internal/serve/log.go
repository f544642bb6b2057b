package serve

import (
	"bytes"
	"io"
	"log/slog"
	"sync/atomic"
	"time"
)

const (
	maxQueuedLines = 1024
	// flushWithin bounds how long a log that nobody reads can delay the exit.
	flushWithin = time.Second
)

// Log is the proxy's logger. It never waits for its output, so a pipe that
// nobody drains holds up no request: lines past a bound are dropped and counted.
type Log struct {
	*slog.Logger
	level     slog.LevelVar
	lines     chan []byte
	unwritten atomic.Int64
	dropped   atomic.Uint64
}

// NewLog returns a logger that writes to out.
func NewLog(out io.Writer, verbose bool) *Log {
	l := &Log{lines: make(chan []byte, maxQueuedLines)}
	l.Logger = slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{Level: &l.level}))
	l.setVerbose(verbose)
	go l.writeTo(out)
	return l
}

// setVerbose says whether each request is logged.
func (l *Log) setVerbose(verbose bool) {
	level := slog.LevelInfo
	if verbose {
		level = slog.LevelDebug
	}
	l.level.Set(level)
}

// Flush waits a moment for the queued lines to be written.
func (l *Log) Flush() {
	deadline := time.Now().Add(flushWithin)
	for l.unwritten.Load() > 0 && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
	}
}

// Write queues one line, which is what slog gives it at a time.
func (l *Log) Write(line []byte) (int, error) {
	l.unwritten.Add(1)
	select {
	case l.lines <- bytes.Clone(line):
	default:
		l.dropped.Add(1)
		l.unwritten.Add(-1)
	}
	return len(line), nil
}

func (l *Log) writeTo(out io.Writer) {
	var reported uint64
	for line := range l.lines {
		if _, err := out.Write(line); err != nil {
			l.dropped.Add(1)
		}
		dropped := l.dropped.Load()
		if dropped > reported && len(l.lines) == 0 {
			slog.New(slog.NewTextHandler(out, nil)).Warn("log lines were dropped", "lines", dropped-reported)
			reported = dropped
		}
		l.unwritten.Add(-1)
	}
}
