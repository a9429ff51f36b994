package guard_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"paddock/chain"
	"paddock/guard"
	"paddock/internal/base/baseline"
	"paddock/internal/testkit/everyrule"
	"paddock/sandbox"
)

// probes are actions that between them meet every key of the rules.
var probes = map[string]func(s *scene) *chain.Trace{
	"pay the owner a little": func(s *scene) *chain.Trace { return s.run(s.pay(owner, 1000)) },
	"pay the owner much":     func(s *scene) *chain.Trace { return s.run(s.pay(owner, sol)) },
	"pay a friend":           func(s *scene) *chain.Trace { return s.run(s.pay(friend, sol/100)) },
	"pay a priority fee": func(s *scene) *chain.Trace {
		s.trace.Fee, s.trace.PriorityFee, s.key(wallet).After = fee+sol/100, sol/100, s.key(wallet).After-sol/100
		return s.run(s.pay(owner, 1000))
	},
	"send a token": func(s *scene) *chain.Trace {
		return s.run(s.send(s.holds(wallet, usdc, 50), s.holds(owner, usdc, 0), 50))
	},
	"open an idle account": func(s *scene) *chain.Trace { return s.run(s.open(wallet, usdc)) },
	"close to the owner":   func(s *scene) *chain.Trace { return s.run(s.close(s.holds(wallet, usdc, 0), owner)) },
	"buy":                  func(s *scene) *chain.Trace { return s.run(s.buy(s.holds(wallet, coin, 0), sol/100, sol/10)) },
	"sell":                 func(s *scene) *chain.Trace { return s.run(s.sell(s.holds(wallet, coin, 100), 100, sol/100)) },
	"sell in a pool": func(s *scene) *chain.Trace {
		return s.run(s.swap(canonicalPool(), s.holds(wallet, baseline.WrappedSOL, 0)))
	},
	"tip":  func(s *scene) *chain.Trace { return s.tipped(tipAccount, mostTip, s.pay(owner, 1)) },
	"lend": func(s *scene) *chain.Trace { return s.run(s.deposit(mainMarket, 50)) },
}

// settings lists the values that each setting can take, as JSON. The empty text leaves its key out.
var settings = func() map[string][]string {
	windows := func(key string, amounts ...int) []string {
		values := []string{"", ""}
		for _, amount := range amounts {
			for _, seconds := range []int{600, 3600} {
				values = append(values, fmt.Sprintf(`{%q: %d, "windowSeconds": %d}`, key, amount, seconds))
			}
		}
		return values
	}
	lamports, units := windows("lamports", sol/1000, sol/5, 2*sol), windows("amount", 10, 200)
	return map[string][]string{
		"pump on": {"", "", "false"}, "pump instructions": {"", "[]", `["buy"]`}, "pump limit": lamports, "pump exits": {"", "[]"},
		"swap on": {"", "false"}, "swap limit": lamports,
		"lender on": {"", "", "false"}, "lender limit": lamports, "lender markets": {"", "", "[]"},
		"allowlist": {"", fmt.Sprintf("[%q]", friend)}, "only listed": {"", "", "true"},
		"per action": {"", "", "", "1000000", "2000000000"}, "window": append(lamports, "", "", "", ""),
		"fee": {"", "", "4999", "100000000"}, "priority": lamports, "tip": {"", "1000", "10000"},
		"coin": {"", "listed"}, "coin buy": lamports, "coin spend": units,
		"usdc": {"", "listed"}, "usdc spend": units,
		"any": {"", "listed"}, "any buy": lamports, "any spend": units,
	}
}()

