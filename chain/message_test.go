package chain_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"paddock/chain"
	"paddock/sandbox"
)

func numberedKey(n int) solana.PublicKey { return solana.PublicKey{byte(n), 0xcc} }

func TestCompile_AnyInstructions_DecodeToThemselves(t *testing.T) {
	t.Parallel()
	payer := numberedKey(0)
	instruction := rapid.Custom(func(t *rapid.T) solana.Instruction {
		accounts := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) *solana.AccountMeta {
			return solana.NewAccountMeta(numberedKey(rapid.IntRange(0, 50).Draw(t, "key")), rapid.Bool().Draw(t, "writable"), false)
		}), 0, 20).Draw(t, "accounts")
		return solana.NewInstruction(numberedKey(rapid.IntRange(100, 103).Draw(t, "program")), accounts, rapid.SliceOfN(rapid.Byte(), 1, 200).Draw(t, "data"))
	})
	rapid.Check(t, func(t *rapid.T) {
		instructions := rapid.SliceOfN(instruction, 1, 8).Draw(t, "instructions")
		format := rapid.SampledFrom([]string{"", "v1"}).Draw(t, "format")
		unsigned, err := chain.Compile(instructions, chain.Envelope{Payer: payer, Blockhash: solana.Hash{7}, Memo: "id", UnitLimit: 9, Format: format})
		require.NoError(t, err)
		wire := unsigned.Wire(solana.Signature{5})
		decoded, err := solana.TransactionFromBytes(wire)
		require.NoError(t, err)
		require.Equal(t, []solana.Signature{{5}}, decoded.Signatures)
		require.Equal(t, solana.Hash{7}, decoded.Message.RecentBlockhash)
		calls := decoded.Message.Instructions
		if wire[0] == 1 {
			require.LessOrEqual(t, len(wire), 1232)
			calls = calls[1:]
		}
		require.Len(t, calls, len(instructions)+1)
		require.Equal(t, "id", string(calls[len(instructions)].Data))
		writable := map[solana.PublicKey]bool{payer: true}
		for i, want := range instructions {
			data, _ := want.Data()
			require.Equal(t, data, []byte(calls[i].Data))
			require.Equal(t, want.ProgramID(), decoded.Message.AccountKeys[calls[i].ProgramIDIndex])
			for j, account := range want.Accounts() {
				require.Equal(t, account.PublicKey, decoded.Message.AccountKeys[calls[i].Accounts[j]])
				if account.IsWritable {
					writable[account.PublicKey] = true
				}
			}
		}
		listed, err := chain.WritableKeys(wire)
		require.NoError(t, err)
		require.Equal(t, listed, unsigned.Writable)
		require.Len(t, listed, len(writable))
		require.False(t, slices.ContainsFunc(listed, func(key solana.PublicKey) bool { return !writable[key] }))
	})
}

func TestCompile_SizeLimits_AreExact(t *testing.T) {
	t.Parallel()
	compile := func(format string, size int) ([]byte, error) {
		unsigned, err := chain.Compile([]solana.Instruction{solana.NewInstruction(numberedKey(1), nil, make([]byte, size))}, chain.Envelope{UnitLimit: 1, Format: format})
		if err != nil {
			return nil, err
		}
		return unsigned.Wire(solana.Signature{}), nil
	}
	for format, limit := range map[string]int{"v0": 1232, "v1": 4096, "": 4096} {
		probe, err := compile(format, limit-300)
		require.NoError(t, err)
		fits := limit - 300 + limit - len(probe)
		full, err := compile(format, fits)
		require.NoError(t, err)
		require.Len(t, full, limit)
		_, err = compile(format, fits+1)
		require.ErrorContains(t, err, fmt.Sprintf("intent-invalid: The transaction is %d bytes", limit+1))
	}
}

func TestCompile_ForeignSignerOrTooManyAccounts_IsRefused(t *testing.T) {
	t.Parallel()
	var many solana.AccountMetaSlice
	for n := range 63 {
		many.Append(solana.Meta(numberedKey(n)))
	}
	for code, accounts := range map[sandbox.Code]solana.AccountMetaSlice{
		sandbox.CodeForeignSigner: {solana.Meta(numberedKey(1)).SIGNER()},
		sandbox.CodeIntentInvalid: many,
	} {
		_, err := chain.Compile([]solana.Instruction{solana.NewInstruction(numberedKey(100), accounts, nil)}, chain.Envelope{UnitLimit: 1})
		var refusal *sandbox.Refusal
		require.ErrorAs(t, err, &refusal)
		require.Equal(t, code, refusal.Code)
	}
}

func TestCompile_HugePrice_DoesNotWrapToASmallFee(t *testing.T) {
	t.Parallel()
	unsigned, err := chain.Compile(nil, chain.Envelope{Memo: "id", UnitLimit: sandbox.MaxComputeUnits, UnitPrice: math.MaxUint64, Format: "v1"})
	require.NoError(t, err)
	decoded, err := solana.TransactionFromBytes(unsigned.Wire(solana.Signature{}))
	require.NoError(t, err)
	require.EqualValues(t, uint64(math.MaxUint64), *decoded.Message.TransactionConfig.PriorityFee)
}
