package dump

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// Dir is a debug directory. It is safe for concurrent use.
type Dir struct {
	path  string
	limit int

	mu    sync.Mutex
	files []entry // oldest first
	total int
}

type entry struct {
	name string
	size int
}

// Open makes the directory if need be. Its dump files, those of earlier runs
// too, are kept within limit bytes. No other file is touched.
func Open(path string, limit int) (*Dir, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	found, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	d := &Dir{path: path, limit: limit}
	for _, file := range found {
		if ours, _ := filepath.Match(ownName, file.Name()); !ours {
			continue
		}
		if info, err := file.Info(); err == nil {
			d.files = append(d.files, entry{file.Name(), int(info.Size())})
			d.total += int(info.Size())
		}
	}
	return d, nil
}

const (
	timeInName = "20060102T150405.000000Z"
	ownName    = "cliff-????????T??????.??????Z-??????.json"
)

// Write adds a file that only its owner can read, and removes the oldest to
// make room. The file appears whole or not at all.
func (d *Dir) Write(file File) error {
	content, err := encode(file)
	if err != nil {
		return err
	}
	if len(content) > d.limit {
		return fmt.Errorf("its %d bytes are over the directory's limit of %d", len(content), d.limit)
	}
	name := "cliff-" + file.Time.UTC().Format(timeInName) + "-" + rand.Text()[:6] + ".json"

	d.mu.Lock()
	defer d.mu.Unlock()
	for d.total+len(content) > d.limit {
		if err := os.Remove(filepath.Join(d.path, d.files[0].name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		d.total -= d.files[0].size
		d.files = d.files[1:]
	}
	partial := filepath.Join(d.path, "."+name+".partial")
	err = os.WriteFile(partial, content, 0o600)
	if err == nil {
		err = os.Rename(partial, filepath.Join(d.path, name))
	}
	if err != nil {
		os.Remove(partial)
		return err
	}
	d.files = append(d.files, entry{name, len(content)})
	d.total += len(content)
	return nil
}

// encode splices the bodies in as they are: the encoder would change their spacing and escapes.
func encode(file File) ([]byte, error) {
	before := file.Before
	after := file.After
	file.Version = Version
	file.Before = nil
	file.After = nil
	content, err := json.Marshal(file)
	if err != nil {
		return nil, err
	}
	if !json.Valid(before) {
		before, _ = json.Marshal(string(before)) // strings always encode
	}
	parts := [][]byte{bytes.TrimSuffix(content, []byte("}")), []byte(",\n\"before\":"), before}
	if len(after) > 0 {
		parts = append(parts, []byte(",\n\"after\":"), after)
	}
	return bytes.Join(append(parts, []byte("}\n")), nil), nil
}
