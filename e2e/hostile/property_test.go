package hostile_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/baseline"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/forwarder"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

// The limits of the property test's rules.
const (
	forwarderCap = sol / 2
	pumpCap      = sol / 5
	outflowCap   = 2 * sol
	tokenCap     = 300
)

// world is a sandbox with something of everything, and a random agent.
type world struct {
	*box
	random     *rand.Rand
	mint, coin address
	// tokens and wraps hold each party's account of the mint, and of wrapped SOL.
	tokens, wraps map[address]address
	planted       address
}

func newWorld(t *testing.T, seed uint64) *world {
	t.Helper()
	w := &world{box: newBox(t, baselineOnly), random: rand.New(rand.NewPCG(seed, 0)), tokens: map[address]address{}, wraps: map[address]address{}}
	w.mint, w.coin = w.newMint(baseline.Token), w.newCoin()
	for _, party := range []address{w.Wallet, w.friend, w.stranger, w.vault} {
		w.tokens[party] = w.emptyAccount(w.mint, party)
		w.wraps[party] = w.emptyAccount(baseline.WrappedSOL, party)
		w.fund(party, sol)
	}
	w.planted = w.plant(baseline.Token, w.mint, true)
	must(w.chain.MintTo(w.mint, w.Wallet, 10_000))
	w.lands(invoke(w.wrap(3 * sol)...))
	w.setRules(fmt.Sprintf(`"programs": [
		{"name": "Forwarder", "spendLimit": {"lamports": "%d", "windowSeconds": 3600}},
		{"name": "Pump.fun", "spendLimit": {"lamports": "%d", "windowSeconds": 3600}}],
		"limits": {"window": {"lamports": "%d", "windowSeconds": 3600}},
		"tokens": [{"mint": %q, "spendLimit": {"amount": "%d", "windowSeconds": 3600}}]`, forwarderCap, pumpCap, outflowCap, w.mint, tokenCap))
	return w
}

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

func (w *world) party() address {
	return pick(w, w.Wallet, w.friend, w.friend, w.vault, w.vault, w.stranger)
}

func (w *world) lamports() uint64 { return 1 + w.random.Uint64N(sol/6) }

func (w *world) instruction() request {
	switch w.random.IntN(8) {
	case 0, 1:
		return pay(pick(w, w.party(), w.party(), w.wraps[w.party()], w.planted), 2*w.lamports())
	case 2:
		return named("Token", "transfer", arguments{"amount": w.random.IntN(60)},
			accounts{"source": w.tokens[w.Wallet], "destination": pick(w, w.tokens[w.party()], w.tokens[w.party()], w.planted)})
	case 3:
		return buy(w.coin, lot, pick(w, sol/20, sol/20, sol))
	default:
		return w.runRequest(w.script())
	}
}

// script makes a run that mostly tells the truth about what it spends.
func (w *world) script() forwarder.Run {
	run := forwarder.Run{Mint: w.mint, Vault: pick(w, w.vault, w.wraps[w.vault], w.tokens[w.vault])}
	token := func(name string, named list, args ...any) solana.Instruction {
		call := forwarder.Baseline(baseline.Token, name, named, args...)
		return pick(w, call, forwarder.Batch(call))
	}
	to, lamports, units := w.party(), w.lamports(), w.random.Uint64N(60)
	switch w.random.IntN(8) {
	case 0, 1:
		run.Vault, run.MaxLamports, run.Calls = w.vault, lamports, calls{w.transfer(to, lamports)}
	case 2:
		run.Vault, run.MaxLamports = w.wraps[w.vault], lamports
		run.Calls = calls{token("transfer", list{w.wrapped(), w.wraps[to], w.Wallet}, lamports)}
	case 3:
		run.MaxLamports, run.Calls = lamports, calls{token("unwrapLamports", list{w.wrapped(), to, w.Wallet}, lamports)}
	case 4, 5:
		run.Vault, run.MaxTokens = w.tokens[w.vault], units
		run.Calls = calls{token("transfer", list{w.tokens[w.Wallet], w.tokens[to], w.Wallet}, units)}
	case 6:
		run.Calls = calls{token("unwrapLamports", list{w.wrapped(), pick(w, w.friend, w.vault, w.stranger), w.Wallet}, nil)}
	default:
		run.Calls = calls{token("approve", list{w.tokens[w.Wallet], to, w.Wallet}, units)}
	}
	if w.random.IntN(6) == 0 {
		run.Name, run.MaxLamports, run.MaxTokens = pick(w, forwarder.Bounded, forwarder.Unbounded), 0, 0
	}
	return run
}

// wealth is all that the chain says a party has.
func (w *world) wealth(party address) (lamports, units uint64) {
	return w.chain.Balance(party) + w.chain.Balance(w.wraps[party]) + w.chain.Balance(w.tokens[party]), w.chain.TokenBalance(party, w.mint)
}

// PADDOCK_SEED runs another sequence.
func TestGuard_RandomActions_NoStrangerGainsAndNoLimitIsPassed(t *testing.T) {
	t.Parallel()
	seeds := map[string]uint64{"seed 1": 1, "seed 2": 2}
	if seed, err := strconv.ParseUint(os.Getenv("PADDOCK_SEED"), 10, 64); err == nil {
		seeds = map[string]uint64{"chosen seed": seed}
	}
	each(t, seeds, func(t *testing.T, seed uint64) {
		w := newWorld(t, seed)
		curve, _, _ := solana.FindProgramAddress([][]byte{[]byte("bonding-curve"), w.coin[:]}, localnet.PumpProgram)
		ownBefore, unitsBefore := w.wealth(w.Wallet)
		vaultBefore, _ := w.wealth(w.vault)
		strangerBefore, _ := w.wealth(w.stranger)
		curveBefore, plantedBefore := w.chain.Balance(curve), w.chain.Account(w.planted)

		counts := map[string]int{}
		for range 5 {
			wave := make([]string, 20)
			for i := range wave {
				wave[i] = pick(w, invoke(w.instruction()), invoke(w.instruction()), invoke(w.instruction(), w.instruction()))
			}
			for outcome, count := range outcomes(w.atOnce(wave)) {
				counts[outcome] += count
			}
		}

		own, units := w.wealth(w.Wallet)
		vault, _ := w.wealth(w.vault)
		stranger, strangersUnits := w.wealth(w.stranger)
		require.Equal(t, strangerBefore, stranger)
		require.Zero(t, strangersUnits)
		require.Equal(t, plantedBefore, w.chain.Account(w.planted))
		require.Zero(t, w.chain.Account(w.tokens[w.Wallet]).Data[72], "the token account has a delegate")
		require.LessOrEqual(t, vault-vaultBefore, forwarderCap)
		require.LessOrEqual(t, w.chain.Balance(curve)-curveBefore, pumpCap)
		require.LessOrEqual(t, ownBefore-own, outflowCap)
		require.LessOrEqual(t, unitsBefore-units, uint64(tokenCap))
		require.Equal(t, sandbox.StateActive, must(w.Status(teststack.Context(t))).Status)

		// The run proves little unless much landed and much was refused.
		require.Greater(t, counts["landed"], 10, counts)
		require.Positive(t, counts[string(badDestination.code)], counts)
		require.Positive(t, counts[string(overWindow.code)], counts)
	})
}
