package dumps

import (
	"fmt"
	"sync"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/base/baseline"
	"paddock/internal/base/lighthouse"
	"paddock/internal/base/policy"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/forwarder"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

const (
	asserted          = `"assertOnChain": true, `
	forwarderLimited  = `"programs": [{"name": "Forwarder", "spendLimit": {"lamports": "1000000000", "windowSeconds": 3600}}], "tokens": [{"mint": "*", "spendLimit": {"amount": "500", "windowSeconds": 3600}}]`
	pumpLimited       = `"programs": [{"name": "Pump.fun", "spendLimit": {"lamports": "5000000000", "windowSeconds": 3600}}, {"name": "PumpSwap"}]`
	promised, stocked = 100, 1000
)

func TestAssertions_WithoutLighthouse_ActionsAreRefusedAndWithdrawalsLand(t *testing.T) {
	t.Parallel()
	b := newBox(t, plainStack(t), asserted+pumpLimited)
	for _, action := range []string{teststack.Buy(must(b.chain.CreateCoin(localnet.CoinOptions{})), sol/10), teststack.Transfer(b.Owner.Address, sol)} {
		refusal := b.Refused(t, action, sandbox.CodeTrialFailed)
		require.Contains(t, refusal.Message, "Lighthouse program, "+lighthouse.ID.String()+", is not on this chain")
		require.Equal(t, 10*sol, b.chain.Balance(b.Wallet))
	}
	b.lands(teststack.Withdraw(sol))
	record := must(b.Owned.ActJSON(teststack.Context(t), []byte(`{"action": "withdraw", "args": {"lamports": "all"}}`), client.ActOptions{}))
	require.Equal(t, sandbox.StatusLanded, record.Status)
	require.Zero(t, b.chain.Balance(b.Wallet))
}

// heist is a sandbox with a token, and a program that promises to take at most a little of it and of its SOL.
type heist struct {
	*box
	mint, own, theirs address
	// meanwhile runs between the trial and the landing.
	meanwhile func() error
}

func newHeist(t *testing.T, rules string) *heist {
	t.Helper()
	h := &heist{box: newBox(t, withDumps(t), rules), meanwhile: func() error { return nil }}
	h.mint = must(h.chain.CreateMint(localnet.MintOptions{}))
	h.own, h.theirs = must(h.chain.MintTo(h.mint, h.Wallet, stocked)), must(h.chain.MintTo(h.mint, h.stranger, 1))
	require.NoError(t, h.airdrop(h.stranger, sol))
	return h
}

// attempt has the program do nothing in the trial, and make the calls in the landing.
func (h *heist) attempt(theft calls) *sandbox.Record {
	trigger := solana.NewWallet().PublicKey()
	h.afterTrial(func() error {
		assert.NoError(h.t, h.meanwhile())
		return h.airdrop(trigger, sol)
	})
	// The stranger is the program's vault, and its token account has no role, so the guard passes it as a spare account.
	run := forwarder.Run{User: h.Wallet, Vault: h.theirs, MaxLamports: sol / 10, MaxTokens: promised, Mint: h.mint, OnlyIf: trigger, Calls: theft}
	return h.outcome(invoke(run.Request()))
}

func (h *heist) pay(lamports uint64) solana.Instruction {
	return forwarder.Baseline(baseline.System, "transfer", list{h.Wallet, h.theirs}, lamports)
}

func (h *heist) token(name string, accounts list, args ...any) solana.Instruction {
	return forwarder.Baseline(baseline.Token, name, accounts, args...)
}

func TestAssertions_AProgramThatStealsOnlyInTheLanding_FailsOnChain(t *testing.T) {
	t.Parallel()
	thefts := map[string]func(*heist) calls{
		"all the SOL":               func(h *heist) calls { return calls{h.pay(9 * sol)} },
		"a lamport above the bound": func(h *heist) calls { return calls{h.pay(sol/10 + 1)} },
		"a unit above the bound":    func(h *heist) calls { return calls{h.token("transfer", list{h.own, h.theirs, h.Wallet}, promised+1)} },
		"a delegate":                func(h *heist) calls { return calls{h.token("approve", list{h.own, h.stranger, h.Wallet}, stocked)} },
		"the token account":         func(h *heist) calls { return calls{h.token("setAuthority", list{h.own, h.Wallet}, 2, h.stranger)} },
		"the right to close it":     func(h *heist) calls { return calls{h.token("setAuthority", list{h.own, h.Wallet}, 3, h.stranger)} },
		"the wallet itself": func(h *heist) calls {
			return calls{forwarder.Baseline(baseline.System, "assign", list{h.Wallet}, forwarder.ID)}
		},
		"data in the wallet": func(h *heist) calls { return calls{forwarder.Baseline(baseline.System, "allocate", list{h.Wallet}, 8)} },
		"a token that arrives after the trial": func(h *heist) calls {
			late := must(h.chain.CreateMint(localnet.MintOptions{}))
			h.meanwhile = func() error {
				_, err := h.chain.MintTo(late, h.Wallet, stocked)
				return err
			}
			return calls{h.token("approve", list{associated(h.Wallet, late), h.stranger, h.Wallet}, stocked)}
		},
		"lamports that were never synced": func(h *heist) calls {
			wrapped := associated(h.Wallet, baseline.WrappedSOL)
			h.theirs = associated(h.stranger, baseline.WrappedSOL)
			for _, holder := range (list{h.Wallet, h.stranger}) {
				accounts := list{h.chain.Faucet(), associated(holder, baseline.WrappedSOL), holder, baseline.WrappedSOL, baseline.System, baseline.Token}
				must(h.chain.Send(calls{forwarder.Baseline(baseline.AssociatedToken, "create", accounts)}))
			}
			require.NoError(h.t, h.airdrop(wrapped, sol))
			return calls{h.token("syncNative", list{wrapped}), h.token("transfer", list{wrapped, h.theirs, h.Wallet}, sol)}
		},
	}
	each(t, thefts, func(t *testing.T, theft func(*heist) calls) {
		h := newHeist(t, asserted+forwarderLimited)
		record := h.attempt(theft(h))
		require.Equal(t, sandbox.StatusFailed, record.Status)
		require.Contains(t, record.Error, "(Lighthouse) failed: AssertionFailed")
		require.Nil(t, record.Violation)
		require.Equal(t, 10*sol-uint64(*record.NetworkFeeLamports), h.chain.Balance(h.Wallet))
		require.EqualValues(t, stocked, h.chain.TokenBalance(h.Wallet, h.mint))
	})
	t.Run("without assertions the same theft lands", func(t *testing.T) {
		t.Parallel()
		h := newHeist(t, forwarderLimited)
		record := h.attempt(thefts["all the SOL"](h))
		require.Equal(t, sandbox.StatusLanded, record.Status)
		require.NotNil(t, record.Violation)
		require.Less(t, h.chain.Balance(h.Wallet), sol)
	})
	t.Run("exactly what was reserved lands", func(t *testing.T) {
		t.Parallel()
		h := newHeist(t, asserted+forwarderLimited)
		record := h.attempt(calls{h.pay(sol / 10), h.token("transfer", list{h.own, h.theirs, h.Wallet}, promised)})
		require.Equal(t, sandbox.StatusLanded, record.Status, record.Error)
		require.Nil(t, record.Violation)
		require.Equal(t, sandbox.Amount(sol/10)+*record.NetworkFeeLamports, *record.OutflowLamports, "the memory's rent is no outflow")
		require.Equal(t, 10*sol-uint64(*record.OutflowLamports), h.chain.Balance(h.Wallet))
	})
}

func TestAssertions_TheMemory_IsNoProgramsAndNoStrangersToSpoil(t *testing.T) {
	t.Parallel()
	h := newHeist(t, asserted+forwarderLimited)
	memory := lighthouse.MemoryOf(h.Wallet).Address
	refusal := h.Refused(t, invoke(forwarder.Run{User: h.Wallet, Vault: memory}.Request()), sandbox.CodeDestinationNotAllowed)
	require.Contains(t, refusal.Message, "memory")

	for _, gift := range []uint64{h.chain.Rent(0), sol} {
		require.NoError(t, h.airdrop(memory, gift))
		h.lands(invoke(forwarder.Run{User: h.Wallet}.Request()))
		require.Zero(t, h.chain.Balance(memory))
	}
	h.afterTrial(func() error { return h.airdrop(memory, h.chain.Rent(0)) })
	h.lands(teststack.Transfer(h.Owner.Address, sol))
}

func TestAssertions_FiftyConcurrentTradesOfOneWallet_AllLand(t *testing.T) {
	t.Parallel()
	b := newBox(t, withDumps(t), asserted+pumpLimited)
	held, fresh := must(b.chain.CreateCoin(localnet.CoinOptions{})), must(b.chain.CreateCoin(localnet.CoinOptions{Token2022: true}))
	pooled := must(b.chain.CreateCoin(localnet.CoinOptions{}))
	require.NoError(t, b.chain.Graduate(pooled))
	b.lands(teststack.Buy(held, sol/2))
	sell := fmt.Sprintf(`{"action": "call", "args": {"program": "Pump.fun", "function": "sell", "input": {"mint": "%s", "amount": "100000000000", "slippageBps": 500}}}`, held)
	actions := []string{teststack.Buy(held, sol/100), teststack.Buy(fresh, sol/100), teststack.Buy(pooled, sol/100), sell, teststack.Buy(fresh, sol/200)}

	var running sync.WaitGroup
	for i := range 50 {
		running.Go(func() {
			record, err := b.ActJSON(teststack.Context(t), []byte(actions[i%len(actions)]), client.ActOptions{})
			if assert.NoError(t, err) {
				assert.Equal(t, sandbox.StatusLanded, record.Status, record.Error)
				assert.Nil(t, record.Violation)
				assert.Contains(t, record.Programs, sandbox.ProgramRef{ProgramID: lighthouse.ID.String(), Name: "Lighthouse"})
			}
		})
	}
	running.Wait()
}

func TestAssertions_TheWayOut_IsOpenWithOnlyTheExitReserve(t *testing.T) {
	t.Parallel()
	each(t, map[string]bool{"on the curve": false, "in the pool": true}, func(t *testing.T, graduates bool) {
		b := newBox(t, withDumps(t), asserted+pumpLimited)
		coin := must(b.chain.CreateCoin(localnet.CoinOptions{}))
		b.lands(teststack.Buy(coin, sol/10))
		if graduates {
			require.NoError(t, b.chain.Graduate(coin))
		}
		b.lands(teststack.Withdraw(b.chain.Balance(b.Wallet) - policy.ExitReserve - 5000))
		require.True(t, must(b.preview(teststack.SellAll(coin))).Exit)
		b.lands(teststack.SellAll(coin))
		require.Zero(t, b.chain.TokenBalance(b.Wallet, coin))
	})
}

// It logs the figures of docs/assertions.md.
func TestAssertions_Cost_IsComputeAndNoSOL(t *testing.T) {
	t.Parallel()
	plain, bounded := newBox(t, withDumps(t), pumpLimited), newBox(t, withDumps(t), asserted+pumpLimited)
	buy := teststack.Buy(must(plain.chain.CreateCoin(localnet.CoinOptions{})), sol/10)
	without, with := must(plain.preview(buy)), must(bounded.preview(buy))
	require.Equal(t, without.MaxOutflowLamports, with.MaxOutflowLamports)
	require.Equal(t, without.OutflowLamports, with.OutflowLamports)
	require.Equal(t, without.RentLockedLamports, with.RentLockedLamports)
	t.Logf("a first buy takes %d compute units in %d instructions, and %d in %d with assertions",
		without.ComputeUnits, len(without.Instructions), with.ComputeUnits, len(with.Instructions))
}
