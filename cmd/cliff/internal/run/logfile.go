package run

import (
	"errors"
	"os"
	"path/filepath"
)

// maxLogBytes bounds the log, and its one older copy.
const maxLogBytes = 4 << 20

// logFile is the path of a log that several proxies can share. It is opened
// for each line, so that a session with nothing to say creates no file.
type logFile string

func (f logFile) Write(line []byte) (int, error) {
	path := string(f)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return 0, err
	}
	if info, err := os.Stat(path); err == nil && info.Size()+int64(len(line)) > maxLogBytes {
		if err := rotate(path); err != nil {
			return 0, err
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, err
	}
	n, err := file.Write(line)
	return n, errors.Join(err, file.Close())
}

// rotate copies the log and empties it. It does not rename it, since the
// service on macOS holds the same file open.
func rotate(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".1", content[max(0, len(content)-maxLogBytes):], 0o600); err != nil {
		return err
	}
	return os.Truncate(path, 0)
}
