package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/bytedance/sonic"
)

// chunkBytes is how much one worker takes at a time, and the longest line.
const chunkBytes = 256 << 10

// Read adds the rows of the named stream, on all cores. Lines that are no row
// are counted.
func (s *Summary) Read(name string, r io.Reader) error {
	workers := make([]worker, min(runtime.GOMAXPROCS(0), 8))
	source := chunks{r: r}
	var running sync.WaitGroup
	for i := range workers {
		workers[i].sum = NewSummary(s.since)
		workers[i].sum.anyModel = s.anyModel
		running.Go(func() { workers[i].drain(&source) })
	}
	running.Wait()
	slices.SortFunc(workers, func(a, b worker) int { return a.damagedLine - b.damagedLine })
	for _, w := range workers {
		s.merge(w.sum)
		if w.damage != nil && s.FirstDamage == "" {
			s.FirstDamage = fmt.Sprintf("line %d of %s: %v", w.damagedLine, name, w.damage)
		}
	}
	if errors.Is(source.err, io.EOF) || errors.Is(source.err, io.ErrUnexpectedEOF) {
		return nil
	}
	return source.err
}

type worker struct {
	sum *Summary
	// The first damage that this worker met.
	damage      error
	damagedLine int
}

func (w *worker) drain(source *chunks) {
	buf, r := make([]byte, chunkBytes), &row{Rules: map[string]int{}}
	for chunk, line := source.next(buf); len(chunk) > 0; chunk, line = source.next(buf) {
		// A row's strings are views of buf; the summary copies those that it keeps.
		for text := range strings.Lines(unsafe.String(unsafe.SliceData(chunk), len(chunk))) {
			line++
			// Joining files leaves byte order marks inside, and a crash can leave zeros.
			if text = strings.TrimLeft(strings.TrimSpace(text), "\ufeff\x00"); text != "" {
				w.take(r, text, line)
			}
		}
	}
}

func (w *worker) take(r *row, text string, line int) {
	switch err := r.parse(text, sonic.UnmarshalString); {
	case err == nil:
		w.sum.add(r)
	case errors.Is(err, errNewer):
		w.sum.Newer++
	default:
		w.sum.Damaged++
		if w.damage == nil {
			// The standard decoder's errors name the field.
			w.damage = r.parse(text, func(text string, into any) error { return json.Unmarshal([]byte(text), into) })
			w.damagedLine = line
		}
	}
}

// chunks hands out a stream in runs of whole lines.
type chunks struct {
	mu    sync.Mutex
	r     io.Reader
	rest  []byte
	err   error
	lines int
	// overlong is set inside a line that fills a whole chunk.
	overlong bool
}

// next fills buf and returns the whole lines in it, or nothing at the end,
// and how many lines came before. A line that is longer than buf is cut short.
func (c *chunks) next(buf []byte) (lines []byte, before int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.err == nil {
		held := copy(buf, c.rest)
		var n int
		n, c.err = io.ReadFull(c.r, buf[held:])
		chunk := buf[:held+n]
		if c.overlong {
			var ended bool
			_, chunk, ended = bytes.Cut(chunk, []byte("\n"))
			c.overlong = !ended
		}
		end := bytes.LastIndexByte(chunk, '\n') + 1
		if c.err != nil {
			end = len(chunk)
		} else if end == 0 && len(chunk) == len(buf) {
			end, c.overlong = len(chunk), true
		}
		c.rest = append(c.rest[:0], chunk[end:]...)
		if end > 0 {
			before = c.lines
			c.lines += max(bytes.Count(chunk[:end], []byte("\n")), 1)
			return chunk[:end], before
		}
	}
	return nil, c.lines
}
