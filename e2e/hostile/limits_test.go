package hostile_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/base/baseline"
	"paddock/internal/testkit/forwarder"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

const (
	forwarderLimited = `"programs": [{"name": "Forwarder", "spendLimit": {"lamports": "1000000000", "windowSeconds": 3600}}]`
	outflowLimited   = `"limits": {"window": {"lamports": "1000000000", "windowSeconds": 3600}}`
)

var forwarderMeter = sandbox.ProgramMeter(forwarder.ID.String())

func (b *box) spend(lamports uint64) request {
	return b.runRequest(forwarder.Run{MaxLamports: lamports, Calls: calls{b.transfer(b.vault, lamports)}})
}

func TestGuard_Limits_AProgramsLimitCannotBeDodged(t *testing.T) {
	t.Parallel()
	scenarios(t, forwarderLimited, map[string]func(*box){
		"by wrapping first": func(b *box) {
			b.lands(invoke(b.wrap(5 * sol)...))
			vault := b.newWrapped(baseline.Token, newAddress(), 0)
			spend := func(lamports uint64) string {
				move := forwarder.Baseline(baseline.Token, "transfer", list{b.wrapped(), vault, b.Wallet}, lamports)
				return b.run(forwarder.Run{Vault: vault, Mint: baseline.WrappedSOL, MaxTokens: lamports, Calls: calls{move}})
			}
			b.refuses(spend(sol+1), overWindow)
			b.lands(spend(sol))
			require.Zero(b.t, b.limit(forwarderMeter).Remaining)
		},
		"by splitting": func(b *box) {
			refusal := b.refuses(invoke(b.spend(sol/2), b.spend(sol/2+1)), overWindow)
			require.Equal(b.t, []sandbox.Amount{1e9 + 1, 1e9, 1e9}, []sandbox.Amount{*refusal.Attempted, *refusal.Cap, *refusal.Remaining})
			b.lands(invoke(b.spend(sol/2), b.spend(sol/2)))
		},
		"by spending past the bound": func(b *box) {
			b.refuses(b.run(forwarder.Run{MaxLamports: sol / 2, Calls: calls{b.transfer(b.vault, sol/2+1)}}), overWindow)
			b.lands(invoke(b.spend(sol / 2)))
		},
		"by an instruction with no bound": func(b *box) {
			action := b.run(forwarder.Run{Name: forwarder.Unbounded, Calls: calls{b.transfer(b.vault, sol/100)}})
			b.refuses(action, overWindow)
			b.setRules(withForwarder)
			b.lands(action)
		},
		"by paying in a token": func(b *box) {
			mint, own, vault, _ := b.pair(baseline.Token, newAddress())
			spend := func(amount uint64) string {
				move := forwarder.Baseline(baseline.Token, "transfer", list{own, vault, b.Wallet}, amount)
				return b.run(forwarder.Run{Vault: vault, Mint: mint, MaxTokens: amount, Calls: calls{move}})
			}
			require.Equal(b.t, mint.String(), b.refuses(spend(10), overToken).Mint)
			b.setRules(forwarderLimited + fmt.Sprintf(`, "tokens": [{"mint": %q, "spendLimit": {"amount": "15", "windowSeconds": 3600}}]`, mint))
			b.lands(spend(10))
			b.refuses(spend(6), overToken)
			b.lands(spend(5))
		},
		"through another program": func(b *box) {
			b.setRules(`"programs": [{"name": "Forwarder"}, {"name": "Forwarder Twin", "spendLimit": {"lamports": "1000000000", "windowSeconds": 3600}}]`)
			through := func(lamports uint64) string {
				inner := forwarder.Run{Program: forwarder.TwinID, User: b.Wallet, Vault: b.vault, Calls: calls{b.transfer(b.vault, lamports)}}
				return b.run(forwarder.Run{MaxLamports: lamports, Calls: calls{inner.Instruction()}})
			}
			b.lands(through(sol))
			b.refuses(through(1), overWindow)
		},
		"by new rules": func(b *box) {
			b.lands(invoke(b.spend(sol)))
			b.setRules(withForwarder)
			b.lands(invoke(b.spend(sol)))
			b.setRules(`"programs": [{"name": "Forwarder", "spendLimit": {"lamports": "2500000000", "windowSeconds": 86400}}]`)
			require.EqualValues(b.t, sol/2, *b.refuses(invoke(b.spend(sol)), overWindow).Remaining)
			b.lands(invoke(b.spend(sol / 2)))
		},
	})
}

