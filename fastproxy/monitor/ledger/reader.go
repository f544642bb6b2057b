package ledger

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/bytedance/sonic"
)

// maxLine bounds the memory that reading takes. No row comes near it.
const maxLine = 256 << 10

// Read adds the rows of the named stream. Lines that are no row are counted.
func (s *Summary) Read(name string, stream io.Reader) error {
	r := row{Rules: map[string]int{}}
	return eachLine(stream, func(number int, line []byte) {
		clear(r.Rules)
		r = row{Rules: r.Rules}
		err := r.parse(line, sonic.Unmarshal)
		switch {
		case err == nil:
			s.add(&r)
		case errors.Is(err, errNewer):
			s.Newer++
		default:
			s.Damaged++
			if s.FirstDamage == "" {
				// The standard decoder's errors name the field.
				s.FirstDamage = fmt.Sprintf("line %d of %s: %v", number, name, new(row).parse(line, json.Unmarshal))
			}
		}
	})
}

// eachLine visits the lines that are not blank. Of one over maxLine, it visits the start.
func eachLine(r io.Reader, visit func(number int, line []byte)) error {
	lines := bufio.NewReaderSize(r, maxLine)
	for number := 1; ; number++ {
		line, err := lines.ReadSlice('\n')
		// Joining files leaves byte order marks inside, and a crash can leave zeros.
		line = bytes.TrimLeft(bytes.TrimSpace(line), "\ufeff\x00")
		if len(line) > 0 {
			visit(number, line)
		}
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = lines.ReadSlice('\n')
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}
