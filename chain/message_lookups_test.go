package chain_test

import (
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"paddock/chain"
	"paddock/internal/base/lookup"
)

// solana-go resolves the lookups, as the runtime would.
func TestCompile_WithLookupTables_NamesTheSameAccounts(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		payer, program := solana.PublicKey{1}, solana.PublicKey{2}
		accounts := solana.AccountMetaSlice{solana.Meta(payer).WRITE().SIGNER()}
		listed := [][]solana.PublicKey{{payer, program, solana.ComputeBudget}, {}, {}}
		for i := range rapid.IntRange(40, 60).Draw(t, "accounts") {
			key := solana.PublicKey{3, byte(i)}
			accounts = append(accounts, solana.NewAccountMeta(key, rapid.Bool().Draw(t, "writable"), false))
			for _, table := range rapid.SliceOfN(rapid.IntRange(0, 2), min(1, i/10), 2).Draw(t, "tables") {
				listed[table] = append(listed[table], key)
			}
		}
		call, onChain := lookup.Instruction{GenericInstruction: solana.NewInstruction(program, accounts, []byte{7})}, map[solana.PublicKey]solana.PublicKeySlice{}
		for i, entries := range listed {
			table := lookup.Table{Address: solana.PublicKey{4, byte(i)}, Entries: rapid.Permutation(entries).Draw(t, "order")}
			call.Tables, onChain[table.Address] = append(call.Tables, table), table.Entries
		}

		unsigned, err := chain.Compile([]solana.Instruction{call}, chain.Envelope{Payer: payer, UnitLimit: 1, Format: "v0"})
		require.NoError(t, err)
		tx, err := solana.TransactionFromBytes(unsigned.Wire(solana.Signature{}))
		require.NoError(t, err)
		require.Subset(t, tx.Message.AccountKeys, []solana.PublicKey{payer, program, solana.ComputeBudget})
		require.NoError(t, tx.Message.SetAddressTables(onChain))
		require.NoError(t, tx.Message.ResolveLookups())
		resolved, err := tx.Message.Instructions[1].ResolveInstructionAccounts(&tx.Message)
		require.NoError(t, err)
		require.Equal(t, []*solana.AccountMeta(accounts), resolved)
		writable, err := tx.Message.Writable()
		require.NoError(t, err)
		require.Equal(t, []solana.PublicKey(writable), unsigned.Writable)
	})
}

func TestLookupParse_TakesOnlyATableThatCannotChangeBeforeTheLanding(t *testing.T) {
	t.Parallel()
	entry := solana.PublicKey{9}
	table := func(deactivated, extended uint64) []byte {
		header := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64([]byte{1, 0, 0, 0}, deactivated), extended)
		return slices.Concat(header, make([]byte, 36), entry[:])
	}
	parsed, ok := lookup.Parse(solana.PublicKey{8}, solana.AddressLookupTableProgramID, table(math.MaxUint64, 936), 1000)
	require.True(t, ok)
	require.Equal(t, lookup.Table{Address: solana.PublicKey{8}, Entries: []solana.PublicKey{entry}}, parsed)
	for name, data := range map[string][]byte{
		"extended lately": table(math.MaxUint64, 937), "deactivated": table(990, 1), "cut short": table(math.MaxUint64, 1)[:70], "empty": nil,
	} {
		_, ok = lookup.Parse(solana.PublicKey{8}, solana.AddressLookupTableProgramID, data, 1000)
		require.False(t, ok, name)
	}
	_, ok = lookup.Parse(solana.PublicKey{8}, solana.SystemProgramID, table(math.MaxUint64, 1), 1000)
	require.False(t, ok, "another program's account")
}
