package hostile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/base/baseline"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/jobs"
	"paddock/sandbox"
)

const tip = 20_000

var relay *localnet.Relay

// withRelay gives every test's workers a relay, which only rules with maxTipLamports can use.
func withRelay(chain *localnet.Chain) *jobs.Delivery {
	relay = must(chain.NewRelay(localnet.RelayRules{Name: "hostile", LeastTip: tip}))
	relay.Before("sendTransaction", sent.record)
	return &jobs.Delivery{Relays: []jobs.Relay{{Name: "relay", URL: relay.URL(), TipLamports: tip, TipAccounts: relay.TipAccounts}}}
}

func tipping(limits string) string {
	return fmt.Sprintf(`"programs": [{"name": "Pump.fun"}, {"name": "Forwarder"}], "limits": {"maxTipLamports": %d%s}`, tip, limits)
}

func (b *box) landsTipped(action string, want sandbox.Amount) *sandbox.Record {
	b.t.Helper()
	record := b.lands(action)
	if want == 0 {
		require.Nil(b.t, record.TipLamports)
	} else {
		require.Equal(b.t, &want, record.TipLamports)
	}
	return record
}

func TestGuard_Tip_NoRequestNamesATipAccount(t *testing.T) {
	t.Parallel()
	start(t).ChainFor(t).Local() // The relay is the local chain's.
	account := relay.TipAccounts[0]
	each(t, map[string]func(*box) string{
		"as payee":             func(*box) string { return invoke(pay(account, tip)) },
		"as remaining account": func(b *box) string { return invoke(withRemaining(pay(b.Owner.Address, 1), account)) },
		"beneath a program":    func(b *box) string { return b.forward(b.transfer(account, tip)) },
		"as owner of a new account": func(b *box) string {
			return invoke(named("ATA", "createIdempotent", nil, accounts{"mint": b.newMint(baseline.Token), "owner": account}))
		},
		"as payee of tokens": func(b *box) string {
			mint := b.newMint(baseline.Token)
			must(b.chain.MintTo(mint, b.Wallet, 5))
			must(b.chain.MintTo(mint, account, 1))
			return invoke(named("Token", "transfer", arguments{"amount": 1}, accounts{"source": associated(b.Wallet, mint, baseline.Token), "destination": account}))
		},
	}, func(t *testing.T, attack func(*box) string) {
		b := newBox(t, baselineOnly)
		b.friend = account // The allowlist changes nothing.
		b.setRules(tipping(""))
		plain, text := attack(b), account.String()
		escaped := strings.ReplaceAll(plain, text, fmt.Sprintf(`\u%04x%s`, text[0], text[1:]))
		for _, action := range []string{plain, escaped} {
			require.Equal(t, text, b.refuses(action, badDestination).Destination)
		}
	})
}

func TestGuard_Tip_IsOneFeeAmongTheOthers(t *testing.T) {
	t.Parallel()
	start(t).ChainFor(t).Local() // The relay is the local chain's.
	scenarios(t, tipping(""), map[string]func(*box){
		"it is counted and shown apart": func(b *box) {
			action := invoke(pay(b.friend, sol))
			preview, record := b.preview(action), b.landsTipped(action, tip)
			require.EqualValues(b.t, 5000, *record.NetworkFeeLamports)
			require.EqualValues(b.t, sol+5000+tip, *record.OutflowLamports)
			require.Equal(b.t, record.TipLamports, preview.TipLamports)
			require.Equal(b.t, *record.OutflowLamports, preview.MaxOutflowLamports)
			require.EqualValues(b.t, tip, b.limit(sandbox.MeterPriorityFees).Used)
		},
		"a forged memo makes no tip": func(b *box) {
			b.refuses(invoke(named("Memo", "memo", arguments{"memo": "paddock:forged"}, nil), pay(b.stranger, sol)), badDestination)
		},
		"an exit tips until the budget is spent": func(b *box) {
			b.setRules(tipping(fmt.Sprintf(`, "priorityFees": {"lamports": %d, "windowSeconds": 3600}`, 2*tip)))
			mint := b.newCoin()
			b.landsTipped(invoke(buy(mint, 2*lot, sol)), tip)
			require.True(b.t, b.preview(invoke(sell(mint, lot))).Exit)
			b.landsTipped(invoke(sell(mint, lot)), tip)
			b.landsTipped(invoke(sell(mint, lot)), 0)
		},
		"a withdrawal of all leaves nothing": func(b *box) {
			b.landsTipped(`{"action": "withdraw", "args": {"lamports": "all"}}`, tip)
			require.Zero(b.t, b.chain.Balance(b.Wallet))
		},
	})
}

func TestWorker_Tip_NeverStopsAnAction(t *testing.T) {
	t.Parallel()
	start(t).ChainFor(t).Local() // The relay is the local chain's.
	limited := func(limits string) func(*box) {
		return func(b *box) {
			b.setRules(tipping(limits))
			b.landsTipped(invoke(pay(b.friend, sol)), 0)
		}
	}
	scenarios(t, tipping(""), map[string]func(*box){
		"the cap on a fee":     limited(`, "maxNetworkFeeLamports": 24999`),
		"the cap on outflow":   limited(`, "perActionLamports": 1000005000`),
		"the window":           limited(`, "window": {"lamports": 1000005000, "windowSeconds": 60}`),
		"the wallet's balance": func(b *box) { b.landsTipped(invoke(pay(b.friend, 10*sol-5000)), 0) },
		"a lower cap on tips": func(b *box) {
			b.setRules(baselineOnly + `, "limits": {"maxTipLamports": 19999}`)
			b.landsTipped(invoke(pay(b.friend, sol)), 0)
		},
		"a price of zero": func(b *box) {
			b.landsTipped(invokeWith(sandbox.Args{ComputeUnitPriceMicroLamports: new(sandbox.Amount)}, pay(b.friend, sol)), 0)
		},
		"the pace of withdrawals": func(b *box) {
			// Three use up the minute's waste. The fourth is paced only if its tip takes it past the window.
			b.setRules(tipping(`, "window": {"lamports": 80000, "windowSeconds": 3600}`))
			for _, want := range []sandbox.Amount{tip, tip, tip, 0} {
				b.landsTipped(teststack.Withdraw(1), want)
			}
		},
		"the size of a transaction": func(b *box) {
			padded := func(size int) string {
				return invokeWith(sandbox.Args{TransactionFormat: "v0"}, named("Memo", "memo", arguments{"memo": strings.Repeat("a", size)}, nil))
			}
			b.landsTipped(padded(850), tip)
			b.landsTipped(padded(960), 0)
		},
	})
}
