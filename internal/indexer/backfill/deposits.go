package backfill

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/gagliardetto/solana-go"
	"golang.org/x/time/rate"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/internal/base/metrics"
	"paddock/internal/base/periodic"
	"paddock/internal/base/priority"
	"paddock/jobs"
	"paddock/store"
)

// DefaultDepositRate is the most RPC calls a second that an indexer spends on finding deposits.
const DefaultDepositRate = 4

const (
	// One call reads this many balances.
	pollSize = 100

	scanLease = time.Minute
	// An address is due for a routine scan this long after its last scan, and then waits for its turn.
	walletScanInterval  = time.Minute
	accountScanInterval = 7 * 24 * time.Hour
	unfinishedScanDelay = 4 * time.Second
	// One spammed wallet must not use the whole budget, so a scan fetches about this many transactions and gives way.
	fetchesPerScan = 20
	// A transaction that the node lists and does not give is asked for again for this long.
	fetchPatience = 10 * time.Minute
	// A wallet is watched for what came this long before its sandbox, which allows for the chain's clock.
	clockAllowance = 5 * time.Minute

	// A node may have hidden an action from an earlier scan, so this many entries that are already covered are looked
	// through for expired actions.
	recheckedEntries = 200

	maxWatchedAccounts = 256
)

// Watcher records new deposits, and whatever else others do to a wallet, as external. It polls balances in bulk,
// and reads the history of an address whose balance has changed.
type Watcher struct {
	backfill Backfill
	metrics  *metrics.Metrics
	feed     *jobs.Feed
	logger   *slog.Logger
	budget   *rate.Limiter

	// lastPolled is where the round of balances has come to.
	lastPolled string
	pace       pace
}

// NewWatcher makes a watcher that averages at most perSecond RPC calls. With zero it does nothing.
func NewWatcher(deps jobs.Deps, perSecond float64) *Watcher {
	w := &Watcher{
		backfill: Backfill{Store: deps.Store, Node: deps.RPC.Background(), Registry: deps.Registry, Cluster: deps.Cluster, Logger: deps.Logger},
		metrics:  deps.Metrics, feed: jobs.NewFeed(deps.Redis), logger: deps.Logger, budget: rate.NewLimiter(rate.Limit(perSecond), int(perSecond)+1),
	}
	w.pace.stretch = DefaultDepositRate / perSecond
	w.backfill.onAdded, w.backfill.onCorrected = w.added, w.announce
	return w
}

// Run watches until ctx ends.
func (w *Watcher) Run(ctx context.Context) error {
	if w.budget.Limit() > 0 {
		ctx = priority.WithTier(ctx, priority.Background)
		periodic.Task{Name: "watching for deposits", Interval: time.Second, Logger: w.logger, Do: w.step}.Run(ctx)
	}
	return nil
}

func (w *Watcher) added(ctx context.Context, record store.External) {
	w.metrics.ExternalRecord()
	w.announce(ctx, record)
}

func (w *Watcher) announce(ctx context.Context, record store.External) {
	if record.Violation != nil {
		w.metrics.LandingViolation()
		w.feed.Publish(ctx, jobs.Update{SandboxID: record.SandboxID})
	}
	w.feed.Publish(ctx, jobs.Update{SandboxID: record.SandboxID, ActionID: record.ID, Status: record.Record.Status, Done: true})
}

// spend takes calls from the budget. The next step waits until it has refilled.
func (w *Watcher) spend(calls int) {
	for range calls {
		w.budget.Reserve()
	}
}

func (w *Watcher) step(ctx context.Context) (more bool, err error) {
	if w.budget.Tokens() < 0 {
		return false, nil
	}
	if !time.Now().Before(w.pace.nextPoll) {
		return true, w.pollBalances(ctx)
	}
	scan, err := w.backfill.Store.ClaimChangedScan(ctx, scanLease)
	if err == nil && scan == nil && !time.Now().Before(w.pace.nextRoutine) {
		if scan, err = w.backfill.Store.ClaimScan(ctx, scanLease); scan != nil {
			w.pace.scannedByRoutine(time.Now())
		}
	}
	if err != nil || scan == nil {
		return false, err
	}
	return true, w.scan(ctx, scan)
}

func (w *Watcher) pollBalances(ctx context.Context) error {
	page, err := w.backfill.Store.WatchedAddresses(ctx, w.lastPolled, pollSize)
	if err != nil {
		return err
	}
	if w.lastPolled = ""; len(page) == pollSize {
		w.lastPolled = page[pollSize-1].Address
	}
	addresses, wallets := make([]solana.PublicKey, len(page)), 0
	for i, watched := range page {
		if watched.IsWallet {
			wallets++
		}
		addresses[i], _ = solana.PublicKeyFromBase58(watched.Address) // Its scan reports one that is not an address.
	}
	w.pace.polled(time.Now(), wallets, w.lastPolled == "")
	if len(page) == 0 {
		return nil
	}
	w.spend(1)
	accounts, _, err := w.backfill.Node.Accounts(ctx, 0, addresses...)
	if err != nil {
		return err
	}
	var changed []store.Watched
	for i, watched := range page {
		if balance := balanceOf(accounts[i]); watched.Balance == nil || *watched.Balance != balance {
			watched.Balance = &balance
			changed = append(changed, watched)
		}
	}
	return w.backfill.Store.NoteBalances(ctx, changed)
}

