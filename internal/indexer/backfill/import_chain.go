package backfill

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"paddock/chain/rpc"
	"paddock/store"
)

var tokenPrograms = []solana.PublicKey{solana.TokenProgramID, solana.Token2022ProgramID}

// Import records, as external, every finalized transaction of each wallet and its token accounts that has no record.
// It corrects any that is recorded as expired.
func (b *Backfill) Import(ctx context.Context) (*Summary, error) {
	t := b.newTally("import")
	err := b.eachSandbox(ctx, t, func(box store.Sandbox) error { return b.importSandbox(ctx, t, box) })
	if err == nil {
		err = b.notePruning(ctx, t)
	}
	return t.finish(err)
}

func (b *Backfill) notePruning(ctx context.Context, t *tally) error {
	oldest, err := b.Node.FirstAvailableBlock(ctx)
	if oldest > 1 {
		t.note("The node's history starts at slot %d. For anything older, run again with --archive-rpc-url.", oldest)
	}
	return err
}

func (b *Backfill) importSandbox(ctx context.Context, t *tally, box store.Sandbox) error {
	wallet, err := solana.PublicKeyFromBase58(box.Wallet)
	if err != nil {
		return err
	}
	// A dry run stores nothing, so it has to remember what it has counted.
	var counted map[solana.Signature]bool
	if b.DryRun {
		counted = map[solana.Signature]bool{}
	}
	if err := b.importAddress(ctx, t, box, wallet, counted); err != nil {
		return err
	}
	// A transfer into a token account does not name its owner.
	accounts, err := b.tokenAccountsEver(ctx, box, wallet)
	if err != nil {
		return err
	}
	for _, account := range accounts {
		if err := b.importAddress(ctx, t, box, account, counted); err != nil {
			return err
		}
	}
	return nil
}

// tokenAccountsEver lists the wallet's token accounts, and the associated ones, closed or not, of each mint that it has moved.
func (b *Backfill) tokenAccountsEver(ctx context.Context, box store.Sandbox, wallet solana.PublicKey) ([]solana.PublicKey, error) {
	mints, err := b.Store.RecordedMints(ctx, box.ID)
	if err != nil {
		return nil, err
	}
	addresses := map[solana.PublicKey]bool{}
	for _, program := range tokenPrograms {
		open, _, err := b.Node.TokenAccounts(ctx, 0, wallet, program)
		if err != nil {
			return nil, err
		}
		for _, account := range open {
			addresses[account.Address] = true
		}
		for _, text := range mints {
			if mint, err := solana.PublicKeyFromBase58(text); err == nil {
				associated, _, _ := solana.FindAssociatedTokenAddressWithProgram(wallet, mint, program)
				addresses[associated] = true
			}
		}
	}
	return slices.Collect(maps.Keys(addresses)), nil
}

func (b *Backfill) importAddress(ctx context.Context, t *tally, box store.Sandbox, address solana.PublicKey, counted map[solana.Signature]bool) error {
	pages, pagesCtx := errgroup.WithContext(ctx)
	pages.SetLimit(pagesAtOnce)
	for entries, err := range history(pagesCtx, b.Node, address, b.Scope.Since) {
		if err != nil {
			return cmp.Or(pages.Wait(), err)
		}
		listed := len(entries)
		t.expect(listed)
		entries = slices.DeleteFunc(entries, func(entry rpc.SignatureInfo) bool {
			repeated := counted[entry.Signature]
			if counted != nil {
				counted[entry.Signature] = true
			}
			return repeated || !isFinal(entry) || (!entry.BlockTime.IsZero() && !b.Scope.covers(entry.BlockTime))
		})
		t.skipped(listed - len(entries))
		for page := range slices.Chunk(entries, pageSize) {
			pages.Go(func() error {
				unrecorded, err := b.unrecorded(pagesCtx, box.ID, page)
				if err != nil {
					return err
				}
				corrected, err := b.correctListed(pagesCtx, t, box, page)
				if err != nil {
					return err
				}
				t.unchanged(len(page) - len(unrecorded) - corrected)
				return b.importEntries(pagesCtx, t, box, unrecorded)
			})
		}
	}
	return pages.Wait()
}

