package ledger

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"

	"paddock/internal/dev/localnet/internal/usercache"
)

const (
	journalMagic = "paddock local chain 1\n"
	// A record starts with its length and its checksum.
	recordHeaderSize = 8
)

// journal is an append-only file of records. It is not synced: it outlives its process, and after a power cut it
// holds some earlier block.
type journal struct {
	file *os.File
	size int64
}

func openJournal(dir string) (*journal, error) {
	if dir == "" {
		file, err := os.CreateTemp("", "paddock-chain-")
		if err != nil {
			return nil, err
		}
		return &journal{file: file}, os.Remove(file.Name())
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(dir, "journal"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := usercache.Lock(file); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", dir, err), file.Close())
	}
	return &journal{file: file}, nil
}

// replay hands over each record with its offset, and cuts off a last one that was only partly written.
func (j *journal) replay(apply func(record []byte, offset int64) error) error {
	info, err := j.file.Stat()
	if err != nil {
		return err
	}
	if info.Size() == 0 {
		return j.write([]byte(journalMagic))
	}
	in := bufio.NewReaderSize(j.file, 1<<20)
	magic := make([]byte, len(journalMagic))
	if _, err := io.ReadFull(in, magic); err != nil || string(magic) != journalMagic {
		return fmt.Errorf("%s is not a local chain's journal; choose another folder", j.file.Name())
	}
	for j.size = int64(len(magic)); ; {
		header, err := in.Peek(recordHeaderSize)
		if err != nil {
			break
		}
		end := j.size + recordHeaderSize + int64(binary.LittleEndian.Uint32(header))
		if end > info.Size() {
			break
		}
		record := make([]byte, end-j.size)
		if _, err := io.ReadFull(in, record); err != nil {
			return err
		}
		if len(record) == recordHeaderSize || crc32.ChecksumIEEE(record[recordHeaderSize:]) != binary.LittleEndian.Uint32(record[4:]) {
			return fmt.Errorf("%s is damaged at byte %d; cut it there, or remove it to start a new chain", j.file.Name(), j.size)
		}
		if err := apply(record, j.size); err != nil {
			return err
		}
		j.size = end
	}
	return j.file.Truncate(j.size)
}

// append fills in the header for which record leaves room, and returns the record's offset.
func (j *journal) append(record []byte) (int64, error) {
	binary.LittleEndian.PutUint32(record, uint32(len(record)-recordHeaderSize))
	binary.LittleEndian.PutUint32(record[4:], crc32.ChecksumIEEE(record[recordHeaderSize:]))
	offset := j.size
	return offset, j.write(record)
}

func (j *journal) write(b []byte) error {
	if _, err := j.file.WriteAt(b, j.size); err != nil {
		return fmt.Errorf("write the chain's journal: %w", err)
	}
	j.size += int64(len(b))
	return nil
}
