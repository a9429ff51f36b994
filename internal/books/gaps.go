package books

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"paddock/internal/base/baseline"
	"paddock/internal/books/journal"
	"paddock/sandbox"
	"paddock/store"
)

const (
	walletsPerCall  = 100
	walletCalls     = 5
	balancePatience = time.Second
	namesShown      = 5
)

// balance is a wallet's lamports as of a slot.
type balance struct{ lamports, slot uint64 }

// readBalances leaves out the wallets that the node does not give in time.
func (b *Books) readBalances(ctx context.Context, boxes []store.Sandbox) map[uuid.UUID]balance {
	ctx, cancel := context.WithTimeout(ctx, balancePatience)
	defer cancel()
	var (
		balances = map[uuid.UUID]balance{}
		mu       sync.Mutex
		calls    errgroup.Group
	)
	calls.SetLimit(walletCalls)
	for chunk := range slices.Chunk(slices.DeleteFunc(slices.Clone(boxes), isUnwatched), walletsPerCall) {
		calls.Go(func() error {
			accounts, slot, err := b.deps.RPC.Accounts(ctx, 0, column(chunk, func(box store.Sandbox) solana.PublicKey {
				wallet, _ := solana.PublicKeyFromBase58(box.Wallet) // One that is no address shows as a wallet that differs.
				return wallet
			})...)
			mu.Lock()
			defer mu.Unlock()
			for i, account := range accounts {
				read := balance{slot: slot}
				if account != nil {
					read.lamports = account.Lamports
				}
				balances[chunk[i].ID] = read
			}
			return err
		})
	}
	if err := calls.Wait(); err != nil {
		b.deps.Logger.WarnContext(ctx, "wallets could not be read for a report", "error", err)
	}
	return balances
}

func isUnwatched(box store.Sandbox) bool { return box.Wallet == "" || box.Archived }

// progress is how far a sandbox's books have come.
type progress struct {
	waiting int
	// busy means that an action may have landed that is not read yet.
	busy           bool
	lastLandedSlot uint64
	// lacksTokens means that an up-to-date snapshot has more of some token than the books do.
	lacksTokens bool
}

func readProgress(ctx context.Context, tx pgx.Tx, ids []uuid.UUID) (map[uuid.UUID]progress, error) {
	rows, _ := tx.Query(ctx, `
		SELECT s.id, (SELECT count(*) FROM book_queue WHERE sandbox_id = s.id),
			(SELECT true FROM actions WHERE sandbox_id = s.id AND status = 'sent' LIMIT 1) IS NOT NULL, landed.slot,
			(SELECT true FROM holdings h, json_to_recordset(h.tokens) t (mint text, amount numeric)
				WHERE h.sandbox_id = s.id AND h.slot >= landed.slot AND t.mint <> $2
				AND t.amount > coalesce((SELECT bought + deposited FROM book_positions WHERE sandbox_id = s.id AND asset = t.mint), 0) LIMIT 1) IS NOT NULL
		FROM unnest($1::uuid[]) s (id),
			LATERAL (SELECT coalesce((SELECT last_landed_slot FROM sandbox_activity WHERE sandbox_id = s.id), 0) OFFSET 0) landed (slot)`,
		ids, baseline.WrappedSOL.String())
	var (
		all = make(map[uuid.UUID]progress, len(ids))
		id  uuid.UUID
		p   progress
	)
	_, err := pgx.ForEachRow(rows, []any{&id, &p.waiting, &p.busy, &p.lastLandedSlot, &p.lacksTokens}, func() error { all[id] = p; return nil })
	return all, err
}

// addGaps holds the books against the wallets, and warns of whatever the report lacks.
func addGaps(ctx context.Context, tx pgx.Tx, report *sandbox.Report, boxes []store.Sandbox, balances map[uuid.UUID]balance, unread int64) error {
	ids := column(boxes, idOf)
	recorded, err := sum(ctx, tx, ids, bySandbox, allTime, journal.Wallet, journal.Unread)
	if err != nil {
		return err
	}
	progresses, err := readProgress(ctx, tx, ids)
	if err != nil {
		return err
	}
	var (
		lacking, unchecked []string
		waiting            int
	)
	for _, box := range boxes {
		onChain, read := balances[box.ID]
		p, f := progresses[box.ID], sumAt(recorded, box.ID.String())
		switch waiting += p.waiting; {
		case isUnwatched(box):
		case !read || p.busy || p.waiting > 0 || p.lastLandedSlot > onChain.slot || f[journal.Unread] > 0:
			unchecked = append(unchecked, box.Name)
		case p.lacksTokens || f[journal.Wallet] != int64(onChain.lamports):
			lacking = append(lacking, box.Name)
		}
	}
	warn := func(count int, format string, subject any) {
		if count > 0 {
			report.Warnings = append(report.Warnings, fmt.Sprintf(format, subject))
		}
	}
	warn(len(lacking), "Deposits are not yet all recorded: the chain and the books differ for %s. "+
		"The indexer records a deposit once it is finalized, and `indexer backfill --import` finds old ones.", someOf(lacking))
	warn(len(unchecked), "Deposits could not be checked for %s: an action is under way or unread, or the node did not answer.", someOf(unchecked))
	warn(waiting, "Records that still wait to enter the books: %d. The indexer is working through them.", waiting)
	warn(int(unread), "Landings that are left out because their transactions are not read yet: %d. If this lasts, run `indexer backfill --fill`.", unread)
	report.DepositsPending = len(lacking) > 0
	return nil
}

func someOf(names []string) string {
	text := strings.Join(names[:min(len(names), namesShown)], ", ")
	if more := len(names) - namesShown; more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}
