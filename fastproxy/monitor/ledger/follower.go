package ledger

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"
)

// Follower sums a growing ledger by day and user. It reads nothing
// until it is asked, and then only what is new.
type Follower struct {
	path string

	mu      sync.Mutex
	file    os.FileInfo
	offset  int64
	summary *Summary
}

// NewFollower returns a follower of the ledger at path.
func NewFollower(path string) *Follower { return &Follower{path: path} }

// CatchUp reads the new rows and lends the sum to use. While there is no
// file, it does nothing.
func (f *Follower) CatchUp(use func(*Summary)) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	file, err := os.Open(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		f.file = nil
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if err := f.readNew(file); err != nil {
		f.file = nil
		return err
	}
	use(f.summary)
	return nil
}

func (f *Follower) readNew(file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if f.file == nil || !os.SameFile(info, f.file) || info.Size() < f.offset {
		f.file = info
		f.offset = 0
		f.summary = NewSummary(time.Time{}.Local())
		f.summary.anyModel = true
	}
	// Stop before a last line that someone may still be writing.
	tail := make([]byte, min(info.Size()-f.offset, 4096))
	start := info.Size() - int64(len(tail))
	if _, err := file.ReadAt(tail, start); err != nil {
		return err
	}
	end := start + int64(bytes.LastIndexByte(tail, '\n')+1)
	if end == f.offset {
		return nil
	}
	err = f.summary.Read(f.path, io.NewSectionReader(file, f.offset, end-f.offset))
	f.offset = end
	return err
}
