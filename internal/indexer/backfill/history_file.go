package backfill

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	"paddock/internal/base/names"
	"paddock/internal/base/textfile"
)

// A record with its raw transaction is some tens of kilobytes.
const maxRecordBytes = 4 << 20

var errNotHistory = errors.New(`expected what "a4 sandbox history --all --json" prints: a list of records, bare or under "items"`)

// fileRecords yields each record of a saved history without holding the file. Several documents may follow each other.
func fileRecords(file io.Reader) iter.Seq2[json.RawMessage, error] {
	return func(yield func(json.RawMessage, error) bool) {
		limited := &io.LimitedReader{R: textfile.Stream(file), N: maxRecordBytes}
		r := &fileReader{limited: limited, decoder: json.NewDecoder(limited), yield: yield}
		err := r.document()
		for err == nil && r.decoder.More() {
			err = r.document()
		}
		switch {
		case err == nil, errors.Is(err, errStopped):
		case limited.N <= 0:
			yield(nil, fmt.Errorf("after record %d: a value is larger than %d MB", r.count, maxRecordBytes>>20))
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			yield(nil, fmt.Errorf("after record %d: the file ends too soon", r.count))
		default:
			yield(nil, fmt.Errorf("after record %d: %w", r.count, err))
		}
	}
}

var errStopped = errors.New("stopped")

type fileReader struct {
	limited *io.LimitedReader
	decoder *json.Decoder
	yield   func(json.RawMessage, error) bool
	count   int
}

func (r *fileReader) document() error {
	opening, err := r.decoder.Token()
	switch {
	case err != nil:
		return err
	case opening == json.Delim('['):
		return r.list()
	case opening != json.Delim('{'):
		return errNotHistory
	}
	missing := errNotHistory
	for r.decoder.More() {
		key, err := r.decoder.Token()
		if err != nil {
			return err
		}
		if name, _ := key.(string); names.Fold(name) != "items" && names.Fold(name) != "actions" {
			err = r.decoder.Decode(new(json.RawMessage))
		} else if opening, err = r.decoder.Token(); opening == json.Delim('[') {
			missing, err = nil, r.list()
		}
		if err != nil {
			return err
		}
	}
	if _, err := r.decoder.Token(); err != nil {
		return err
	}
	return missing
}

func (r *fileReader) list() error {
	for r.decoder.More() {
		r.limited.N = maxRecordBytes
		var record json.RawMessage
		if err := r.decoder.Decode(&record); err != nil {
			return err
		}
		if r.count++; !r.yield(record, nil) {
			return errStopped
		}
	}
	_, err := r.decoder.Token()
	return err
}