func (b *Backfill) unrecorded(ctx context.Context, sandboxID uuid.UUID, entries []rpc.SignatureInfo) ([]rpc.SignatureInfo, error) {
	signatures := signatureTexts(entries)
	recorded, err := b.Store.RecordedActions(ctx, sandboxID, signatures)
	var unrecorded []rpc.SignatureInfo
	for i, entry := range entries {
		if recorded[signatures[i]] == "" {
			unrecorded = append(unrecorded, entry)
		}
	}
	return unrecorded, err
}

func signatureTexts(entries []rpc.SignatureInfo) []string {
	texts := make([]string, len(entries))
	for i, entry := range entries {
		texts[i] = entry.Signature.String()
	}
	return texts
}

func (b *Backfill) loadEntries(ctx context.Context, t *tally, sandboxID uuid.UUID, entries []rpc.SignatureInfo) ([]transaction, error) {
	transactions := make([]transaction, len(entries))
	for i, signature := range signatureTexts(entries) {
		transactions[i] = transaction{sandboxID: sandboxID, signature: signature}
	}
	err := b.load(ctx, t, transactions)
	return slices.DeleteFunc(transactions, func(tx transaction) bool { return tx.trace == nil }), err
}

func (b *Backfill) importEntries(ctx context.Context, t *tally, box store.Sandbox, entries []rpc.SignatureInfo) error {
	wallet, err := solana.PublicKeyFromBase58(box.Wallet)
	if err != nil {
		return err
	}
	transactions, err := b.loadEntries(ctx, t, box.ID, entries)
	if err != nil {
		return err
	}
	// Oldest first, so that ids order the records of one second.
	slices.Reverse(transactions)
	// The points go first: a transaction that has a record is not read again.
	if err := b.chartDeposits(ctx, box.ID, wallet, transactions); err != nil {
		return err
	}
	page := make([]unread, len(transactions))
	for i, tx := range transactions {
		page[i] = unread{&transactions[i], uuid.Must(uuid.NewV7()), wallet, actionOf(tx.trace, wallet) != uuid.Nil}
	}
	landings, err := b.read(ctx, t, page)
	if err != nil {
		return err
	}
	var records []store.External
	for i, landing := range landings {
		if landing.Reading != nil {
			records = append(records, externalOf(box.Owner, &transactions[i], landing))
		}
	}
	return b.add(ctx, t, records)
}

func blockTimeOrNow(blockTime time.Time) time.Time {
	if blockTime.IsZero() {
		return time.Now()
	}
	return blockTime
}

// add stores records, and finds any that Postgres refuses without losing the rest.
func (b *Backfill) add(ctx context.Context, t *tally, records []store.External) error {
	if b.DryRun {
		for _, record := range records {
			b.reportViolation(t, record.ID, record.SandboxID, record.Violation)
		}
		t.changed(len(records))
		return nil
	}
	added, err := b.Store.AddExternal(ctx, records)
	switch {
	case err == nil:
		t.changed(len(added))
		t.unchanged(len(records) - len(added))
		for _, record := range records {
			if !slices.Contains(added, record.ID) {
				continue
			}
			b.reportViolation(t, record.ID, record.SandboxID, record.Violation)
			if b.onAdded != nil {
				b.onAdded(ctx, record)
			}
		}
		return nil
	case !store.IsBadRow(err):
		return err
	case len(records) == 1:
		t.failed(records[0].SandboxID, records[0].Record.Signature, err)
		return nil
	}
	if err := b.add(ctx, t, records[:len(records)/2]); err != nil {
		return err
	}
	return b.add(ctx, t, records[len(records)/2:])
}
