package backfill

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"

	"paddock/chain"
	"paddock/sandbox"
	"paddock/store"
)

// ImportFile records, as external, the actions of a saved history that the database lacks. Each that has a signature
// is completed from the chain, or kept as the file has it if the node does not know it.
func (b *Backfill) ImportFile(ctx context.Context, file io.ReadSeeker) (*Summary, error) {
	t := b.newTally("import")
	return t.finish(b.importFile(ctx, t, file))
}

// fileImport is one file's import under way.
type fileImport struct {
	*Backfill
	tally *tally
	only  store.Sandbox
	// known holds the sandbox that each id in the file names here; the zero one if none.
	known map[string]store.Sandbox
	page  []fileRecord
}

type fileRecord struct {
	sandbox.Record
	id  uuid.UUID
	box store.Sandbox
}

func (b *Backfill) importFile(ctx context.Context, t *tally, file io.ReadSeeker) (err error) {
	f := &fileImport{Backfill: b, tally: t, known: map[string]store.Sandbox{}}
	if f.only, err = b.onlySandbox(ctx); err != nil {
		return err
	}
	if err := countRecords(t, file, fileRecords); err != nil {
		return err
	}
	number := 0
	for text, err := range fileRecords(file) {
		if number++; err == nil {
			err = f.take(ctx, number, text)
		}
		if err != nil {
			return err
		}
	}
	return f.flush(ctx)
}

// countRecords is a first pass over a file, which finds a broken one before anything is written. It rewinds the file.
func countRecords(t *tally, file io.ReadSeeker, records func(io.Reader) iter.Seq2[json.RawMessage, error]) error {
	for _, err := range records(file) {
		if err != nil {
			return fmt.Errorf("read the file: %w", err)
		}
		t.expect(1)
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return fmt.Errorf("read the file again: %w", err)
	}
	return nil
}

func (f *fileImport) take(ctx context.Context, number int, text json.RawMessage) error {
	record, err := parseFileRecord(text)
	if err != nil {
		f.tally.failed(f.only.ID, "", fmt.Errorf("record %d: %w", number, err))
		return nil
	}
	box, err := f.sandboxOf(ctx, record.SandboxID)
	switch {
	case err != nil:
		return err
	case box.ID == uuid.Nil && f.only.ID == uuid.Nil:
		return fmt.Errorf("record %d names no sandbox of this database: say which it belongs to with --sandbox", number)
	case box.ID == uuid.Nil:
		box = f.only
	}
	if (f.only.ID != uuid.Nil && box.ID != f.only.ID) || (!record.CreatedAt.IsZero() && !f.Scope.covers(record.CreatedAt)) {
		f.tally.skipped(1)
		return nil
	}
	// The same record gets the same id each time, which is what makes a second run change nothing.
	id, err := uuid.Parse(record.ID)
	if err != nil || id == uuid.Nil {
		identity := fmt.Sprint(record.ID, record.Signature, record.CreatedAt.UnixNano(), record.IdempotencyKey, record.Code)
		id = uuid.NewSHA1(box.ID, []byte(identity))
	}
	if f.page = append(f.page, fileRecord{record, id, box}); len(f.page) < pageSize {
		return nil
	}
	return f.flush(ctx)
}

// parseFileRecord reads leniently: older releases wrote fewer fields, and newer ones may write more.
func parseFileRecord(text json.RawMessage) (record sandbox.Record, err error) {
	// Postgres cannot search JSON that holds a zero character.
	if err := json.Unmarshal([]byte(strings.ReplaceAll(string(text), `\u0000`, `\ufffd`)), &record); err != nil {
		// What the chain can tell is not needed from the file.
		var bare struct{ ID, SandboxID, Signature string }
		if json.Unmarshal(text, &bare) != nil || bare.Signature == "" {
			return record, err
		}
		record = sandbox.Record{ID: bare.ID, SandboxID: bare.SandboxID, Signature: bare.Signature, CreatedAt: record.CreatedAt, Status: record.Status}
	}
	record.Signature = strings.TrimSpace(record.Signature)
	if _, err := solana.SignatureFromBase58(record.Signature); err != nil && record.Signature != "" {
		return record, fmt.Errorf("%.100q is not a signature", record.Signature)
	}
	if record.Status != "" {
		if record.Status, err = sandbox.ParseStatus(string(record.Status)); err != nil {
			return record, err
		}
	}
	if record.Signature == "" && (record.Status == "" || record.CreatedAt.IsZero()) {
		return record, errors.New("it has neither a signature nor a status and a time")
	}
	return record, nil
}

func (f *fileImport) sandboxOf(ctx context.Context, id string) (store.Sandbox, error) {
	box, seen := f.known[id]
	if _, err := uuid.Parse(id); seen || err != nil {
		return box, nil //nolint:nilerr // Text that is no id names no sandbox.
	}
	matches, _, err := f.Store.AllSandboxes(ctx, id, uuid.Nil, 1)
	if len(matches) > 0 {
		box = matches[0]
	}
	f.known[id] = box
	return box, err
}

