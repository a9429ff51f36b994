package books_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/programs/system"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/books"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func (tr *trader) awaitFinality(record *sandbox.Record) {
	testenv.Eventually(tr.t, "the record is finalized", func() bool {
		now, err := tr.Action(tr.t.Context(), record.ID, 0, false)
		return err == nil && now.Finalized
	})
}

func TestBooks_Backfill_ReachesTheLiveFigures(t *testing.T) {
	t.Parallel()
	tr := newTrader(t, sharedStack(t), 5*sol)
	mint := tr.newCoin()
	first := tr.swap("SOL", mint, sol)
	require.NoError(t, tr.stack.Chain.Buy(mint, 100_000_000_000_000))
	tr.swap("SOL", mint, sol/3)
	tr.swap(mint, "SOL", tr.held(mint)/7)
	tr.awaitFinality(tr.swap(mint, "SOL", tr.held(mint)/2))
	live := tr.totals()

	tr.exec(`UPDATE history SET raw = NULL, network_fee = NULL, decoded = false WHERE id = $1`, first.ID)
	report := tr.report(books.Request{})
	assert.Contains(t, strings.Join(report.Warnings, " "), "backfill --fill")
	assert.NotEqual(t, live.RealizedLamports, report.Totals.RealizedLamports)
	_, err := tr.backfill().Fill(t.Context())
	require.NoError(t, err)
	assert.Equal(t, live, tr.totals(), "the first purchase came late")

	tr.exec(`UPDATE history SET slot = slot WHERE sandbox_id = $1`, tr.ID)
	assert.Equal(t, live, tr.totals(), "every record was written again")

	file := fmt.Sprintf(`[{"createdAt": "2026-01-02T03:04:05Z", "status": "landed", "signature": "%s", "solDelta": "9000", "networkFeeLamports": "5000"}]`, solana.Signature{2})
	_, err = tr.backfill().ImportFile(t.Context(), strings.NewReader(file))
	require.NoError(t, err)
	page, err := tr.HistoryPage(t.Context(), sandbox.HistoryQuery{Until: "2026-01-03"})
	require.NoError(t, err)
	require.Equal(t, sandbox.SourceFile, page.Items[0].Source)
	report = tr.report(books.Request{})
	assert.Equal(t, []any{live, []string{}}, []any{report.Totals, report.Warnings}, "a file's word is not in the books")
}

func TestBooks_Report_SaysWhenDepositsAreMissing(t *testing.T) {
	t.Parallel()
	tr := newTrader(t, sharedStack(t), sol)
	_, err := tr.stack.Chain.Airdrop(tr.Wallet, 77)
	require.NoError(t, err)
	report := tr.report(books.Request{})
	assert.True(t, report.DepositsPending)
	assert.Contains(t, report.Warnings[0], tr.Name)
	tr.importAll()
	assert.False(t, tr.report(books.Request{}).DepositsPending)

	mint, err := tr.stack.Chain.CreateMint(localnet.MintOptions{})
	require.NoError(t, err)
	_, err = tr.stack.Chain.MintTo(mint, tr.Wallet, 500)
	require.NoError(t, err)
	holdings, err := tr.Holdings(t.Context(), false)
	require.NoError(t, err)
	assert.Equal(t, sandbox.TokenHolding{Mint: mint.String(), Amount: 500, DepositedAmount: 500, MintTraits: holdings.Tokens[0].MintTraits}, holdings.Tokens[0])
	assert.True(t, tr.report(books.Request{}).DepositsPending)
	tr.importAll()
	report = tr.report(books.Request{})
	assert.Equal(t, []any{false, sol + 77}, []any{report.DepositsPending, n(report.Totals.DepositsLamports)})
}

// Forks and retention concern a whole stack, so this test has its own.
func TestBooks_SurviveADroppedForkAndRetention(t *testing.T) {
	t.Parallel()
	stack := teststack.Start(t, teststack.Options{Pump: true})
	tr := newTrader(t, stack, 5*sol)
	mint := tr.newCoin()
	tr.awaitFinality(tr.swap("SOL", mint, sol))
	before := tr.totals()

	stack.Chain.SetFinality(localnet.MaxFinality)
	sale := tr.swap(mint, "SOL", tr.held(mint)/2)
	sold := tr.totals()
	require.NotZero(t, n(sold.RealizedLamports))
	stack.Chain.SetFaults(localnet.Faults{Sends: localnet.Hold})
	_, err := stack.Chain.DropFork()
	require.NoError(t, err)
	stack.Chain.SetFinality(2)
	testenv.Eventually(t, "the sale leaves the books", func() bool { return tr.totals() == before })
	stack.Chain.SetFaults(localnet.Faults{})
	stack.Chain.Release(localnet.Deliver)
	tr.awaitFinality(sale)
	assert.Equal(t, sold, tr.totals())

	// A deposit that was recorded at once may be dropped too.
	stack.Chain.SetFinality(localnet.MaxFinality)
	transfer := system.NewTransferInstruction(1234, tr.Owner.Address, tr.Wallet).Build()
	signature := tr.sendThroughRPC(transfer)
	_, added, err := tr.backfill().RecordDeposit(t.Context(), tr.boxes(), signature)
	require.NoError(t, err)
	record, err := tr.Action(t.Context(), added[0].ID.String(), 0, false)
	require.NoError(t, err)
	assert.False(t, record.Finalized)
	assert.Equal(t, 5*sol+1234, n(tr.totals().DepositsLamports))
	stack.Chain.SetFaults(localnet.Faults{Sends: localnet.Hold})
	_, err = stack.Chain.DropFork()
	require.NoError(t, err)
	stack.Chain.SetFinality(2)
	testenv.Eventually(t, "the deposit leaves the books", func() bool { return tr.totals() == sold })

	// With its end in the past, this month is due for retention.
	tr.exec(`UPDATE history_partitions SET ends_at = starts_at + interval '1 second' WHERE starts_at <= now()`)
	require.NoError(t, stack.Store.RetireHistory(t.Context(), time.Nanosecond, t.TempDir()))
	page, err := tr.HistoryPage(t.Context(), sandbox.HistoryQuery{})
	require.NoError(t, err)
	require.Empty(t, page.Items)
	assert.Equal(t, sold, tr.totals())
}

// sendThroughRPC lands an instruction of the owner's as a wallet would. Unlike set-up, that stays dropped with its fork.
func (tr *trader) sendThroughRPC(instruction solana.Instruction) solana.Signature {
	blockhash, err := tr.stack.RPC.LatestBlockhash(tr.t.Context())
	require.NoError(tr.t, err)
	tx, err := solana.NewTransaction([]solana.Instruction{instruction}, blockhash.Hash)
	require.NoError(tr.t, err)
	signatures, err := tx.Sign(func(solana.PublicKey) *solana.PrivateKey { return &tr.Owner.Key })
	require.NoError(tr.t, err)
	wire, err := tx.MarshalBinary()
	require.NoError(tr.t, err)
	require.NoError(tr.t, tr.stack.RPC.Send(tr.t.Context(), wire))
	testenv.Eventually(tr.t, "the transaction lands", func() bool {
		raw, _ := tr.stack.RPC.Transaction(tr.t.Context(), signatures[0])
		return raw != nil
	})
	return signatures[0]
}
