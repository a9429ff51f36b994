package chain_test

import (
	"encoding/binary"
	"slices"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/localnettest"
	"paddock/sandbox"
)

func TestDescribeToken_FindsEachTraitOfARealMint(t *testing.T) {
	t.Parallel()
	local := localnettest.Start(t, localnet.Config{})
	issuer := localnettest.Wallet(t, local, solana.LAMPORTS_PER_SOL)
	key, nobody := issuer.PublicKey(), solana.PublicKey{}
	describe := func(metaplex *chain.Account, extensions ...localnettest.Extension) sandbox.Token {
		mint := localnettest.ExtendedMint(t, local, issuer, extensions...)
		state := local.Account(mint)
		token, ok := chain.DescribeToken(&chain.Account{Address: mint, Owner: state.Owner, Data: state.Data}, metaplex, time.Now())
		require.True(t, ok)
		return token
	}

	all := describe(nil, localnettest.TransferFee(30), localnettest.PermanentDelegate(key), localnettest.TransferHook(nobody, solana.MemoProgramID))
	require.Equal(t, sandbox.TokenTraits(), all.Traits)
	require.Equal(t, []any{30, key.String(), key.String(), solana.MemoProgramID.String()}, []any{all.TransferFeeBps, all.FreezeAuthority, all.PermanentDelegate, all.TransferHook})
	require.Equal(t, []string{"transferFeeConfig", "permanentDelegate", "transferHook"}, all.Extensions)

	// A hook that can still be set counts, and a fee of zero that nobody can raise does not.
	const name = " Two\n\x1b[0m\u202e lines \x00\x00"
	metadata := slices.Concat(make([]byte, 65), binary.LittleEndian.AppendUint32(nil, uint32(len(name))), []byte(name))
	some := describe(&chain.Account{Owner: solana.TokenMetadataProgramID, Data: metadata}, localnettest.TransferFee(0), localnettest.TransferHook(key, nobody))
	require.Equal(t, []sandbox.TokenTrait{sandbox.TraitFreezeAuthority, sandbox.TraitMintAuthority, sandbox.TraitTransferHook}, some.Traits)
	require.Equal(t, "Two [0m lines", some.Name)
}
