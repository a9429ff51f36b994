package hostile_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/base/baseline"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestGuard_Tip_StaysWithinItsBounds(t *testing.T) {
	t.Parallel()
	start(t).ChainFor(t).Local() // The relay is the local chain's.
	scenarios(t, tipping(""), map[string]func(*box){
		"actions at once share the budget": func(b *box) {
			b.setRules(tipping(fmt.Sprintf(`, "priorityFees": {"lamports": %d, "windowSeconds": 3600}`, 2*tip)))
			for _, record := range b.atOnce(slices.Repeat([]string{invoke(pay(b.friend, sol))}, 6)) {
				require.Equal(b.t, sandbox.StatusLanded, record.Status)
			}
			require.Equal(b.t, 4*sol-6*5000-2*tip, b.chain.Balance(b.Wallet))
		},
		"a failed landing pays none": func(b *box) {
			wrapped := b.emptyAccount(baseline.WrappedSOL, b.Wallet)
			action := invoke(pay(wrapped, sol))
			require.NotNil(b.t, b.preview(action).TipLamports)
			b.t.Cleanup(relay.Before("sendTransaction", func(call *localnet.Call) *localnet.Reply {
				if call.Names(b.Wallet) {
					_ = b.closing(wrapped)()
				}
				return nil
			}))
			record := b.outcome(b.submit(action))
			require.Equal(b.t, sandbox.StatusFailed, record.Status)
			require.Nil(b.t, record.TipLamports)
			require.Equal(b.t, 10*sol-5000, b.chain.Balance(b.Wallet))
			require.Zero(b.t, b.limit(sandbox.MeterPriorityFees).Used)
		},
		"the owner's withdrawal pays none": func(b *box) {
			record := must(b.Owned.ActJSON(teststack.Context(b.t), []byte(teststack.Withdraw(sol)), client.ActOptions{}))
			require.Equal(b.t, sandbox.StatusLanded, record.Status)
			require.Equal(b.t, 9*sol-5000, b.chain.Balance(b.Wallet))
		},
		"a forged memo makes no tip of an untipped action": func(b *box) {
			forged := named("Memo", "memo", arguments{"memo": "paddock:forged"}, nil)
			untipped := sandbox.Args{ComputeUnitPriceMicroLamports: new(sandbox.Amount)}
			b.refuses(invokeWith(untipped, forged, pay(b.stranger, tip)), badDestination)
			b.landsTipped(invokeWith(untipped, forged, pay(b.friend, sol)), 0)
		},
		"a hook cannot ask for a tip account": func(b *box) {
			b.refuses(invoke(b.newHooked(b.move(relay.TipAccounts[0], 0)).send(1, b.friend)), badDestination)
		},
	})
}