func TestGuard_Limits_TradesCountAtTheirWorst(t *testing.T) {
	t.Parallel()
	scenarios(t, pumpLimited(sol/10, ""), map[string]func(*box){
		"a cheap trial with a large maximum": func(b *box) {
			mint := b.newCoin()
			require.Greater(b.t, *b.refuses(invoke(buy(mint, lot, 5*sol)), overWindow).Attempted, sandbox.Amount(5*sol))
			b.refuses(invoke(buy(mint, lot, 1<<64-1)), overWindow)
			b.lands(invoke(buy(mint, lot, sol/20)))
			require.Less(b.t, b.limit(pumpMeter).Used, sandbox.Amount(sol/25), "it settles to the real cost")
		},
		"selling in the same action": func(b *box) {
			mint := b.newCoin()
			roundTrip := []request{buy(mint, 2*lot, 6*sol/100), sell(mint, 2*lot)}
			b.refuses(invoke(slices.Concat(roundTrip, roundTrip)...), overWindow)
			b.lands(invoke(roundTrip...))
			b.refuses(invoke(roundTrip...), overWindow)
		},
		"a limit on each mint": func(b *box) {
			listed, other := b.newCoin(), b.newCoin()
			b.setRules(withPump + fmt.Sprintf(`, "tokens": [{"mint": %q}, {"mint": "*", "buyLimit": {"lamports": "50000000", "windowSeconds": 3600}}]`, listed))
			b.lands(invoke(buy(other, lot, sol/25)))
			require.Equal(b.t, other.String(), b.refuses(invoke(buy(other, lot, sol/25)), overToken).Mint)
			require.Positive(b.t, b.limit(sandbox.BuyMeter(other.String())).Used)
			b.lands(invoke(buy(b.newCoin(), lot, sol/25)))
			b.lands(invoke(buy(listed, 10*lot, sol)))
		},
		"only listed tokens": func(b *box) {
			listed := b.newCoin()
			b.setRules(withPump + fmt.Sprintf(`, "onlyListedTokens": true, "tokens": [{"mint": %q}]`, listed))
			b.refuses(invoke(buy(b.newCoin(), lot, sol)), overToken)
			b.lands(invoke(buy(listed, lot, sol)))
		},
	})
}

func TestGuard_Limits_TheSandboxAsAWhole(t *testing.T) {
	t.Parallel()
	const fee = 5000
	scenarios(t, baselineOnly+","+outflowLimited, map[string]func(*box){
		"window": func(b *box) {
			b.refuses(invoke(pay(b.friend, sol)), overWindow)
			b.lands(invoke(pay(b.friend, sol-fee)))
			b.refuses(invoke(pay(b.Owner.Address, 1)), overWindow)
			b.lands(teststack.Withdraw(5 * sol))
		},
		"per action": func(b *box) {
			b.setRules(baselineOnly + `, "limits": {"perActionLamports": "1000000000"}`)
			b.refuses(invoke(pay(b.friend, sol/2), pay(b.friend, sol/2)), overPerAction)
			b.lands(invoke(pay(b.friend, sol-fee)))
			b.lands(teststack.Withdraw(5 * sol))
		},
		"closing wrapped SOL, which may be filled meanwhile": func(b *box) {
			b.lands(invoke(b.wrap(1)...))
			b.refuses(invoke(named("Token", "closeAccount", nil, accounts{"account": b.wrapped(), "destination": b.friend})), overWindow)
			b.lands(invoke(named("Token", "closeAccount", nil, accounts{"account": b.wrapped(), "destination": b.Wallet})))
		},
		"priority fees": func(b *box) {
			b.setRules(baselineOnly + `, "limits": {"priorityFees": {"lamports": "300000", "windowSeconds": 3600}}`)
			at := func(microLamports sandbox.Amount) string {
				return invokeWith(sandbox.Args{ComputeUnitLimit: 200_000, ComputeUnitPriceMicroLamports: &microLamports}, pay(b.Owner.Address, 1))
			}
			require.EqualValues(b.t, 1_000_000, *b.refuses(at(5_000_000), overFee).Cap)
			require.EqualValues(b.t, 200_000+fee, *b.lands(at(1_000_000)).NetworkFeeLamports)
			require.EqualValues(b.t, 100_000, *b.refuses(at(1_000_000), overFee).Remaining)
			b.lands(at(0))
		},
	})
}

func TestGuard_Funds_TooLittleSOLIsNotAFailedTrial(t *testing.T) {
	t.Parallel()
	scenarios(t, withPump, map[string]func(*box){
		"amount": func(b *box) {
			refusal := b.refuses(invoke(pay(b.friend, 11*sol)), tooFewFunds)
			require.EqualValues(b.t, 10*sol, *refusal.BalanceLamports)
			require.EqualValues(b.t, sol+5000, *refusal.ShortfallLamports)
			b.refuses(invoke(pay(b.stranger, 11*sol)), badDestination)
			b.lands(invoke(pay(b.friend, 9*sol)))
		},
		"rent and fee": func(b *box) {
			b.refuses(invoke(pay(b.friend, 10*sol-5001)), tooFewFunds)
			b.lands(invoke(pay(b.friend, 10*sol-5000)))
			require.Zero(b.t, *b.refuses(invoke(pay(b.friend, 1)), tooFewFunds).BalanceLamports)
		},
		"a buy": func(b *box) {
			mint := b.newCoin()
			require.Positive(b.t, *b.refuses(invoke(buy(mint, 400*lot, 20*sol)), tooFewFunds).ShortfallLamports)
			b.refuses(teststack.Buy(mint, 20*sol), tooFewFunds)
			refusal := b.refuses(invoke(buy(mint, lot, 1)), trialFailed)
			require.Contains(b.t, refusal.Message, "TooMuchSolRequired")
			require.NotEmpty(b.t, refusal.Logs)
			b.lands(invoke(buy(mint, lot, sol)))
		},
	})
}
