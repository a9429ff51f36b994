package books_test

import (
	"cmp"
	"fmt"
	"strconv"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/database"
	"paddock/internal/books"
	"paddock/internal/dev/localnet"
	"paddock/internal/indexer/backfill"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
	"paddock/store"
)

const sol = int64(teststack.SOL)

func TestMain(m *testing.M) { testenv.Main(m) }

var sharedStack = teststack.Shared(teststack.Options{Pump: true})

// trader is a sandbox that may trade on Pump.fun and pay one friend.
type trader struct {
	*teststack.Sandbox
	t      *testing.T
	stack  *teststack.Stack
	books  *books.Books
	friend solana.PublicKey
}

func newTrader(t *testing.T, stack *teststack.Stack, lamports int64) *trader {
	t.Helper()
	friend := solana.NewWallet().PublicKey()
	rules := fmt.Sprintf(`{"version": 3, "transferAllowlist": ["%s"], "programs": [
		{"programId": "%s", "enabled": true}, {"programId": "%s", "enabled": true}],
		"limits": {"window": {"lamports": "1000000000000", "windowSeconds": 60}}}`, friend, localnet.PumpProgram, localnet.PumpSwapProgram)
	tr := &trader{Sandbox: stack.NewSandbox(t, rules, 0), t: t, stack: stack, books: books.New(stack.Deps), friend: friend}
	tr.deposit(lamports)
	return tr
}

func (tr *trader) boxes() []store.Sandbox {
	boxes, err := tr.stack.Store.SelectSandboxes(tr.t.Context(), tr.Owner.Address.String(), nil, nil)
	require.NoError(tr.t, err)
	return boxes
}

func (tr *trader) backfill() *backfill.Backfill {
	return &backfill.Backfill{Store: tr.stack.Store, Node: tr.stack.RPC, Registry: tr.stack.Registry, Cluster: tr.stack.Cluster, Scope: backfill.Scope{Sandbox: tr.ID, Key: tr.ID}}
}

func (tr *trader) deposit(lamports int64) solana.Signature {
	signature, err := tr.stack.Chain.Airdrop(tr.Wallet, uint64(lamports))
	require.NoError(tr.t, err)
	_, added, err := tr.backfill().RecordDeposit(tr.t.Context(), tr.boxes(), signature)
	require.NoError(tr.t, err)
	require.Len(tr.t, added, 1)
	return signature
}

// importAll records whatever others have done to the wallet.
func (tr *trader) importAll() {
	require.NoError(tr.t, tr.stack.Chain.Finalize())
	_, err := tr.backfill().Import(tr.t.Context())
	require.NoError(tr.t, err)
}

func (tr *trader) newCoin() solana.PublicKey {
	mint, err := tr.stack.Chain.CreateCoin(localnet.CoinOptions{})
	require.NoError(tr.t, err)
	return mint
}

func (tr *trader) swap(from, to any, amount any) *sandbox.Record {
	tr.t.Helper()
	return tr.Land(tr.t, fmt.Sprintf(`{"action": "swap", "args": {"from": "%s", "to": "%s", "amount": "%v", "slippageBps": 500}}`, from, to, amount))
}

func (tr *trader) held(mint solana.PublicKey) uint64 {
	return tr.stack.Chain.TokenBalance(tr.Wallet, mint)
}

func (tr *trader) balance() int64 { return int64(tr.stack.Chain.Balance(tr.Wallet)) }

func (tr *trader) exec(sql string, args ...any) {
	_, err := database.Of(tr.stack.Store).Exec(tr.t.Context(), sql, args...)
	require.NoError(tr.t, err)
}

// report also checks that each row and the totals add up, and that the rows sum to the totals.
func (tr *trader) report(request books.Request) *sandbox.Report {
	tr.t.Helper()
	request.Sandboxes, request.By = tr.boxes(), cmp.Or(request.By, "sandbox")
	report, err := tr.books.Report(tr.t.Context(), request)
	require.NoError(tr.t, err)
	checkStatement(tr.t, report.Totals)
	var change, profit int64
	for _, row := range report.Rows {
		checkStatement(tr.t, row.Statement)
		change, profit = change+n(row.ClosingLamports)-n(row.OpeningLamports), profit+n(row.ProfitLamports)
	}
	assert.Equal(tr.t, n(report.Totals.ClosingLamports)-n(report.Totals.OpeningLamports), change)
	assert.Equal(tr.t, n(report.Totals.ProfitLamports), profit)
	return report
}

func (tr *trader) totals() sandbox.Statement {
	tr.t.Helper()
	return tr.report(books.Request{}).Totals
}

func checkStatement(t *testing.T, s sandbox.Statement) {
	t.Helper()
	trading := n(s.SalesLamports) + n(s.IncomeLamports) - n(s.PurchasesLamports)
	assert.Equal(t, n(s.ClosingLamports), n(s.OpeningLamports)+flowsAndCosts(s)+trading, "%+v", s)
	assert.Equal(t, trading, n(s.RealizedLamports)+n(s.UncostedSalesLamports)-n(s.CostSentLamports)-n(s.ClosingCostLamports)+n(s.OpeningCostLamports), "%+v", s)
}

func flowsAndCosts(s sandbox.Statement) int64 {
	return n(s.DepositsLamports) - n(s.WithdrawalsLamports) - n(s.PaymentsLamports) - n(s.NetworkFeesLamports) - n(s.TipsLamports) - n(s.RentLamports)
}

func n(delta sandbox.Delta) int64 {
	value, _ := strconv.ParseInt(delta.String(), 10, 64)
	return value
}
