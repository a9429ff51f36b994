// Package pack compresses the JSON that history keeps: raw transactions and their decoded effects.
//
// A value is a few kilobytes, which is too little for a compressor to learn from. So each is compressed against a
// dictionary of the keys, log lines and addresses that most transactions share, and little but what is its own is stored.
package pack

import (
	"bytes"
	_ "embed"
	"fmt"

	"github.com/klauspost/compress/zstd"
)

// The dictionary has each common address in base58, and in the three forms that base64 can give it inside a transaction.
// Stored values name this dictionary by its id and cannot be read without it, so its bytes never change.
// A better one would take the next id, and the decoder would keep both.
//
//go:embed dictionary_1.txt
var dictionary []byte

const dictionaryID = 1

// maxUnpackedBytes is far above any transaction. It stops a damaged value from taking a service's memory.
const maxUnpackedBytes = 32 << 20

var zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}

// A value of thoroughBytes or more is packed with more care. Postgres keeps a long value in chunks of 1,996 bytes, four
// to a page. The care gets a trade's transaction into one chunk, which saves a quarter of its disk. Higher levels
// copy megabytes of tables for each value.
const thoroughBytes = 6000

// Only options that are out of range make these fail.
var (
	quickEncoder, _    = newEncoder(zstd.SpeedFastest)
	thoroughEncoder, _ = newEncoder(zstd.SpeedDefault)
	decoder, _         = zstd.NewReader(nil, zstd.WithDecoderDictRaw(dictionaryID, dictionary), zstd.WithDecoderMaxMemory(maxUnpackedBytes))
)

func newEncoder(level zstd.EncoderLevel) (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, zstd.WithEncoderDictRaw(dictionaryID, dictionary), zstd.WithEncoderLevel(level),
		zstd.WithWindowSize(128<<10), zstd.WithEncoderConcurrency(2))
}

// Pack compresses a value. An empty one stays as it is.
func Pack(value []byte) []byte {
	if len(value) == 0 {
		return value
	}
	encoder := quickEncoder
	if len(value) >= thoroughBytes {
		encoder = thoroughEncoder
	}
	return encoder.EncodeAll(value, make([]byte, 0, len(value)/3))
}

// Unpack gives back what was packed. JSON that was stored as it is, as when someone mends a record by SQL, reads too.
func Unpack(stored []byte) ([]byte, error) {
	if !bytes.HasPrefix(stored, zstdMagic) {
		return stored, nil
	}
	value, err := decoder.DecodeAll(stored, nil)
	if err != nil {
		return nil, fmt.Errorf("unpack a stored value: %w", err)
	}
	return value, nil
}
