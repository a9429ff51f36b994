package faults

import (
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

// inBothRegimes plays a scene with immediate finality, as under Alpenglow, and with TowerBFT's 32 blocks.
func inBothRegimes(t *testing.T, run func(s *scene, finality int)) {
	t.Helper()
	t.Parallel()
	for name, finality := range map[string]int{"immediate": 0, "32 blocks": 32} {
		t.Run(name, func(t *testing.T) {
			play(t, teststack.Options{}, func(s *scene) {
				s.Chain.SetFinality(finality)
				run(s, finality)
			})
		})
	}
}

func TestFinality_Landing_IsFinalOnlyOnceTheChainSaysSo(t *testing.T) {
	inBothRegimes(t, func(s *scene, finality int) {
		s.Chain.PauseSlots()
		id := s.start()
		s.awaitHeld()
		s.advance(max(finality, 1))
		landed := requireEnd(s.t, s.box, id, sandbox.StatusLanded)
		if finality > 0 {
			require.False(s.t, landed.Finalized, "one block is still to come")
			s.Chain.ResumeSlots()
		}
		final := await(s.t, s.box, id, "finalized", func(r *sandbox.Record) bool { return r.Finalized })
		require.Equal(s.t, landed.Slot, final.Slot)
		require.Equal(s.t, landed.Effects, final.Effects)
		s.Chain.ResumeSlots()
	})
}

func TestFinality_DroppedSends_Expire(t *testing.T) {
	inBothRegimes(t, func(s *scene, finality int) {
		s.Chain.SetFaults(localnet.Faults{Sends: localnet.Drop})
		id := s.start()
		s.awaitSends(id, 1)
		s.advance(pastExpiry + finality)
		requireEnd(s.t, s.box, id, sandbox.StatusExpired)
	})
}
