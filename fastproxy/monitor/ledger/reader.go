package ledger

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"

	"github.com/bytedance/sonic"
)

// maxLine bounds the memory that reading takes. No row comes near it.
const maxLine = 256 << 10

// batchLines is how many lines one goroutine takes at a time.
const batchLines = 256

// inputLine is a line of a stream, and what decoding made of it.
type inputLine struct {
	number int
	text   string
	row    row
	err    error
}

// batches are used again, since rows are large and would keep the collector busy.
var batches = sync.Pool{New: func() any { return new([batchLines]inputLine) }}

func emptyBatch() []inputLine { return batches.Get().(*[batchLines]inputLine)[:0] }

// Read adds the rows of the named stream. Lines that are no row are counted.
// Decoding is most of the work, so batches of lines are decoded on all cores.
func (s *Summary) Read(name string, r io.Reader) (err error) {
	decoded := make(chan chan []inputLine, runtime.GOMAXPROCS(0))
	decode := func(batch []inputLine) {
		done := make(chan []inputLine, 1)
		decoded <- done
		go func() {
			for i := range batch {
				batch[i].err = batch[i].row.parse(batch[i].text, sonic.UnmarshalString)
			}
			done <- batch
		}()
	}
	go func() {
		defer close(decoded)
		batch := emptyBatch()
		err = eachLine(r, func(number int, line []byte) {
			batch = append(batch, inputLine{number: number, text: string(line)})
			if len(batch) == batchLines {
				decode(batch)
				batch = emptyBatch()
			}
		})
		decode(batch)
	}()
	for done := range decoded {
		batch := <-done
		for i := range batch {
			s.take(name, &batch[i])
		}
		batches.Put((*[batchLines]inputLine)(batch[:batchLines]))
	}
	return err
}

func (s *Summary) take(name string, line *inputLine) {
	switch {
	case line.err == nil:
		s.add(&line.row)
	case errors.Is(line.err, errNewer):
		s.Newer++
	default:
		s.Damaged++
		if s.FirstDamage == "" {
			// The standard decoder's errors name the field.
			cause := new(row).parse(line.text, func(text string, into any) error { return json.Unmarshal([]byte(text), into) })
			s.FirstDamage = fmt.Sprintf("line %d of %s: %v", line.number, name, cause)
		}
	}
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
