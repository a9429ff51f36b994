package wire

import (
	"slices"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"
)

// FuzzParse checks that whatever Parse accepts, solana-go reads alike and encodes to the same bytes.
func FuzzParse(f *testing.F) {
	payer, other := solana.PublicKey{1}, solana.PublicKey{2}
	call := solana.NewInstruction(solana.PublicKey{3}, solana.AccountMetaSlice{solana.Meta(other).WRITE()}, []byte{4, 5})
	for _, format := range []solana.TransactionOption{
		solana.TransactionPayer(payer),
		solana.TransactionAddressTables(map[solana.PublicKey]solana.PublicKeySlice{{6}: {other}}),
		solana.TransactionV1Config(solana.TransactionConfig{}.WithPriorityFee(7).WithHeapSize(1 << 16)),
	} {
		tx, err := solana.NewTransaction([]solana.Instruction{call}, solana.Hash{8}, solana.TransactionPayer(payer), format)
		require.NoError(f, err)
		tx.Signatures = []solana.Signature{{9}}
		raw, err := tx.MarshalBinary()
		require.NoError(f, err)
		_, err = Parse(raw)
		require.NoError(f, err)
		_, err = Parse(append(slices.Clone(raw), 0))
		require.Error(f, err)
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		ours, err := Parse(raw)
		if err != nil {
			return
		}
		theirs, err := solana.TransactionFromBytes(raw)
		require.NoError(t, err)
		require.Equal(t, theirs.Signatures, ours.Signatures)
		require.EqualValues(t, theirs.Message.AccountKeys, ours.Keys)
		message, err := theirs.Message.MarshalBinary()
		require.NoError(t, err)
		require.Equal(t, message, ours.Message)
	})
}
