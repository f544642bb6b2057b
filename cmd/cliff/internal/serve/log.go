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
	queue *lineQueue
}

// NewLog returns a logger that writes to out.
func NewLog(out io.Writer, verbose bool) *Log {
	level := slog.LevelInfo
	if verbose {
		level = slog.LevelDebug
	}
	queue := &lineQueue{lines: make(chan []byte, maxQueuedLines)}
	go queue.writeTo(out)
	return &Log{slog.New(slog.NewTextHandler(queue, &slog.HandlerOptions{Level: level})), queue}
}

// Dropped counts the lines that were lost.
func (l *Log) Dropped() uint64 { return l.queue.dropped.Load() }

// Flush waits a moment for the queued lines to be written.
func (l *Log) Flush() {
	deadline := time.Now().Add(flushWithin)
	for l.queue.unwritten.Load() > 0 && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
	}
}

type lineQueue struct {
	lines     chan []byte
	unwritten atomic.Int64
	dropped   atomic.Uint64
}

// Write queues one line, which is what slog gives it at a time.
func (q *lineQueue) Write(line []byte) (int, error) {
	q.unwritten.Add(1)
	select {
	case q.lines <- bytes.Clone(line):
	default:
		q.dropped.Add(1)
		q.unwritten.Add(-1)
	}
	return len(line), nil
}

func (q *lineQueue) writeTo(out io.Writer) {
	var reported uint64
	for line := range q.lines {
		if _, err := out.Write(line); err != nil {
			q.dropped.Add(1)
		}
		dropped := q.dropped.Load()
		if dropped > reported && len(q.lines) == 0 {
			slog.New(slog.NewTextHandler(out, nil)).Warn("log lines were dropped", "lines", dropped-reported)
			reported = dropped
		}
		q.unwritten.Add(-1)
	}
}
