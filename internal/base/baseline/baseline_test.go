package baseline_test

import (
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/programs/system"
	"github.com/gagliardetto/solana-go/programs/token"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/baseline"
)

func TestInstruction_Decode_ReadsWhatAnotherLibraryWrites(t *testing.T) {
	t.Parallel()
	a, b, c := solana.PublicKey{1}, solana.PublicKey{2}, solana.PublicKey{3}
	for name, want := range map[string]struct {
		call   solana.Instruction
		values []baseline.Value
	}{
		"transfer":        {system.NewTransferInstruction(7, a, b).Build(), []baseline.Value{{Number: 7}}},
		"createAccount":   {system.NewCreateAccountInstruction(7, 8, c, a, b).Build(), []baseline.Value{{Number: 7}, {Number: 8}, {Address: c}}},
		"assignWithSeed":  {system.NewAssignWithSeedInstruction(b, "seed", c, a, b).Build(), []baseline.Value{{Address: b}, {Text: "seed"}, {Address: c}}},
		"transferChecked": {token.NewTransferCheckedInstruction(7, 6, a, b, c, a, nil).Build(), []baseline.Value{{Number: 7}, {Number: 6}}},
		"setAuthority":    {token.NewSetAuthorityInstruction(token.AuthorityCloseAccount, c, a, b, nil).Build(), []baseline.Value{{Number: 3}, {Address: c}}},
	} {
		data, err := want.call.Data()
		require.NoError(t, err)
		row := baseline.ByID(want.call.ProgramID()).Match(data)
		require.Equal(t, name, row.Name)
		values, err := row.Decode(data)
		require.NoError(t, err)
		require.Equal(t, want.values, values)
		require.Equal(t, data, row.Encode(values...))
		require.Len(t, row.Accounts, len(want.call.Accounts()))
		_, err = row.Decode(data[:len(data)-1])
		require.Error(t, err)
	}
}

func TestProgram_Match_NoRowHidesAnother(t *testing.T) {
	t.Parallel()
	for _, program := range baseline.Programs {
		for _, row := range program.Instructions {
			require.Same(t, row, program.Match(row.Tag), "%s.%s", program.Name, row.Name)
		}
	}
}

func TestOpenBatch_Items_AreSplitOrRefused(t *testing.T) {
	t.Parallel()
	accounts := []solana.PublicKey{{1}, {2}, {3}}
	items, err := baseline.OpenBatch(accounts, []byte{255, 1, 1, 17, 2, 2, 5, 6})
	require.NoError(t, err)
	require.Equal(t, []baseline.Item{{Accounts: accounts[:1], Data: []byte{17}}, {Accounts: accounts[1:], Data: []byte{5, 6}}}, items)
	for _, data := range [][]byte{{255}, {255, 1}, {255, 1, 0}, {255, 1, 2, 17}, {255, 4, 1, 17}, {255, 0, 1, 255}} {
		_, err := baseline.OpenBatch(accounts, data)
		require.Error(t, err, data)
	}
}
