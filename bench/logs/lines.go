package logs

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cliffproxy/bench/wire"
)

// maxRecordBytes bounds a line or a request body, as decompressed.
const maxRecordBytes = 256 << 20

var errTooLong = errors.New("a record is over 256 MiB")

// records yields a file's JSON objects: one a line, or one over many lines.
// It notes at the place what it cannot read.
func records(content io.Reader, at *place) iter.Seq[record] {
	return func(yield func(record) bool) {
		text, err := unpack(content)
		if err != nil {
			at.fail(err)
			return
		}
		defer text.Close()
		var split splitter
		lines := bufio.NewScanner(transform.NewReader(text, unicode.BOMOverride(transform.Nop)))
		lines.Buffer(nil, maxRecordBytes)
		lines.Split(split.next)
		for at.line = 1; lines.Scan(); at.line++ {
			for rest := trim(lines.Bytes()); len(rest) > 0; rest = trim(rest) {
				var rec record
				rec, rest = firstRecord(rest)
				if rec == nil {
					at.skip(split.fault(), "")
				} else if !yield(rec) {
					return
				}
			}
		}
		if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
			at.fail(errTooLong)
		} else if err != nil {
			at.fail(err)
		}
	}
}

// trim drops space, and the byte order mark at a seam of joined logs.
func trim(line []byte) []byte { return bytes.Trim(line, " \t\r\n\ufeff") }

// firstRecord allows for a line that holds several, as it does where an agent
// resumed a log that had no final newline.
func firstRecord(line []byte) (rec record, rest []byte) {
	if rec = object(line); rec != nil {
		return rec, nil
	}
	first, _ := wire.NewDecoder(line).ReadValue() // nil if the line starts with no JSON
	if rec = object(first); rec != nil {
		return rec, line[len(first):]
	}
	return nil, nil
}

// unpack undoes the compression that a file's first bytes announce.
func unpack(content io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReaderSize(content, 64<<10)
	switch magic, _ := buffered.Peek(4); { // the next read repeats an error
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		return gzip.NewReader(buffered)
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")):
		decoder, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(buffered), nil
}

// splitter cuts a file into lines, unless it is one indented JSON object.
type splitter struct {
	started  bool
	indented bool
	searched int  // how much of the present line is known to hold no newline
	unended  bool // the latest line ran into the end of the file
}

func (s *splitter) next(data []byte, atEOF bool) (advance int, token []byte, err error) {
	if s.indented && !atEOF || len(data) == 0 {
		return 0, nil, nil
	}
	if s.indented {
		s.indented = false
		if object(data) != nil {
			return len(data), data, nil
		}
	}
	line := data
	n := bytes.IndexByte(data[s.searched:], '\n')
	s.unended = n < 0
	if !s.unended {
		line = data[:s.searched+n+1]
	} else if !atEOF {
		s.searched = len(data)
		return 0, nil, nil
	}
	s.searched = 0
	if first := bytes.TrimSpace(line); !s.started && len(first) > 0 {
		s.started = true
		s.indented = first[0] == '{' && bytes.ContainsAny(first[len(first)-1:], "{[,")
		if s.indented {
			return s.next(data, atEOF)
		}
	}
	return len(line), line, nil
}

func (s *splitter) fault() Reason {
	if s.unended {
		return HalfWritten
	}
	return NotJSON
}
