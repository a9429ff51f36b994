package hostile_test

import (
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/baseline"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/forwarder"
	"paddock/sandbox"
)

// payee puts a wallet whose key the test has on the allowlist, under new rules.
func (b *box) payee(rules string) solana.PrivateKey {
	key := solana.NewWallet().PrivateKey
	b.friend = key.PublicKey()
	b.fund(b.friend, sol)
	b.setRules(rules)
	return key
}

// closeAfterTrial has a payee close one of its token accounts between an action's trial and its landing.
func (b *box) closeAfterTrial(payee solana.PrivateKey, account address) {
	b.afterTrial(func() error {
		_, err := b.chain.Send(calls{forwarder.Baseline(baseline.Token, "closeAccount", list{account, b.friend, b.friend})}, payee)
		return err
	})
}

func TestGuard_BetweenTrialAndLanding_TheRulesHold(t *testing.T) {
	t.Parallel()
	const tight = baselineOnly + `, "limits": {"perActionLamports": "10000"}`
	reopen := func(holder, mint address) request {
		return named("ATA", "createIdempotent", nil, accounts{"owner": holder, "mint": mint})
	}
	scenarios(t, tight, map[string]func(*box){
		"a handed-over wrapped account is never paid": func(b *box) {
			handedOver := b.plant(baseline.Token, baseline.WrappedSOL, false)
			b.refuses(invoke(pay(handedOver, sol), named("Token", "syncNative", nil, accounts{"account": handedOver})), badDestination)
			b.lands(invoke(named("Token", "closeAccount", nil, accounts{"account": handedOver})))
		},
		"a wrap fails once its account is closed": func(b *box) {
			wrapped := b.emptyAccount(baseline.WrappedSOL, b.Wallet)
			b.afterTrial(func() error { return b.chain.SetAccount(wrapped, &localnet.Account{}) })
			record := b.outcome(b.submit(invoke(pay(wrapped, sol))))
			require.Equal(b.t, sandbox.StatusFailed, record.Status)
			require.Zero(b.t, b.chain.Balance(wrapped))
		},
		"a payment to a payee's wrapped account fails once it is closed": func(b *box) {
			payee := b.payee(baselineOnly)
			wrapped := b.emptyAccount(baseline.WrappedSOL, b.friend)
			b.closeAfterTrial(payee, wrapped)
			require.Equal(b.t, sandbox.StatusFailed, b.outcome(b.submit(invoke(pay(wrapped, sol)))).Status)
			require.Zero(b.t, b.chain.Balance(wrapped))
		},
		"a create with nothing to do is left out": func(b *box) {
			payee, mint := b.payee(tight), b.newMint(baseline.Token)
			b.closeAfterTrial(payee, b.emptyAccount(mint, b.friend))
			b.lands(invoke(reopen(b.friend, mint)))
			require.Equal(b.t, 10*sol-5000, b.chain.Balance(b.Wallet))
		},
		"a create that stays reserves its rent": func(b *box) {
			payee := b.payee(tight)
			wrapped := b.emptyAccount(baseline.WrappedSOL, b.friend)
			b.refuses(invoke(reopen(b.friend, baseline.WrappedSOL)), overPerAction)

			b.setRules(baselineOnly + `, "limits": {"perActionLamports": "2044280"}`)
			b.closeAfterTrial(payee, wrapped)
			b.lands(invokeWith(sandbox.Args{ComputeUnitLimit: 100_000}, reopen(b.friend, baseline.WrappedSOL)))
			require.Equal(b.t, 10*sol-5000-b.chain.Rent(tokenAccountSize), b.chain.Balance(b.Wallet))
		},
		"a program opens its account again": func(b *box) {
			b.setRules(withPump)
			mint := b.newCoin()
			b.lands(invoke(buy(mint, lot, sol/10)))
			volume, _, _ := solana.FindProgramAddress([][]byte{[]byte("user_volume_accumulator"), b.Wallet[:]}, localnet.PumpProgram)
			exact := invoke(named("Pump.fun", "buyExactSolIn", arguments{"spendableSolIn": sol / 10, "minTokensOut": 1}, accounts{"mint": mint}))
			most := b.preview(exact).MaxOutflowLamports
			b.afterTrial(func() error { return b.chain.SetAccount(volume, &localnet.Account{}) })
			record := b.lands(exact)
			require.Greater(b.t, uint64(*record.OutflowLamports), sol/10+b.chain.Rent(137)-1000)
			require.LessOrEqual(b.t, *record.OutflowLamports, most)
		},
	})
}
