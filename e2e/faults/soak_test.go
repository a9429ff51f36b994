//go:build soak

package faults

import (
	"cmp"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"paddock/internal/dev"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

const (
	// Even the shortest run meets every kind of fault, and has some limits run out.
	fewestActions, fewestFaults = 300, 22
	actionsPerFault             = 250
)

func TestSoak(t *testing.T) {
	actions, err := strconv.Atoi(cmp.Or(os.Getenv("SOAK_ACTIONS"), "100000"))
	require.NoError(t, err, "SOAK_ACTIONS")
	require.GreaterOrEqual(t, actions, fewestActions, "SOAK_ACTIONS")
	s := soak(t, actions, max(fewestFaults, actions/actionsPerFault))
	box := s.boxes[len(s.boxes)-1]
	t.Logf("after kill -9 of a worker, its action was read as landed in %.1f s", s.timeTakeover(box, s.Workers, "simulateTransaction").Seconds())
	t.Logf("after kill -9 of an indexer, its action was read as landed in %.1f s", s.timeTakeover(box, s.Indexers, "getTransaction").Seconds())
	s.audit(t, box)
}

// timeTakeover kills the one running service in the middle of a call, starts another, and times the action's end.
func (s *soaker) timeTakeover(box *teststack.Sandbox, services []*dev.Service, method string) time.Duration {
	for _, other := range services[1:] {
		require.NoError(s.t, other.Stop())
	}
	killed := make(chan time.Time, 1)
	for _, node := range s.nodes {
		strike := localnet.Times(1, localnet.Disconnect())
		defer node.Before(method, func(call *localnet.Call) *localnet.Reply {
			if services[0].Pid() == 0 || strike(call) == nil {
				return nil
			}
			at := time.Now()
			services[0].Kill()
			killed <- at
			return localnet.Disconnect()
		})()
	}
	id := start(s.t, box, pay(box))
	at := receive(s.t, "the kill", killed)
	require.NoError(s.t, services[1].Start(s.t.Context()))
	requireEnd(s.t, box, id, sandbox.StatusLanded)
	return time.Since(at)
}