func rulesFrom(chosen map[string]string) *sandbox.Rules {
	object := func(pairs ...string) string {
		var members []string
		for pair := range slices.Chunk(pairs, 2) {
			if pair[1] != "" {
				members = append(members, fmt.Sprintf("%q: %s", pair[0], pair[1]))
			}
		}
		return "{" + strings.Join(members, ", ") + "}"
	}
	var tokens []string
	for _, token := range [][2]string{{"coin", coin.String()}, {"usdc", usdc.String()}, {"any", "*"}} {
		if name := token[0]; chosen[name] != "" {
			tokens = append(tokens, object("mint", `"`+token[1]+`"`, "buyLimit", chosen[name+" buy"], "spendLimit", chosen[name+" spend"]))
		}
	}
	programs := []string{
		object("name", `"Pump.fun"`, "enabled", chosen["pump on"], "instructions", chosen["pump instructions"], "spendLimit", chosen["pump limit"], "exits", chosen["pump exits"]),
		object("name", `"PumpSwap"`, "enabled", chosen["swap on"], "spendLimit", chosen["swap limit"]),
		object("name", `"Kamino"`, "enabled", chosen["lender on"], "spendLimit", chosen["lender limit"], "markets", chosen["lender markets"]),
	}
	return must(sandbox.ParseRules([]byte(object("version", "3", "programs", "["+strings.Join(programs, ", ")+"]",
		"tokens", "["+strings.Join(tokens, ", ")+"]", "transferAllowlist", chosen["allowlist"], "onlyListedTokens", chosen["only listed"],
		"limits", object("perActionLamports", chosen["per action"], "window", chosen["window"], "maxNetworkFeeLamports", chosen["fee"],
			"priorityFees", chosen["priority"], "maxTipLamports", chosen["tip"])))))
}

// passesAfter judges a trace in a sandbox that, some seconds ago, used up every meter that it has.
func passesAfter(g *guard.Guard, trace *chain.Trace, secondsAgo int64) bool {
	verdict, usage := g.Judge(trace, false), sandbox.Usage{Settled: map[sandbox.Meter]sandbox.Amount{}}
	windows, _ := g.Needs(verdict)
	for _, window := range windows {
		if window.Seconds > secondsAgo {
			usage.Settled[window.Meter] = 2 * sol
		}
	}
	return g.Admit(verdict, usage).Refusal == nil
}

func TestCompare_WhatTheGuardNewlyPasses_IsWarnedOf(t *testing.T) {
	t.Parallel()
	traces, opened := map[string]*chain.Trace{}, map[string]bool{}
	for name, probe := range probes {
		traces[name] = probe(newScene())
	}
	keys := slices.Sorted(maps.Keys(settings))
	rapid.Check(t, func(t *rapid.T) {
		chosen := map[string]string{}
		for _, key := range keys {
			chosen[key] = rapid.SampledFrom(settings[key]).Draw(t, key)
		}
		current := rulesFrom(chosen)
		was := must(guard.New(current, registry(), wallet, owner)).WithTipAccounts(list{tipAccount})
		// One setting changes at a time, so that the warning of one change cannot stand in for another's.
		for _, key := range keys {
			changed := maps.Clone(chosen)
			changed[key] = rapid.SampledFrom(settings[key]).Draw(t, "new "+key)
			if changed[key] == chosen[key] {
				continue
			}
			next := rulesFrom(changed)
			now := must(guard.New(next, registry(), wallet, owner)).WithTipAccounts(list{tipAccount})
			changes, warnings := guard.Compare(current, next, registry(), nil)
			warned := slices.ContainsFunc(warnings, func(warning string) bool { return strings.HasPrefix(warning, "Looser") })
			for name, trace := range traces {
				for _, secondsAgo := range []int64{1800, sandbox.MaxWindowSeconds} {
					if passesAfter(now, trace, secondsAgo) && !passesAfter(was, trace, secondsAgo) {
						opened[name] = true
						require.True(t, warned, "%s now passes, and the review said only %q", name, changes)
					}
				}
			}
		}
	})
	require.Greater(t, len(opened), len(probes)/2, "the probes must meet the rules")
}

func TestDescribe_EveryKey_IsDescribedAndCompared(t *testing.T) {
	t.Parallel()
	rules := everyrule.Rules(t)
	for place, variant := range everyrule.Variants(t) {
		// A helper or an exit goes by its name, which spelling ties to its id. A program's name is no setting.
		if slices.Contains([]string{".Version", ".Programs.Name", ".Programs.Helpers.ProgramID", ".Programs.Exits.ProgramID"}, place) {
			continue
		}
		require.NotEqual(t, guard.Describe(rules), guard.Describe(variant), "Describe is silent on %s", place)
		changes, _ := guard.Compare(rules, variant, registry(), nil)
		require.NotEmpty(t, changes, "Compare is silent on %s", place)
	}
}

