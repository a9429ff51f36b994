package landing

import (
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/jobs"
	"paddock/sandbox"
	"paddock/store"
)

func TestReader_Read_JudgesThoughTheDecoderPanics(t *testing.T) {
	t.Parallel()
	registry, err := chain.LoadRegistry("")
	require.NoError(t, err)
	reader := NewReader(jobs.Deps{Registry: registry})
	reader.describe = func(*chain.Trace, solana.PublicKey) sandbox.Effects { panic("a fault in the decoder") }
	wallet := solana.NewWallet().PublicKey()
	trace := &chain.Trace{Fee: 9000, Err: []byte(`"AccountInUse"`), Keys: []chain.Key{{Address: wallet, Signer: true, Before: 10_000, After: 1000}}}
	under := store.SignedUnder{
		Terms: store.Terms{Wallet: wallet.String(), Owner: solana.NewWallet().PublicKey().String()}, Worst: sandbox.Debits{sandbox.SOL: 5000},
	}

	landed, err := reader.Read(t.Context(), Transaction{Trace: trace}, under)
	require.NoError(t, err)
	require.True(t, landed.Reading.Undecoded)
	require.EqualValues(t, 9000, *landed.Reading.Effects.NetworkFeeLamports)
	require.EqualValues(t, 9000, landed.Reading.Spent[sandbox.MeterOutflow])
	require.Equal(t, sandbox.CodeLimitPerAction, landed.Reading.Violation.Code)
}
