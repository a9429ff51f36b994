package jobs

import (
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"paddock/guard"
	"paddock/sandbox"
	"paddock/store"
)

func TestCandidate_Recheck_SignsNothingOnceItsTermsChange(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*candidate, *store.Locked)
		// code is empty where the action must be tried again.
		code sandbox.Code
	}{
		// The verdict is empty, so the guard's own refusal shows that every earlier check let it through.
		"nothing changed": {func(*candidate, *store.Locked) {}, sandbox.CodeTrialFailed},
		"nobody asks":     {func(a *candidate, _ *store.Locked) { a.who = store.Principal{} }, sandbox.CodeGrantMissing},
		"paused":          {func(_ *candidate, l *store.Locked) { l.Paused = true }, sandbox.CodePaused},
		"revoked":         {func(_ *candidate, l *store.Locked) { l.Granted = nil }, sandbox.CodeGrantMissing},
		"grant narrowed":  {func(_ *candidate, l *store.Locked) { l.Granted = []string{"withdraw"} }, sandbox.CodeActionNotGranted},
		"read only":       {func(_ *candidate, l *store.Locked) { l.Granted = []string{} }, sandbox.CodeActionNotGranted},
		"key rotated":     {func(_ *candidate, l *store.Locked) { l.KeyReplaced = true }, sandbox.CodeGrantMissing},
		"past deadline":   {func(_ *candidate, l *store.Locked) { l.TimeLeft = 0 }, sandbox.CodeActionStale},
		"new rules":       {func(_ *candidate, l *store.Locked) { l.RulesRevision++ }, ""},
		"rules edited":    {func(_ *candidate, l *store.Locked) { l.RulesStamp++ }, ""},
		"missed a spend":  {func(_ *candidate, l *store.Locked) { l.TrialOutdated = true }, ""},
		"worker froze":    {func(a *candidate, _ *store.Locked) { a.trial.ranAt = time.Now().Add(-time.Minute) }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			terms := store.Terms{RulesRevision: 1, Granted: []string{"invoke"}}
			a := &candidate{round: round{trial: &trial{ranAt: time.Now()}, verdict: &guard.Verdict{}}, order: &order{
				who: store.AsAgent(uuid.New()), terms: terms, action: &sandbox.Action{Action: sandbox.ActionCall},
				guard: guard.ForOwner(nil, solana.PublicKey{1}, solana.PublicKey{2}),
			}}
			locked := store.Locked{Terms: terms, TimeLeft: time.Minute}
			c.change(a, &locked)

			_, err := a.recheck(locked)
			if c.code == "" {
				require.ErrorIs(t, err, errWaiting)
				require.Nil(t, finalRefusal(err))
			} else {
				require.Equal(t, c.code, finalRefusal(err).Code)
			}
		})
	}
}
