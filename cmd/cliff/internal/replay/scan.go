package replay

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"

	"cliffproxy/bench/logs"
	"cliffproxy/cmd/cliff/internal/display"
)

// scan is one pass over the files.
type scan struct {
	plan
	paths   []string
	files   []logs.File
	session string

	skips logs.Skips
	found int // sessions
}

// lead is how many files may be finished while an earlier one is not.
const lead = 1024

// outcome is what one file gave.
type outcome[T any] struct {
	values  []T
	skips   logs.Skips
	claimed chan struct{}
	done    chan struct{}
}

// each reads the files and calls work for each session, on all cores. It
// calls take with the values in the files' order, on its own goroutine. Only
// a file for each core is in memory at once.
func each[T any](s *scan, work func(*logs.Log, *logs.Skips) (T, bool), take func(T)) {
	// A replay makes much garbage and keeps little, so the collector would run all the time.
	debug.SetGCPercent(300)

	readers := make(chan *logs.Reader, runtime.GOMAXPROCS(0))
	for range cap(readers) {
		readers <- &logs.Reader{Files: s.files}
	}
	bar := s.newBar()
	outcomes := make(chan *outcome[T], lead)
	go func() {
		defer close(outcomes)
		var seen logs.Seen
		var previous *outcome[T]
		for _, file := range s.files {
			o := &outcome[T]{claimed: make(chan struct{}), done: make(chan struct{})}
			outcomes <- o
			go func(reader *logs.Reader, previous *outcome[T]) {
				var found []*logs.Log
				found, o.skips = reader.Read(file.Path)
				// Turns are claimed in the files' order, so that every run gives the same report.
				if previous != nil {
					<-previous.claimed
				}
				found = seen.Claim(found, &o.skips)
				close(o.claimed)
				for _, l := range slices.DeleteFunc(found, s.unwanted) {
					if value, ok := work(l, &o.skips); ok {
						o.values = append(o.values, value)
					}
				}
				_ = bar.Add64(file.Size) // a bar that cannot be drawn is no loss
				readers <- reader
				close(o.done)
			}(<-readers, previous)
			previous = o
		}
	}()
	for o := range outcomes {
		<-o.done
		// With --session, what other sessions' files lack is of no interest.
		if s.session == "" || o.values != nil {
			s.skips.Merge(o.skips)
		}
		for _, value := range o.values {
			s.found++
			take(value)
		}
	}
	_ = bar.Finish()
}

func (s *scan) unwanted(l *logs.Log) bool {
	return !strings.Contains(strings.ToLower(l.ID), strings.ToLower(s.session))
}

func (s *scan) newBar() *progressbar.ProgressBar {
	total := int64(1) // a pipe has no size
	for _, file := range s.files {
		total += file.Size
	}
	return progressbar.NewOptions64(total,
		progressbar.OptionSetVisibility(display.IsTerminal(os.Stderr)),
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetDescription("Replaying "+display.Plural(len(s.files), "file")),
		progressbar.OptionSetWidth(30),
		progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(),
	)
}

// errNothing explains why a scan found no session.
func (s *scan) errNothing() error {
	if s.session != "" && len(s.files) > 0 {
		return fmt.Errorf("no session's id holds %q", s.session)
	}
	text := "found no session to replay in"
	for _, path := range s.paths {
		text += "\n  " + display.Inert(path)
	}
	text += "\nName a log of Claude Code, Codex or pi, a request body or a --debug-dir folder.\n"
	return errors.New(strings.TrimSpace(text + skipsText(s.skips.List())))
}
