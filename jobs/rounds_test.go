package jobs

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/sandbox"
	"paddock/store"
)

func TestRound_Next_WaitingUsesUpNoRetry(t *testing.T) {
	t.Parallel()
	o := &order{action: &sandbox.Action{}}
	next, again := round{}.next(o, errWaiting)
	require.False(t, again)
	require.Zero(t, next)
	require.Nil(t, finalRefusal(errWaiting))

	// However many attempts have waited, each starts with every retry.
	for range maxIncompleteRetries {
		next, again = round{choices: next}.next(o, chain.ErrIncomplete)
		require.True(t, again)
	}
	_, again = round{choices: next}.next(o, chain.ErrIncomplete)
	require.False(t, again)
	require.Equal(t, sandbox.CodeGuardUnavailable, finalRefusal(chain.ErrIncomplete).Code)
}

// Whatever the node and the guard answer, a stage can only give the errors that its choices leave open.
func TestRound_Next_ComesToAnEnd(t *testing.T) {
	t.Parallel()
	o := &order{action: &sandbox.Action{}}
	rapid.Check(t, func(t *rapid.T) {
		var with choices
		for range 20 {
			r := round{choices: with, trial: &trial{measured: &measure{}, trace: &chain.Trace{Keys: []chain.Key{{After: 1}}}}}
			if !with.baseFeeOnly {
				r.trial.budget.unasked = true
			}
			if !with.baseFeeOnly && !with.untipped {
				r.trial.budget.relay = &relay{}
			}
			causes := []error{
				errBlockhashUnusable, &rpc.Error{Kind: rpc.ErrRateLimited}, chain.ErrIncomplete, guardUnavailable(), sandbox.Refuse(sandbox.CodeTrialFailed, "Failed."),
				fmt.Errorf("%w: %w", errWaiting, sandbox.Refuse(sandbox.CodeLimitWindow, "Reserved.")),
			}
			for _, open := range []struct {
				cause error
				is    bool
			}{{errMeasured, with.measured == nil}, {errBudgetTooTight, !with.measureAgain}, {errBalanceFound, with.exactBudget == nil}} {
				if open.is {
					causes = append(causes, open.cause)
				}
			}
			var again bool
			if with, again = r.next(o, rapid.SampledFrom(causes).Draw(t, "cause")); !again {
				return
			}
		}
		t.Fatal("twenty rounds, and no end")
	})
}

func TestStages_ContainPanic_RefusesThatActionForGood(t *testing.T) {
	t.Parallel()
	w := &Worker{stages: &stages{Deps: Deps{}.withDefaults()}}
	_, err := w.signUnderLock(candidate{order: &order{who: store.AsOwner()}}, store.Locked{})
	require.ErrorIs(t, err, errPanicked)
	_, again := round{}.next(&order{action: &sandbox.Action{}}, err)
	require.False(t, again)
	require.Equal(t, sandbox.CodeGuardUnavailable, finalRefusal(err).Code)
}
