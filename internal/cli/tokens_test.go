package cli_test

import (
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/programs/system"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/internal/testkit/localnettest"
	"paddock/internal/testkit/teststack"
	"paddock/internal/wording"
	"paddock/sandbox"
)

func TestTokens_OfEveryKind_ShowAsWalletsShowThem(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	box, issuer := stack.NewSandbox(t, "", teststack.SOL), localnettest.Wallet(t, stack.Chain, teststack.SOL)
	give := func(extensions ...localnettest.Extension) (mint, account solana.PublicKey) {
		mint = localnettest.ExtendedMint(t, stack.Chain, issuer, extensions...)
		account, err := stack.Chain.MintTo(mint, box.Wallet, 2_000_000)
		require.NoError(t, err)
		return mint, account
	}
	share, _ := give(localnettest.Scaled(10), localnettest.TransferFee(100))
	badge, _ := give(localnettest.NonTransferable())
	halted, account := give(localnettest.Pausable(issuer.PublicKey()))
	localnettest.NameMint(t, stack.Chain, share, "AC\x1b[2J) ME")
	authority := solana.Meta(issuer.PublicKey()).SIGNER()
	_, err := stack.Chain.Send([]solana.Instruction{
		solana.NewInstruction(solana.Token2022ProgramID, solana.AccountMetaSlice{solana.Meta(account).WRITE(), solana.Meta(halted), authority}, []byte{10}),
		solana.NewInstruction(solana.Token2022ProgramID, solana.AccountMetaSlice{solana.Meta(halted).WRITE(), authority}, []byte{44, 1}),
	}, issuer)
	require.NoError(t, err)
	sh := ownerShell(t, stack, box.Owner)

	held := sh.ok("sandbox holdings")
	require.Regexp(t, `\b20 +`+share.String()+` \(issuer says AC2JME\) +scaled ×10`, held)
	require.Regexp(t, badge.String()+` +non-transferable`, held)
	require.Regexp(t, halted.String()+` +frozen, paused by its issuer`, held)
	require.Regexp(t, `\b20 +`+share.String(), sh.ok("owner holdings"))

	require.Contains(t, sh.ok("owner withdraw --tokens 5 --mint "+share.String()),
		"-5 "+wording.Short(share.String())+" (issuer says AC2JME) including a transfer fee of 0.05")
	require.EqualValues(t, 495_000, stack.Chain.TokenBalance(box.Owner.Address, share))
	require.Contains(t, sh.fails(2, "owner withdraw --tokens 5 --mint "+box.Wallet.String()), "is not a token's mint")
}

func TestHistory_DepositsAndPayments_NameTheOtherSideAndCanBeFiltered(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	stranger := localnettest.Wallet(t, stack.Chain, teststack.SOL)
	box := stack.NewSandbox(t, `{"version": 3, "programs": [], "transferAllowlist": ["`+stranger.PublicKey().String()+`"],
		"limits": {"window": {"lamports": "1000000000", "windowSeconds": 86400}}}`, teststack.SOL)
	sh := ownerShell(t, stack, box.Owner)
	paid := box.Land(t, teststack.Transfer(stranger.PublicKey(), 1000))
	require.Equal(t, []string{stranger.PublicKey().String()}, paid.Recipients)
	require.Contains(t, sh.ok("sandbox history --action invoke"), "System.transfer to "+wording.Short(stranger.PublicKey().String()))

	withdrawn := asJSON[sandbox.Record](sh, 0, "owner withdraw --sol 0.1")
	mine := asJSON[records](sh, 0, "sandbox history --by-owner").Items
	require.Len(t, mine, 1)
	require.Equal(t, withdrawn.ID, mine[0].ID)
	require.Empty(t, asJSON[records](sh, 0, "owner history --until 1h").Items)

	deposit, err := stack.Chain.Send([]solana.Instruction{system.NewTransferInstruction(7, stranger.PublicKey(), box.Wallet).Build()}, stranger)
	require.NoError(t, err)
	landed, err := stack.RPC.Transaction(t.Context(), deposit)
	require.NoError(t, err)
	trace, err := chain.ParseTransaction(landed)
	require.NoError(t, err)
	record := stack.Registry.Record(trace, box.Wallet)
	require.Equal(t, "deposit from "+wording.Short(stranger.PublicKey().String()), wording.Summary(&record))

	sh.ok("owner sweep --yes")
	var logged []string
	for _, event := range asJSON[sandbox.Page[sandbox.OwnerEvent]](sh, 0, "owner log --limit 2").Items {
		logged = append(logged, event.Operation)
	}
	require.Equal(t, []string{"sandbox.sweep", "sandbox.withdraw"}, logged)
}

func TestOwner_List_FindsAWalletByItsStartOrItsShortForm(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	box := stack.NewSandbox(t, "", 0)
	sh, wallet := ownerShell(t, stack, box.Owner), box.Wallet.String()
	for search, want := range map[string]int{
		wallet[:6]: 1, wording.Short(wallet): 1, wallet[:4] + "..." + wallet[len(wallet)-4:]: 1, wallet[:4] + "…0000": 0, wallet[1:7]: 0,
	} {
		require.Len(t, asJSON[sandbox.Page[sandbox.Summary]](sh, 0, "owner list --search "+search).Items, want, search)
	}
}
