package hostile_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

// atOnce submits actions together, and gives their records once all are final.
func (b *box) atOnce(actions []string) []sandbox.Record {
	b.t.Helper()
	var submitting sync.WaitGroup
	failures := make([]error, len(actions))
	for i, action := range actions {
		submitting.Go(func() {
			_, failures[i] = b.ActJSON(teststack.Context(b.t), []byte(action), client.ActOptions{Wait: testenv.Patience / 2})
		})
	}
	submitting.Wait()
	for _, err := range failures {
		if err != nil {
			asRefusal(b.t, err)
		}
	}
	records := b.history()[:len(actions)]
	for _, record := range records {
		require.True(b.t, record.Done(), "an action is still %s", record.Status)
		require.Nil(b.t, record.Violation)
		require.Equal(b.t, record.Status != sandbox.StatusRejected, sent.has(record.ID))
	}
	return records
}

// outcomes counts records by their refusal's code or, without one, their status.
func outcomes(records []sandbox.Record) map[string]int {
	counts := map[string]int{}
	for _, record := range records {
		if record.Code != "" {
			counts[string(record.Code)]++
		} else {
			counts[string(record.Status)]++
		}
	}
	return counts
}

func times(count int, action string) []string {
	actions := make([]string, count)
	for i := range actions {
		actions[i] = action
	}
	return actions
}

func TestWorkers_Races_NoLimitOrBalanceIsPassed(t *testing.T) {
	t.Parallel()
	scenarios(t, forwarderLimited, map[string]func(*box){
		"200 actions for a window that fits 10": func(b *box) {
			records := b.atOnce(times(200, invoke(b.spend(sol/10))))
			require.Equal(b.t, map[string]int{"landed": 10, string(overWindow.code): 190}, outcomes(records))
			require.Equal(b.t, sol, b.chain.Balance(b.vault))
		},
		"30 actions for a balance that fits 9": func(b *box) {
			records := b.atOnce(times(30, invoke(pay(b.friend, sol))))
			require.Equal(b.t, map[string]int{"landed": 9, string(tooFewFunds.code): 21}, outcomes(records))
			require.Equal(b.t, 9*sol, b.chain.Balance(b.friend))
		},
		"10 sells of the same tokens": func(b *box) {
			b.setRules(withPump)
			mint := b.newCoin()
			b.lands(invoke(buy(mint, 3*lot, sol)))
			records := b.atOnce(times(10, invoke(sell(mint, lot))))
			require.Equal(b.t, map[string]int{"landed": 3, string(trialFailed.code): 7}, outcomes(records))
		},
	})
}

// The actions are held between their trial and the signing lock, which is the last moment at which a stop can be missed.
func TestWorkers_Races_NothingIsSignedUnderOldTerms(t *testing.T) {
	t.Parallel()
	type stop struct {
		do, undo func(*box)
		want     verdict
	}
	only := func(b *box) sandbox.Selection { return sandbox.Selection{Sandboxes: []string{b.ID}} }
	regrant := func(b *box, actions ...string) {
		must(b.Owned.Grant(teststack.Context(b.t), b.AgentName, sandbox.GrantTerms{Actions: actions}))
	}
	each(t, map[string]stop{
		"pause": {
			func(b *box) { require.Empty(b.t, must(b.Owner.Pause(teststack.Context(b.t), only(b)))[0].MayStillLand) },
			func(b *box) { must(b.Owner.Resume(teststack.Context(b.t), only(b))) }, paused,
		},
		"revoke": {
			func(b *box) { require.NoError(b.t, b.Owned.Revoke(teststack.Context(b.t), b.AgentName)) },
			func(b *box) { regrant(b, sandbox.ActionInvoke) }, noGrant,
		},
		"narrower grant": {
			func(b *box) { regrant(b, sandbox.ActionWithdraw) },
			func(b *box) { regrant(b, sandbox.ActionInvoke) }, verdict{sandbox.CodeActionNotGranted, "session-grant"},
		},
		"tighter rules": {
			func(b *box) { must(b.Owned.SetRules(teststack.Context(b.t), []byte(teststack.BaselineRules))) },
			func(b *box) { b.setRules(baselineOnly) }, badDestination,
		},
	}, func(t *testing.T, s stop) {
		b := newBox(t, baselineOnly)
		tried, release := make(chan struct{}), make(chan struct{})
		noteTrial := sync.OnceFunc(func() { close(tried) })
		letGo := sync.OnceFunc(func() { close(release) })
		defer letGo()
		defer b.chain.After("simulateTransaction", func(call *localnet.Call) *localnet.Reply {
			if call.Names(b.Wallet) {
				noteTrial()
				<-release
			}
			return nil
		})()
		var ids []string
		for range 10 {
			ids = append(ids, b.submit(invoke(pay(b.friend, sol/10))))
		}
		select {
		case <-tried:
		case <-teststack.Context(t).Done():
			t.Fatal("no action reached its trial")
		}
		s.do(b)
		letGo()
		for _, id := range ids {
			b.outcome(id)
			b.recordsRefusal(id, s.want)
		}
		require.Zero(t, b.chain.Balance(b.friend))
		s.undo(b)
		b.lands(invoke(pay(b.friend, sol/10)))
	})
}
