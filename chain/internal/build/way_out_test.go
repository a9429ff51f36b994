package build_test

import (
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/guard"
	"paddock/internal/base/wrapped"
	"paddock/internal/dev/localnet"
	"paddock/sandbox"
)

const takeAll = `"tokenAccount":"%s","amount":"all","close":true`

func (p *pen) asOwner() { p.guard = guard.ForOwner(p.registry, p.wallet, p.owner) }

func TestBuilder_Withdraw_NestedUnderAClosedAccount(t *testing.T) {
	t.Parallel()
	p := newPen(t, "")
	p.asOwner()
	outer, inner := must(p.chain.CreateMint(localnet.MintOptions{})), must(p.chain.CreateMint(localnet.MintOptions{}))
	parent := p.ata(p.wallet, outer)
	nested := must(p.chain.MintTo(inner, parent, 50))
	require.Contains(t, p.refusal(withdraw(takeAll, nested)).Hint, "add that one's mint")
	require.Equal(t, sandbox.CodeInsufficientFunds, p.refusal(withdraw(`"tokenAccount":"%s","mint":"%s","amount":51`, nested, outer)).Code)

	require.Zero(t, p.do(withdraw(takeAll+`,"mint":"%s"`, nested, outer)).lamports, "its rent pays for the owner's account")
	require.EqualValues(t, 50, p.chain.TokenBalance(p.owner, inner))
	for _, address := range []solana.PublicKey{nested, parent, p.ata(p.wallet, inner)} {
		require.Nil(t, p.chain.Account(address))
	}
}

func TestBuilder_Withdraw_NestedWithATransferFee(t *testing.T) {
	t.Parallel()
	p := newPen(t, "")
	p.asOwner()
	mint := p.feeToken()
	nested := must(p.chain.MintTo(mint, p.ata(p.wallet, mint), 500))
	p.do(withdraw(takeAll, nested))
	require.EqualValues(t, 405, p.chain.TokenBalance(p.owner, mint), "a tenth goes at each of two transfers")
	require.EqualValues(t, 1000, p.held(mint))
}

func TestBuilder_Withdraw_BareWrappedAddress(t *testing.T) {
	t.Parallel()
	p := newPen(t, "")
	p.asOwner()
	for _, own := range wrapped.Accounts(p.wallet) {
		if _, exists := chain.ParseMint(must2(p.node.Accounts(t.Context(), 0, own.Mint))[0]); !exists {
			model := p.chain.Account(solana.WrappedSol)
			model.Owner = own.Program
			require.NoError(t, p.chain.SetAccount(own.Mint, model))
		}
		require.NoError(t, p.chain.SetAccount(own.Address, &localnet.Account{Lamports: sol}))
		before := p.chain.Balance(p.owner)
		p.do(withdraw(takeAll, own.Address))
		require.Equal(t, before+sol, p.chain.Balance(p.owner))

		require.NoError(t, p.chain.SetAccount(own.Address, &localnet.Account{Lamports: sol}))
		p.do(withdraw(`"mint":"%s","amount":1000`, own.Mint))
		require.EqualValues(t, 1000, p.chain.TokenBalance(p.owner, own.Mint))
	}
}

func must2[T any](value T, _ uint64, err error) T { return must(value, err) }

func TestBuilder_Withdraw_ReclaimsCashbackInAToken(t *testing.T) {
	t.Parallel()
	const cashbackAt = 82
	p := newPen(t, pumpRule)
	mint := p.coin(usdcCoin)
	p.edit(pda(localnet.PumpProgram, "bonding-curve", mint), func(a *localnet.Account) { a.Data[cashbackAt] = 1 })
	accumulator := pda(localnet.PumpProgram, "user_volume_accumulator", p.wallet)
	p.fundUSDC(accumulator, 0)
	p.do(call("Pump.fun", "buy", `"mint":"%s","quoteAmount":"100000000"`, mint))
	held, earned := p.held(usdc), p.chain.TokenBalance(accumulator, usdc)
	require.Positive(t, earned)

	p.asOwner()
	require.Contains(t, p.refusal(withdraw(`"tokenAccount":"%s","amount":1`, accumulator)).Message, "all of it or nothing")
	p.do(withdraw(takeAll, p.ata(accumulator, usdc)))
	require.Equal(t, held+earned, p.held(usdc))
	rent := p.chain.Balance(accumulator)
	require.EqualValues(t, rent, p.do(withdraw(takeAll, accumulator)).lamports)
}
