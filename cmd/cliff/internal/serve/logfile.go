package serve

import (
	"errors"
	"io"
	"os"
	"path/filepath"
)

// maxLogBytes bounds the log, and its one older copy.
const maxLogBytes = 4 << 20

// LogFile is the path of a log that several proxies can share. It is opened
// for each line, so that a session with nothing to say creates no file.
type LogFile string

func (f LogFile) Write(line []byte) (int, error) {
	path := string(f)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return 0, err
	}
	if err := f.makeRoom(len(line)); err != nil {
		return 0, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, err
	}
	n, err := file.Write(line)
	return n, errors.Join(err, file.Close())
}

// makeRoom moves the log's lines to the older copy if size more bytes would not
// fit. It copies and empties the file, since launchd holds it open.
func (f LogFile) makeRoom(size int) error {
	path := string(f)
	info, _ := os.Stat(path) // a log that does not exist yet has room
	if info == nil || info.Size()+int64(size) <= maxLogBytes {
		return nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".1", content[max(0, len(content)-maxLogBytes):], 0o600); err != nil {
		return err
	}
	return os.Truncate(path, 0)
}

// boundedStderr returns standard error, or the log file if that is where
// standard error leads, as it does under launchd.
func boundedStderr(file LogFile) io.Writer {
	stderr, _ := os.Stderr.Stat()
	log, _ := os.Stat(string(file))
	if !os.SameFile(stderr, log) {
		return os.Stderr
	}
	// A service that cannot start is started again each second, and each time writes why.
	_ = file.makeRoom(0)
	return file
}
