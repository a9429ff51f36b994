package chain_test

import (
	"encoding/binary"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/internal/base/baseline"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
)

func TestParseTokenAccount_EveryField(t *testing.T) {
	t.Parallel()
	mint, owner, delegate, closer := solana.PublicKey{1}, solana.PublicKey{2}, solana.PublicKey{3}, solana.PublicKey{4}
	some, number := []byte{1, 0, 0, 0}, func(n uint64) []byte { return binary.LittleEndian.AppendUint64(nil, n) }
	plain := slices.Concat(mint[:], owner[:], number(50), some, delegate[:], []byte{2}, some, number(9), number(20), some, closer[:])
	extended := slices.Concat(plain, []byte{2, 7, 0, 0, 0, 2, 0, 8, 0}, number(3), []byte{15, 0, 255, 255})

	got, ok := chain.ParseTokenAccount(&chain.Account{Owner: baseline.Token2022, Data: extended})
	require.True(t, ok)
	require.Equal(t, chain.TokenAccount{
		Program: baseline.Token2022, Mint: mint, Owner: owner, Amount: 50, Delegate: &delegate, DelegatedAmount: 20,
		CloseAuthority: &closer, Frozen: true, Native: true, Withheld: 3, Extensions: []uint16{7, 2},
	}, got)

	for name, account := range map[string]*chain.Account{
		"none":                   nil,
		"another program's":      {Owner: baseline.System, Data: plain},
		"short":                  {Owner: baseline.Token, Data: plain[:164]},
		"not initialised":        {Owner: baseline.Token, Data: make([]byte, 165)},
		"extended under Token":   {Owner: baseline.Token, Data: extended},
		"a mint":                 {Owner: baseline.Token2022, Data: slices.Concat(plain, []byte{1})},
		"the size of a multisig": {Owner: baseline.Token2022, Data: slices.Concat(extended, make([]byte, 355-len(extended)))},
	} {
		_, ok := chain.ParseTokenAccount(account)
		require.False(t, ok, name)
	}
}

func TestParseMint_MainnetAccounts(t *testing.T) {
	t.Parallel()
	dump := func(name string) *chain.Account {
		_, account, err := localnet.ReadAccountFile(filepath.Join(testenv.Corpus(t), "accounts", name+".json"))
		require.NoError(t, err)
		return &chain.Account{Owner: account.Owner, Data: account.Data}
	}
	const transferFee, permanentDelegate, transferHook = 1, 12, 14
	pyusd, ok := chain.ParseMint(dump("token2022_mint_pyusd"))
	require.True(t, ok)
	require.EqualValues(t, 6, pyusd.Decimals)
	require.NotNil(t, pyusd.FreezeAuthority)
	require.Subset(t, pyusd.Extensions, []uint16{transferFee, permanentDelegate, transferHook})

	plain, ok := chain.ParseMint(dump("token2022_mint_no_extensions"))
	require.True(t, ok)
	require.Empty(t, plain.Extensions)

	_, isMint := chain.ParseMint(dump("token2022_account_4RCu"))
	_, isAccount := chain.ParseTokenAccount(dump("token2022_account_4RCu"))
	require.Equal(t, []bool{false, true}, []bool{isMint, isAccount})
}
