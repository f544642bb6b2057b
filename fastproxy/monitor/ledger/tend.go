package ledger

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/bytedance/sonic"
	"github.com/google/renameio/v2"
)

const tendEvery = 10 * time.Minute

// Tend starts the ledger's upkeep, which goes on until Close: it closes each month's file, and
// sums new rows ahead of any query. Unless keepMonths is 0, it deletes the rows from before
// that many whole months. Several proxies may tend one ledger.
func (l *Ledger) Tend(keepMonths int, log *slog.Logger) {
	ctx, stop := context.WithCancel(context.Background())
	l.stopTending = stop
	l.tending.Go(func() {
		for ctx.Err() == nil {
			if err := l.tend(ctx, time.Now(), keepMonths); err != nil && ctx.Err() == nil {
				log.Warn("the ledger cannot be rotated, summed or expired; requests go on", "error", err)
			}
			select {
			case <-ctx.Done():
			case <-time.After(tendEvery):
			}
		}
	})
}

// Close ends the upkeep. It does not wait long for a disk that hangs.
func (l *Ledger) Close() {
	l.stopTending()
	finishesInTime(l.tending.Wait)
}

func (l *Ledger) tend(ctx context.Context, now time.Time, keepMonths int) error {
	err := l.rotate(now)
	if keepMonths > 0 {
		err = errors.Join(err, l.expire(ctx, startOfMonth(now, keepMonths)))
	}
	return errors.Join(err, l.renewIndexes(ctx))
}

// rotate closes the open file if it began in an earlier month, under the date of its first row.
func (l *Ledger) rotate(now time.Time) error {
	if _, due := l.rotationDue(now); !due {
		return nil
	}
	lock, err := lockDirectory(l.path, syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer lock.Close()
	first, due := l.rotationDue(now) // Another proxy may have been quicker.
	if !due {
		return nil
	}
	extension := filepath.Ext(l.path)
	dated := strings.TrimSuffix(l.path, extension) + "-" + first.In(now.Location()).Format(time.DateOnly)
	closed := dated + extension
	for n := 2; exists(closed) || exists(closed+".gz"); n++ {
		closed = fmt.Sprintf("%s.%d%s", dated, n, extension)
	}
	return os.Rename(l.path, closed)
}

// rotationDue is never true of a link or a device, by which the user has sent the rows elsewhere.
func (l *Ledger) rotationDue(now time.Time) (first time.Time, due bool) {
	if info, err := os.Lstat(l.path); err != nil || !info.Mode().IsRegular() {
		return first, false
	}
	var found bool
	_ = withFile(l.path, func(f *file) error { // The writer reports a file that cannot be opened.
		for offset := int64(0); !found && offset < f.info.Size(); offset = f.nextLine(offset) {
			first, found = f.timeAfter(offset)
		}
		return nil
	})
	return first, found && first.Before(startOfMonth(now, 0))
}

// expire deletes the rows from before a time, in the files that the ledger has closed itself.
func (l *Ledger) expire(ctx context.Context, before time.Time) error {
	closed, err := l.closedFiles()
	for _, c := range closed {
		if c.own {
			err = errors.Join(err, ignoreMissing(withFile(c.path, func(f *file) error { return l.expireIn(ctx, f, before) })))
		}
	}
	return err
}

func (l *Ledger) expireIn(ctx context.Context, f *file, before time.Time) error {
	l.turn.Lock()
	x := loadIndex(l.indexPath(f.info), f)
	first, err := x.sumAll(ctx)
	x.save()
	l.turn.Unlock()
	if err != nil || first.IsZero() || !first.Before(before) {
		return err
	}

	rest, err := renameio.NewPendingFile(f.Name(), renameio.WithPermissions(0o600), renameio.WithTempDir(filepath.Dir(f.Name())))
	if err != nil {
		return err
	}
	defer rest.Cleanup() //nolint:errcheck // It only removes what was not used.
	kept, err := copyRowsFrom(ctx, rest, f, before)
	switch {
	case err != nil:
		return err
	case kept == 0:
		return os.Remove(f.Name())
	}
	// The files are ordered by when they were last written to.
	if err := os.Chtimes(rest.Name(), time.Time{}, f.info.ModTime()); err != nil {
		return err
	}
	return rest.CloseAtomicallyReplace()
}

// copyRowsFrom copies the lines that have a time from since on, those of a later format too. It counts them.
func copyRowsFrom(ctx context.Context, to io.Writer, f *file, since time.Time) (kept int, err error) {
	text, err := f.text()
	if err != nil {
		return 0, err
	}
	if f.compressed() {
		compressor := gzip.NewWriter(to)
		defer func() { err = errors.Join(err, compressor.Close()) }()
		to = compressor
	}
	out := bufio.NewWriter(to)
	_, err = eachLine(interruptible{ctx, text}, func(_ int, line []byte) {
		var r struct {
			Time timestamp `json:"ts"`
		}
		if sonic.Unmarshal(line, &r) == nil && !r.Time.Before(since) {
			kept++
			fmt.Fprintf(out, "%s\n", line)
		}
	})
	return kept, errors.Join(err, out.Flush())
}

// interruptible is a reader that fails once its context has ended.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}

// sumAll sums every block, and returns the time of the file's earliest row.
func (x *index) sumAll(ctx context.Context) (first time.Time, err error) {
	var all cell
	for start, end := range x.file.bounds(x.file.wholeLines()) {
		if err := ctx.Err(); err != nil {
			return first, err
		}
		b, err := x.summed(x.known(start, end), start, end)
		if err != nil {
			return first, err
		}
		if b.Found.Rows > 0 {
			all.cover(b.First, b.Last)
		}
	}
	return all.First, nil
}

// renewIndexes brings each file's index up to date, and deletes those of files that are gone.
func (l *Ledger) renewIndexes(ctx context.Context) error {
	old, _ := os.ReadDir(l.indexDir()) // A small ledger has none.
	inUse := map[string]bool{}
	err := l.eachIndex(&l.turn, func(x *index) error {
		if x.path == "" || x.file.info.Size() < min(worthSaving, blockBytes) {
			return nil
		}
		inUse[filepath.Base(x.path)] = true
		_, err := x.sumAll(ctx)
		return err
	})
	if err != nil {
		return err
	}
	for _, entry := range old {
		if !inUse[entry.Name()] {
			err = errors.Join(err, ignoreMissing(os.Remove(filepath.Join(l.indexDir(), entry.Name()))))
		}
	}
	return err
}
