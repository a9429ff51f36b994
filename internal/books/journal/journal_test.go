package journal

import (
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/internal/base/baseline"
	"paddock/internal/testkit/testenv"
)

func line(kind Kind, asset Asset, units, lamports int64) *Line {
	var r reader
	r.addLine(kind, asset, big.NewInt(units), lamports)
	return r.lines[0]
}

func TestPositions_Apply_MatchesBooksWorkedOutByHand(t *testing.T) {
	t.Parallel()
	positions := Positions{}
	steps := []struct {
		lines []*Line
		// Each step's realized profit, proceeds of deposited units, and change in cost.
		want [3]int64
	}{
		{[]*Line{line(Buy, "A", 100, -1000), line(Buy, "A", 200, -1001)}, [3]int64{0, 0, 2001}},
		{[]*Line{line(Sell, "A", 100, 900)}, [3]int64{233, 0, -667}},
		{[]*Line{line(Receive, "A", 50, 0), line(Withdraw, "A", 10, 0)}, [3]int64{0, 0, 0}},
		{[]*Line{line(Give, "A", 100, 0), line(Take, "B", 7, 0)}, [3]int64{0, 0, 0}},
		{[]*Line{line(Sell, "A", 140, 1400)}, [3]int64{333, 400, -667}},
		{[]*Line{line(Pay, "B", 1, 0)}, [3]int64{0, 0, -95}},
		{[]*Line{line(Sell, "B", 6, 0)}, [3]int64{-572, 0, -572}},
		{[]*Line{line(Buy, LentSOL, 500, -500), line(Sell, LentSOL, 520, 520)}, [3]int64{20, 0, 0}},
	}
	for i, step := range steps {
		positions.Apply(step.lines)
		var sum Figures
		for _, l := range step.lines {
			sum.Add(&l.Figures, 1)
		}
		assert.Equal(t, step.want, [3]int64{sum.Realized(), sum[UncostedSales], sum[Cost]}, "step %d", i)
	}
	for asset, position := range positions {
		assert.True(t, position.IsEmpty(), asset)
	}
}

func TestRead_ALoan_IsAnAssetAndNoLoss(t *testing.T) {
	t.Parallel()
	registry, err := chain.LoadRegistry("")
	require.NoError(t, err)
	kamino, _ := registry.Lookup("Kamino Lending")
	wallet, mint, own, vault := solana.PublicKey{1}, solana.PublicKey{2}, solana.PublicKey{3}, solana.PublicKey{4}
	balances := func(held uint64) []chain.TokenBalance {
		return []chain.TokenBalance{{Account: own, Mint: mint, Owner: wallet, Amount: held}, {Account: vault, Mint: mint, Owner: kamino.ID, Amount: 100 - held}}
	}
	const transferOf60 = "\x03\x3c\x00\x00\x00\x00\x00\x00\x00"
	lines := Read(&chain.Trace{
		Fee: 5, Keys: []chain.Key{{Address: wallet, Signer: true, Before: 50, After: 45}}, TokensBefore: balances(100), TokensAfter: balances(40),
		Calls: []*chain.Call{{Program: kamino.ID, Inner: []*chain.Call{
			{Program: baseline.Token, Accounts: []solana.PublicKey{own, vault, wallet}, Data: []byte(transferOf60)},
		}}},
	}, registry, wallet, solana.PublicKey{5})

	asset, positions := Asset(mint.String()), Positions{}
	positions.Apply(append([]*Line{line(Buy, asset, 100, -1000)}, lines...))
	lent := positions[asset.lent()]
	assert.Equal(t, []int64{400, 600, 60}, []int64{positions[asset].Cost, lent.Cost, lent.Bought.Int64()})
	assert.Zero(t, lines[0].Figures.Realized()+lines[1].Figures.Realized())
	assert.Zero(t, lent.Shortfall(asset.lent(), time.Time{}))
}

func TestRead_MainnetTransactions_AddUpLineByLine(t *testing.T) {
	t.Parallel()
	registry, err := chain.LoadRegistry("")
	require.NoError(t, err)
	files, err := filepath.Glob(filepath.Join(testenv.Corpus(t), "transactions", "*.json"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		if strings.HasSuffix(file, ".expected.json") {
			continue
		}
		raw, err := os.ReadFile(file)
		require.NoError(t, err)
		trace, err := chain.ParseTransaction(raw)
		require.NoError(t, err, file)
		payer := trace.Keys[0]
		var sum Figures
		for _, l := range Read(trace, registry, payer.Address, solana.PublicKey{1}) {
			f := &l.Figures
			assert.Equal(t, f[Change], f[Deposits]-f[Withdrawals]-f[Payments]-f.Fees()-f[Rent]-f[Purchases]+f[Sales]+f[Income], file)
			sum.Add(f, 1)
		}
		assert.Equal(t, []int64{int64(payer.After - payer.Before), int64(trace.Fee)}, []int64{sum[Wallet], sum[NetworkFees]}, file)
	}
}
