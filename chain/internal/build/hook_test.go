package build_test

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/programs/system"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/forwarder"
	"paddock/internal/testkit/localnettest"
)

func hookEntry(kind byte, config ...byte) []byte {
	return slices.Concat([]byte{kind}, config, make([]byte, 32-len(config)), []byte{0, 1})
}

// hookToken makes a mint with a transfer hook, of which the wallet holds 1000.
// Token-2022 works the hook's accounts out for itself, and fails the transfer if one is not passed.
func (p *pen) hookToken() solana.PublicKey {
	t := p.T
	require.NoError(t, p.chain.AddProgram(forwarder.ID, forwarder.Build(t))) // With no script it accepts any call.
	const size = 166 + 4 + 64
	key, payer := solana.NewWallet().PrivateKey, localnettest.Wallet(t, p.chain, sol)
	mint, faucet, program := key.PublicKey(), p.chain.Faucet(), solana.Token2022ProgramID
	on := solana.AccountMetaSlice{solana.Meta(mint).WRITE()}
	must(p.chain.Send([]solana.Instruction{
		system.NewCreateAccountInstruction(p.chain.Rent(size), size, program, payer.PublicKey(), mint).Build(),
		solana.NewInstruction(program, on, slices.Concat([]byte{36, 0}, faucet[:], forwarder.ID[:])),
		solana.NewInstruction(program, on, slices.Concat([]byte{20, 0}, faucet[:], []byte{0})),
	}, payer, key))
	must(p.chain.MintTo(mint, p.wallet, 1000))

	entries := slices.Concat(
		hookEntry(0, localnet.PumpProgram[:]...),
		hookEntry(1, 1, 2, 'o', 'k', 4, 2, 32, 32), // From text and the destination's owner.
		hookEntry(128+5, 2, 8, 8, 3, 6),            // Under the first entry, from the amount and the second entry.
		hookEntry(2, 2, 2, 32),                     // The destination's owner.
	)
	list := binary.LittleEndian.AppendUint32([]byte{0x69, 0x25, 0x65, 0xc5, 0x4b, 0xfb, 0x66, 0x1a}, uint32(4+len(entries)))
	list = slices.Concat(list, []byte{4, 0, 0, 0}, entries)
	require.NoError(t, p.chain.SetAccount(pda(forwarder.ID, "extra-account-metas", mint), &localnet.Account{Lamports: sol, Owner: forwarder.ID, Data: list}))
	return mint
}

func TestBuilder_Plan_AnAgentMeetsEveryExtensionThatTheOwnerDoes(t *testing.T) {
	t.Parallel()
	p := newPen(t, "")
	demandsMemo := p.token(true)
	payee := localnettest.Wallet(t, p.chain, sol)
	p.owner = payee.PublicKey()
	p.allow("")
	theirs := must(p.chain.MintTo(demandsMemo, p.owner, 0))
	const reallocate, memoTransfer, memoExtension = 29, 30, 8
	account, signer := solana.Meta(theirs).WRITE(), solana.Meta(p.owner).SIGNER().WRITE()
	must(p.chain.Send([]solana.Instruction{
		solana.NewInstruction(solana.Token2022ProgramID, solana.AccountMetaSlice{account, signer, solana.Meta(solana.SystemProgramID), signer}, []byte{reallocate, memoExtension, 0}),
		solana.NewInstruction(solana.Token2022ProgramID, solana.AccountMetaSlice{account, signer}, []byte{memoTransfer, 0}),
	}, payee))

	for mint, received := range map[solana.PublicKey]uint64{p.hookToken(): 1000, p.feeToken(): 900, demandsMemo: 1000} {
		p.do(invoke(ix("Token", "transfer", `"amount":"all"`, "mint", mint, "to", p.owner)))
		require.Equal(t, received, p.chain.TokenBalance(p.owner, mint))
		require.True(t, p.do(invoke(ix("Token", "closeAccount", "", "mint", mint))).verdict.Exit)
		require.Nil(t, p.chain.Account(p.ata(p.wallet, mint)))
	}
}

func TestBuilder_Withdraw_TokenWithATransferHook(t *testing.T) {
	t.Parallel()
	p := newOwnersPen(t)
	mint := p.hookToken()
	p.do(withdraw(`"mint":"%s","amount":1`, mint))
	p.do(withdraw(`"mint":"%s","amount":"all","close":true`, mint))
	require.EqualValues(t, 1000, p.chain.TokenBalance(p.owner, mint))
}