func balanceOf(account *chain.Account) uint64 {
	if account == nil {
		return 0
	}
	if token, isToken := chain.ParseTokenAccount(account); isToken {
		return token.Amount
	}
	return account.Lamports
}

// scan records the oldest of what is new in one address's history, as far as it is finalized.
func (w *Watcher) scan(ctx context.Context, scan *store.Scan) error {
	address, err := solana.PublicKeyFromBase58(scan.Address)
	if err != nil {
		return err
	}
	found, err := w.news(ctx, address, scan)
	if err != nil {
		return err
	}
	w.spend(len(found.oldest))
	t := w.backfill.newTally("deposits")
	if err := w.backfill.importEntries(ctx, t, scan.Sandbox, found.oldest); err != nil {
		return err
	}
	if t.Missing+t.Failed > 0 {
		if t.unanswered > 0 || time.Since(found.oldest[0].BlockTime) < fetchPatience {
			return w.backfill.Store.FinishScan(ctx, scan, unfinishedScanDelay, true)
		}
		w.logger.Warn("deposits left for backfill --import: their transactions could not be read", "sandbox", scan.Sandbox.ID, "count", t.Missing+t.Failed)
	}
	scan.ScannedSlot = max(scan.ScannedSlot, found.coveredSlot)
	switch {
	case found.more:
		return w.backfill.Store.FinishScan(ctx, scan, unfinishedScanDelay, true)
	case !scan.IsWallet:
		return w.backfill.Store.FinishScan(ctx, scan, accountScanInterval, false)
	case found.any:
		if err := w.watchTokenAccounts(ctx, scan, address); err != nil {
			return err
		}
	}
	return w.backfill.Store.FinishScan(ctx, scan, walletScanInterval, false)
}

// news is what an address's history holds past its scanned slot.
type news struct {
	any bool
	// oldest is the next to record, newest first. With them, all is recorded up to coveredSlot.
	oldest      []rpc.SignatureInfo
	coveredSlot uint64
	// more means that newer ones are unrecorded too.
	more bool
}

func (w *Watcher) news(ctx context.Context, address solana.PublicKey, scan *store.Scan) (found news, err error) {
	w.spend(1)
	for entries, err := range history(ctx, w.backfill.Node, address, scan.Sandbox.CreatedAt.Add(-clockAllowance)) {
		if err != nil {
			return found, err
		}
		w.spend(len(entries) / rpc.MaxSignatures)
		fresh := slices.IndexFunc(entries, func(entry rpc.SignatureInfo) bool { return entry.Slot <= scan.ScannedSlot })
		last := fresh >= 0
		if !last {
			fresh = len(entries)
		}
		corrected, err := w.backfill.correctListed(ctx, w.backfill.newTally("deposits"), scan.Sandbox, entries[:min(fresh+recheckedEntries, len(entries))])
		if w.spend(corrected); err != nil || fresh == 0 {
			return found, err
		}
		entries = entries[:fresh]
		if i := slices.IndexFunc(entries, isFinal); i >= 0 && found.coveredSlot == 0 {
			found.coveredSlot = entries[i].Slot
		}
		unrecorded, err := w.backfill.unrecorded(ctx, scan.Sandbox.ID, entries)
		if err != nil {
			return found, err
		}
		found.any, found.oldest = true, append(found.oldest, unrecorded...)
		if found.keepOldest(); last {
			break
		}
	}
	return found, nil
}

// keepOldest drops what is not final, then whole slots, newest first, until one scan can fetch the rest.
func (n *news) keepOldest() {
	for len(n.oldest) > 0 {
		newest := n.oldest[0]
		if isFinal(newest) && (len(n.oldest) <= fetchesPerScan || newest.Slot == n.oldest[len(n.oldest)-1].Slot) {
			return
		}
		n.oldest = slices.DeleteFunc(n.oldest, func(entry rpc.SignatureInfo) bool { return entry.Slot == newest.Slot })
		n.more, n.coveredSlot = true, min(n.coveredSlot, newest.Slot-1)
	}
}

func isFinal(entry rpc.SignatureInfo) bool { return entry.Commitment == rpc.Finalized }

func (w *Watcher) watchTokenAccounts(ctx context.Context, scan *store.Scan, wallet solana.PublicKey) error {
	var addresses []string
	for _, program := range tokenPrograms {
		w.spend(1)
		accounts, _, err := w.backfill.Node.TokenAccounts(ctx, 0, wallet, program)
		if err != nil {
			return err
		}
		for _, account := range accounts {
			addresses = append(addresses, account.Address.String())
		}
	}
	slices.Sort(addresses)
	return w.backfill.Store.WatchTokenAccounts(ctx, scan.Sandbox.ID, addresses[:min(len(addresses), maxWatchedAccounts)])
}