func TestDescribe_ATokenWithNoSpendLimit_IsAsTheGuardTreatsIt(t *testing.T) {
	t.Parallel()
	for rules, sent := range map[string]bool{pumpOnly: true, pumpLimited: true, windowed: false, `"limits": {"perActionLamports": 9000}`: false} {
		g := guardOf(rules)
		require.Equal(t, sent, passesAfter(g, probes["send a token"](newScene()), sandbox.MaxWindowSeconds), rules)
		text := fmt.Sprint(guard.Describe(g.Rules()))
		require.Equal(t, sent, strings.Contains(text, "No limit: all of it may be sold"), text)
		require.Equal(t, sent, strings.Contains(text, "Any amount of SOL"), text)
	}
}

func TestCompare_Pitfalls_AreWarnedOf(t *testing.T) {
	t.Parallel()
	deposited := &sandbox.Holdings{Tokens: []sandbox.TokenHolding{{Mint: "gift", Amount: 5}}}
	pools := func(markets ...address) string {
		return `"programs": [{"name": "Raydium AMM", "markets": ` + string(must(json.Marshal(append(list{}, markets...)))) + `}]`
	}
	for _, c := range []struct{ from, to, warning string }{
		{pumpOnly, `"programs": []`, "May strand what was deposited (5 units of gift)"},
		{pools(coin, usdc), pools(coin), "May strand what was deposited"},
		{pools(), pools() + `, "limits": {"perActionLamports": 9000}`, "Raydium AMM has no market"},
		{windowed, windowed + spendLimit(usdc, 5), "until now it could only be sold"},
		{pumpOnly, pumpOnly + `, "limits": {"maxNetworkFeeLamports": 4999}`, "below the base fee"},
		{pumpOnly, pumpOnly + `, "onlyListedTokens": true, "tokens": [{"mint": "*"}]`, "No token can be bought"},
		{`"approval": {"aboveLamports": 9000}`, `"programs": []`, "Looser than now: no longer holds actions"},
		{`"approval": {"aboveLamports": 9000}`, `"approval": {"aboveLamports": 9001}`, "Looser than now: holds actions"},
		{`"programs": []`, `"approval": {"aboveLamports": 0}`, "every action but exits"},
		{`"limits": {"loss": {"lamports": 9000, "windowSeconds": 60}}`, `"programs": []`, "Looser than now: lifts the limit on loss"},
		{`"trading": {"maxSlippageBps": 0}`, `"trading": {"maxSlippageBps": 150}`, "Looser than now: changes the limit on slippage from 0% to 1.5%"},
		{`"trading": {"maxPriceImpactBps": 1000}`, `"trading": {}`, "Looser than now: lifts the limit on price impact, which was 10%"},
		{`"trading": {"refuseTokensWith": ["transferFee"]}`, `"programs": []`, "Looser than now: no longer refuses"},
		{`"tokens": [{"mint": "*", "minSellPrice": 9}]`, `"tokens": [{"mint": "*", "minSellPrice": 8}]`, "Looser than now: changes the lowest sale price"},
		{`"assertOnChain": true`, `"assertOnChain": false`, "Looser than now: no longer has the chain"},
		{pumpOnly, pumpOnly + `, "limits": {"maxTipLamports": 1000}`, "Looser than now: lets each action tip"},
		{`"limits": {"maxTipLamports": 1000}`, `"limits": {"maxTipLamports": 1001}`, "Looser than now: changes the limit on the tip"},
	} {
		_, warnings := guard.Compare(rulesOf(c.from), rulesOf(c.to), registry(), deposited)
		require.Len(t, warnings, 1, c.to)
		require.Contains(t, warnings[0], c.warning)
	}
	_, warnings := guard.Compare(rulesOf(`"limits": {"maxTipLamports": 1000}`), rulesOf(`"programs": []`), registry(), nil)
	require.Empty(t, warnings)
}
