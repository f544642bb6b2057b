package pins

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"time"
)

// period is the age at which a journal starts a new file. With two files, a
// record is kept for two to four weeks.
const period = 14 * 24 * time.Hour

// journal is a list of records that several processes append to and read. Each
// record is its fields in little-endian order, then their CRC-32. When the file is
// full or old it takes the place of the one before it, so nothing is ever rewritten.
type journal[Record any] struct {
	path string
	// maxRecords bounds each of the two files.
	maxRecords int

	// reading is the file that has been read up to offset. It is kept open so that
	// no new file can get its inode.
	reading *os.File
	offset  int64
	// started is set once the older file has been read. Reading may still be nil, for want of a current one.
	started bool
}

func (j *journal[Record]) olderPath() string { return j.path + ".old" }

func (j *journal[Record]) recordBytes() int { return binary.Size(new(Record)) + crc32.Size }

func (j *journal[Record]) maxBytes() int64 { return int64(j.maxRecords * j.recordBytes()) }

// write appends records, and with none only tidies up. The caller holds the directory's lock.
func (j *journal[Record]) write(records []Record) (err error) {
	var batch []byte
	for i := range records {
		start := len(batch)
		batch, err = binary.Append(batch, binary.LittleEndian, &records[i])
		if err != nil {
			return err
		}
		batch = binary.LittleEndian.AppendUint32(batch, crc32.ChecksumIEEE(batch[start:]))
	}
	if err := j.makeRoom(len(batch)); err != nil || len(batch) == 0 {
		return err
	}
	file, err := os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(batch)
	return errors.Join(err, file.Close())
}

// makeRoom keeps the files within their bounds of age and, with so many more
// bytes, of size. The caller holds the directory's lock.
func (j *journal[Record]) makeRoom(bytes int) error {
	thisPeriod := time.Now().Truncate(period)
	current, err := os.Stat(j.path)
	if err == nil && (current.Size()+int64(bytes) > j.maxBytes() || current.ModTime().Before(thisPeriod)) {
		if err := os.Rename(j.path, j.olderPath()); err != nil {
			return err
		}
	}
	older, err := os.Stat(j.olderPath())
	if err == nil && older.ModTime().Before(thisPeriod.Add(-period)) {
		return os.Remove(j.olderPath())
	}
	return nil
}

// readNew gives take each record that has been written since the last call, and
// may give some again. Only one call may run at a time.
func (j *journal[Record]) readNew(take func(Record)) error {
	if !j.isUpToDate() {
		j.close()
		// The current file is opened first, lest it become the older one in between and be missed.
		current, err := os.Open(j.path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		j.reading = current
		j.started = true
		if older, err := os.Open(j.olderPath()); err == nil {
			_, _ = j.readFrom(older, 0, take) // Its loss is no reason to go without the newer records.
			older.Close()
		}
	}
	if j.reading == nil {
		return nil
	}
	var err error
	j.offset, err = j.readFrom(j.reading, j.offset, take)
	return err
}

// isUpToDate reports whether the files are still those that the last read found.
func (j *journal[Record]) isUpToDate() bool {
	current, err := os.Stat(j.path)
	if j.reading == nil || err != nil {
		return j.started && j.reading == nil && err != nil
	}
	open, err := j.reading.Stat()
	return err == nil && os.SameFile(current, open) && open.Size() >= j.offset
}

// readFrom returns the offset after the last whole record. It steps over what a
// crash or a full disk has torn, a byte at a time, until a checksum fits again.
func (j *journal[Record]) readFrom(file *os.File, offset int64, take func(Record)) (int64, error) {
	data, err := io.ReadAll(io.NewSectionReader(file, offset, j.maxBytes()))
	size := j.recordBytes()
	at := 0
	for at+size <= len(data) {
		fields := data[at : at+size-crc32.Size]
		if crc32.ChecksumIEEE(fields) != binary.LittleEndian.Uint32(data[at+len(fields):]) {
			at++
			continue
		}
		var record Record
		if _, err := binary.Decode(fields, binary.LittleEndian, &record); err != nil {
			return offset, err
		}
		take(record)
		at += size
	}
	return offset + int64(at), err
}

func (j *journal[Record]) close() {
	if j.reading != nil {
		j.reading.Close()
	}
	j.reading = nil
	j.offset = 0
	j.started = false
}
