package dumps

import (
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/baseline"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/jupiterapi"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

// Each lie passes the checks on the bytes, wins with its quote, and ends before the guard has a trial to refuse.
func TestJupiter_ARouteThatCannotBeTried_StopsNoOtherVenue(t *testing.T) {
	t.Parallel()
	each(t, map[string]func(*market, *jupiterapi.Answer){
		"the wrong token program": func(m *market, a *jupiterapi.Answer) {
			a.Destination.Program = baseline.Token2022
			a.Destination.Account, _, _ = solana.FindAssociatedTokenAddressWithProgram(m.Wallet, m.mint, baseline.Token2022)
			a.Edit = func(accounts solana.AccountMetaSlice, _ []byte) {
				accounts[len(accounts)-2].PublicKey = a.Destination.Account
			}
		},
		"an account that the node will not simulate": func(m *market, a *jupiterapi.Answer) {
			a.Last.Append(solana.Meta(m.stranger).WRITE())
		},
	}, func(t *testing.T, lie func(*market, *jupiterapi.Answer)) {
		m := newMarket(t, plainStack(t), `"assertOnChain": false, `+withRaydium)
		t.Cleanup(m.chain.Before("simulateTransaction", func(call *localnet.Call) *localnet.Reply {
			if call.Names(m.stranger) {
				return localnet.Result("null")
			}
			return nil
		}))
		m.lie(func(a *jupiterapi.Answer) {
			a.Quote *= 2
			lie(m, a)
		})
		_, err := m.preview(m.buy(""))
		require.NoError(t, err)
	})
}

func TestJupiter_Token2022sWrappedSOL_IsNoSideOfASwap(t *testing.T) {
	t.Parallel()
	m := newMarket(t, plainStack(t), jupiterOnly)
	for _, action := range []string{teststack.Swap(m.mint, baseline.WrappedSOL2022, 1), teststack.Swap(baseline.WrappedSOL2022, "SOL", 1)} {
		require.Contains(t, m.Refused(t, action, sandbox.CodeIntentInvalid).Message, "Token-2022's wrapped SOL")
	}
}