func (f *fileImport) flush(ctx context.Context) error {
	page, err := f.unrecordedOf(ctx, f.page)
	if f.page = nil; err != nil {
		return err
	}
	var (
		transactions []transaction
		signed       []fileRecord
		records      []store.External
	)
	for _, record := range page {
		switch {
		case record.Signature != "" && record.Status != sandbox.StatusExpired:
			transactions, signed = append(transactions, transaction{sandboxID: record.box.ID, signature: record.Signature}), append(signed, record)
		case record.isFinal():
			records = append(records, record.asSaved())
		default:
			f.tally.skipped(1)
		}
	}
	if err := f.load(ctx, f.tally, transactions); err != nil {
		return err
	}
	completed, err := f.complete(ctx, signed, transactions)
	if err != nil {
		return err
	}
	return f.add(ctx, f.tally, append(records, completed...))
}

func (f *fileImport) unrecordedOf(ctx context.Context, page []fileRecord) ([]fileRecord, error) {
	ids := make([]uuid.UUID, len(page))
	signatures := map[uuid.UUID][]string{}
	for i, record := range page {
		ids[i], signatures[record.box.ID] = record.id, append(signatures[record.box.ID], record.Signature)
	}
	recordedIDs, err := f.Store.RecordedIDs(ctx, ids)
	if err != nil {
		return nil, err
	}
	recorded := map[uuid.UUID]map[string]string{}
	for sandboxID, listed := range signatures {
		if recorded[sandboxID], err = f.Store.RecordedActions(ctx, sandboxID, listed); err != nil {
			return nil, err
		}
	}
	corrected := 0
	for _, record := range page {
		// The file may know of a landing that this database took for an expiry. The chain has the last word.
		if record.Slot > 0 && recorded[record.box.ID][record.Signature] != "" {
			found, err := f.correctExpiries(ctx, f.tally, record.box, []string{record.Signature})
			if corrected += found; err != nil {
				return nil, err
			}
		}
	}
	page = slices.DeleteFunc(page, func(record fileRecord) bool {
		return slices.Contains(recordedIDs, record.id) || recorded[record.box.ID][record.Signature] != ""
	})
	f.tally.unchanged(len(ids) - len(page) - corrected)
	return page, nil
}

// complete takes from the chain all but each record's id and time. One that the node lacks stays as the file has it.
func (f *fileImport) complete(ctx context.Context, signed []fileRecord, transactions []transaction) ([]store.External, error) {
	var (
		records []store.External
		page    []unread
		saved   []fileRecord
	)
	for i, record := range signed {
		tx := &transactions[i]
		if tx.trace == nil {
			if tx.missing && record.isFinal() && !record.CreatedAt.IsZero() {
				records = append(records, record.asSaved())
			}
			continue
		}
		record.CreatedAt = cmp.Or(record.CreatedAt, blockTimeOrNow(tx.trace.BlockTime))
		switch wallet, err := solana.PublicKeyFromBase58(record.box.Wallet); {
		case err != nil || !concerns(tx.trace, wallet):
			f.tally.failed(record.box.ID, record.Signature, errors.New("the transaction does not touch this sandbox's wallet"))
		case !f.Scope.covers(record.CreatedAt):
			f.tally.skipped(1)
		default:
			page, saved = append(page, unread{tx, record.id, wallet, actionOf(tx.trace, wallet) != uuid.Nil}), append(saved, record)
		}
	}
	landings, err := f.read(ctx, f.tally, page)
	for i, landing := range landings {
		if landing.Reading != nil {
			external := externalOf(saved[i].box.Owner, page[i].transaction, landing)
			external.Record.CreatedAt = saved[i].CreatedAt
			records = append(records, external)
		}
	}
	return records, err
}

func concerns(trace *chain.Trace, wallet solana.PublicKey) bool {
	return slices.ContainsFunc(trace.Keys, func(key chain.Key) bool { return key.Address == wallet }) ||
		slices.ContainsFunc(slices.Concat(trace.TokensBefore, trace.TokensAfter), func(b chain.TokenBalance) bool { return b.Owner == wallet })
}

func (r *fileRecord) isFinal() bool {
	return r.Status != "" && r.Status != sandbox.StatusQueued && r.Status != sandbox.StatusHeld && r.Status != sandbox.StatusSent
}

func (r *fileRecord) asSaved() store.External {
	saved := r.Record
	if saved.Status == sandbox.StatusRejected && saved.Refusal == nil {
		saved.Refusal = &sandbox.Refusal{Code: saved.Code, Rule: cmp.Or(saved.Rule, saved.Code.Rule()), Message: saved.Error}
	}
	return store.External{ID: r.id, SandboxID: r.box.ID, Owner: r.box.Owner, Record: saved}
}
