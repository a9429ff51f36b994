package reconcile

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/panics"
	"paddock/internal/indexer/landing"
	"paddock/sandbox"
	"paddock/store"
)

const (
	fetchesPerStep = 100
	// statusesPerStep is what one call takes.
	statusesPerStep = 256
)

func (s *step) compareRecords(ctx context.Context) error {
	query := store.HistoryQuery{HistoryScope: store.HistoryScope{SandboxID: s.box.ID}, Status: sandbox.StatusLanded, Before: s.Record, Limit: fetchesPerStep}
	if s.Stage == comparingFailed {
		query.Status = sandbox.StatusFailed
	}
	if s.thrifty {
		query.Limit, query.IncludeRaw = statusesPerStep, true
	}
	page, next, err := s.store.History(ctx, query)
	if err != nil {
		return err
	}
	if s.Record = next; next == nil {
		s.Stage++
	}
	records, signatures, err := s.comparableOnes(ctx, page)
	if err != nil || len(records) == 0 {
		return err
	}
	transactions, err := s.transactions(ctx, records, signatures)
	if err != nil {
		return err
	}
	var oldestSlot uint64
	if slices.ContainsFunc(transactions, func(raw json.RawMessage) bool { return raw == nil }) {
		s.calls++
		if oldestSlot, err = s.node.FirstAvailableBlock(ctx); err != nil {
			return err
		}
	}
	for i, record := range records {
		switch {
		case transactions[i] != nil:
			s.result.Records++
			if differences := s.differences(record, transactions[i]); len(differences) > 0 {
				s.report("differs", record.ID, record.Signature, "%s.", strings.Join(differences, "; "))
			}
		case unfinalized(record):
		case oldestSlot > 1 && record.Slot < oldestSlot:
			s.result.Pruned++
		case record.Source == sandbox.SourceFile:
			s.report("not-on-chain", record.ID, record.Signature, "It was imported from a file, and the node has no such transaction.")
		default:
			s.report("not-on-chain", record.ID, record.Signature, "The node has no such transaction, though its history covers slot %d.", record.Slot)
		}
	}
	return nil
}

// comparableOnes sums a page, and gives its records but for those that the indexer is still reading, or that lack a signature of their own.
func (s *step) comparableOnes(ctx context.Context, page []sandbox.Record) (records []*sandbox.Record, signatures []solana.Signature, err error) {
	texts := make([]string, len(page))
	for i := range page {
		texts[i] = page[i].Signature
	}
	claims, err := s.claims(ctx, texts)
	if err != nil {
		return nil, nil, err
	}
	for i := range page {
		record := &page[i]
		s.sum(record)
		signature, err := solana.SignatureFromBase58(record.Signature)
		switch holder := claims[record.Signature]; {
		case unfinalized(record) && !record.Done():
		case err != nil:
			s.report("not-on-chain", record.ID, "", "It is recorded as %s, and has no valid signature.", record.Status)
		case holder.Status != "" && holder.RecordID != record.ID:
			s.report("duplicate", record.ID, record.Signature, "Record %s has the same transaction.", holder.RecordID)
		default:
			records, signatures = append(records, record), append(signatures, signature)
		}
	}
	return records, signatures, nil
}

// unfinalized holds for a landing that a dropped fork may yet take back, or move to another slot.
func unfinalized(record *sandbox.Record) bool { return !record.Finalized && record.Source == "" }

func (s *step) sum(record *sandbox.Record) {
	switch {
	case record.Slot > s.Slot:
	case unfinalized(record):
		s.cannotSum(busy)
	case record.SolDelta == nil:
		s.cannotSum("one of them lacks its amounts")
	default:
		s.undo(sandbox.SOL, *record.SolDelta)
		for _, token := range record.TokenDeltas {
			s.undo(token.Mint, token.Delta)
		}
	}
}

// transactions gives each record's, or nil where the node has none.
func (s *step) transactions(ctx context.Context, records []*sandbox.Record, signatures []solana.Signature) ([]json.RawMessage, error) {
	if !s.thrifty {
		s.calls += len(signatures)
		fetched, errs := s.node.Transactions(ctx, signatures)
		return fetched, firstOf(errs)
	}
	s.calls++
	statuses, _, err := s.node.Statuses(ctx, signatures, true)
	if err != nil {
		return nil, err
	}
	transactions := make([]json.RawMessage, len(records))
	for i, status := range statuses {
		switch record := records[i]; {
		case status == nil:
		case record.Raw != nil && status.Slot == record.Slot && (status.Err != nil) == (record.Status == sandbox.StatusFailed):
			transactions[i] = record.Raw
		default:
			s.calls++
			if transactions[i], err = s.node.Transaction(ctx, signatures[i]); err != nil {
				return nil, err
			}
		}
	}
	return transactions, nil
}

func firstOf(errs []error) error {
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return errs[i]
	}
	return nil
}

// differences compares only what the chain's balances and metadata say, and nothing that depends on an IDL.
func (s *step) differences(record *sandbox.Record, raw json.RawMessage) (differences []string) {
	trace, err := landing.Parse(raw, record.Signature)
	var onChain sandbox.Record
	if err == nil {
		onChain, err = panics.Value(func() (sandbox.Record, error) { return s.registry.Record(trace, s.wallet), nil })
	}
	if err != nil {
		return []string{fmt.Sprintf("Its transaction cannot be read: %v", err)}
	}
	if unfinalized(record) && onChain.Slot != record.Slot {
		return nil
	}
	if record.SolDelta == nil {
		return []string{"Its amounts were never read. `indexer backfill --fill` reads them"}
	}
	recorded, actual := figuresOf(record), figuresOf(&onChain)
	names := slices.AppendSeq(slices.Collect(maps.Keys(recorded)), maps.Keys(actual))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if recorded[name] != actual[name] {
			differences = append(differences, fmt.Sprintf("%s: recorded %s, on chain %s", name, orNone(recorded[name]), orNone(actual[name])))
		}
	}
	return differences
}

func figuresOf(record *sandbox.Record) map[string]string {
	figures := map[string]string{"status": string(record.Status), "slot": fmt.Sprint(record.Slot), "solDelta": record.SolDelta.String()}
	if record.NetworkFeeLamports != nil {
		figures["networkFeeLamports"] = record.NetworkFeeLamports.String()
	}
	for _, token := range record.TokenDeltas {
		// A mint that a record lists twice must not pass for one that it lists once.
		name := "token " + token.Mint
		figures[name] = strings.TrimSpace(fmt.Sprintf("%s %s (%d decimals)", figures[name], token.Delta, token.Decimals))
	}
	return figures
}

func orNone(figure string) string {
	if figure == "" {
		return "none"
	}
	return figure
}
