package faults

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/dev"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

// What the statements that accept, sign and land an action each contain.
const (
	acceptCommit = "INSERT INTO actions"
	signCommit   = "SET status = 'sent'"
	landCommit   = "THEN 'landed' ELSE 'failed'"
)

// rig is a stack of real processes, with two workers and two indexers. All reach Postgres through one proxy.
type rig struct {
	*dev.Stack
	*auditor
	proxy *postgresProxy
	box   *teststack.Sandbox
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{}
	r.Stack = teststack.Processes(t, dev.Config{Workers: 2, Indexers: 2, NoDemo: true, NoRespawn: true,
		// At this pace a blockhash outlasts every takeover, however busy the machine.
		Chain: localnet.Config{SlotTime: localnet.DefaultSlotTime},
		Env: func(stack *dev.Stack, _ string, _ int) []string {
			if r.proxy == nil {
				r.proxy = newPostgresProxy(t, stack.DatabaseURL)
			}
			return []string{"A4_DATABASE_URL=" + r.proxy.URL, "A4_DEPOSIT_RATE=0"}
		}})
	r.auditor = newAuditor(r.Chain)
	r.box = teststack.NewOwnerOn(t, r.Stack).NewSandbox(t, rules, teststack.SOL)
	return r
}

// A step is a moment in a service's work. arm has spring called once, when the service next gets there.
type step struct {
	name string
	arm  func(r *rig, spring func() (goOn bool))
}

func commitStep(name, marker string, after bool) step {
	return step{name, func(r *rig, spring func() bool) { r.proxy.trap.Store(&trap{marker, after, spring}) }}
}

func callStep(name, method string, after bool) step {
	return step{name, func(r *rig, spring func() bool) {
		when := r.Chain.Before
		if after {
			when = r.Chain.After
		}
		first := make(chan struct{}, 1)
		first <- struct{}{}
		when(method, func(*localnet.Call) *localnet.Reply {
			select {
			case <-first:
				if !spring() {
					return localnet.Disconnect()
				}
			default:
			}
			return nil
		})
	}}
}

var steps = map[string][]step{
	dev.Worker: {
		commitStep("before the commit", signCommit, false), commitStep("after the commit", signCommit, true),
		callStep("before the send", "sendTransaction", false), callStep("after the send", "sendTransaction", true),
	},
	dev.Indexer: {
		callStep("while reading", "getTransaction", true),
		commitStep("before the commit", landCommit, false), commitStep("after the commit", landCommit, true),
	},
}

func (r *rig) pair(service string) (victim, heir *dev.Service) {
	if service == dev.Worker {
		return r.Workers[0], r.Workers[1]
	}
	return r.Indexers[0], r.Indexers[1]
}

func TestService_KilledAtEachStep_AnotherFinishesOnce(t *testing.T) {
	t.Parallel()
	for service, steps := range steps {
		t.Run(service, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			victim, heir := r.pair(service)
			require.NoError(t, heir.Stop())
			for _, step := range steps {
				t.Log(step.name)
				killed := make(chan struct{})
				step.arm(r, func() bool {
					victim.Kill()
					close(killed)
					return false
				})
				id := start(t, r.box, pay(r.box))
				receive(t, step.name, killed)
				require.NoError(t, heir.Start(t.Context()))
				requireEnd(t, r.box, id, sandbox.StatusLanded)
				victim, heir = heir, victim
			}
			r.audit(t, r.box)
		})
	}
}

func TestService_FrozenAtEachStepAndThawedLate_RepeatsNothing(t *testing.T) {
	t.Parallel()
	for service, steps := range steps {
		t.Run(service, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			victim, heir := r.pair(service)
			for _, step := range steps {
				t.Log(step.name)
				require.NoError(t, heir.Stop())
				frozen, thawed := make(chan struct{}), make(chan struct{})
				thaw := sync.OnceFunc(func() { victim.Thaw(); close(thawed) })
				t.Cleanup(thaw)
				step.arm(r, func() bool {
					victim.Freeze()
					close(frozen)
					<-thawed
					return true
				})
				id := start(t, r.box, pay(r.box))
				receive(t, step.name, frozen)
				require.NoError(t, heir.Start(t.Context()))
				requireEnd(t, r.box, id, sandbox.StatusLanded)
				thaw()
			}
			// A clean stop shows that the thawed process has finished all that it had begun.
			require.NoError(t, victim.Stop())
			r.audit(t, r.box)
		})
	}
}

func TestPostgres_CutDuringACommitOrRestarted_LosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	actions := 0
	for _, marker := range []string{acceptCommit, signCommit, landCommit} {
		for _, after := range []bool{false, true} {
			cut := make(chan struct{})
			r.proxy.trap.Store(&trap{marker, after, func() bool { close(cut); return false }})
			r.box.Land(t, pay(r.box))
			receive(t, "the cut", cut)
			actions++
		}
	}
	crashed := make(chan struct{})
	r.proxy.trap.Store(&trap{signCommit, true, func() bool { r.Postgres.Kill(); close(crashed); return false }})
	id := start(t, r.box, pay(r.box))
	receive(t, "the crash", crashed)
	require.NoError(t, r.Postgres.Start(t.Context()))
	requireEnd(t, r.box, id, sandbox.StatusLanded)
	require.Equal(t, map[sandbox.Status]int{sandbox.StatusLanded: actions + 1}, r.audit(t, r.box))
}

func TestWorker_Terminated_FinishesWhatItHasStarted(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	require.NoError(t, r.Workers[1].Stop())
	worker, stopped := r.Workers[0], make(chan error, 1)
	callStep("", "simulateTransaction", false).arm(r, func() bool {
		go func() { stopped <- worker.Stop() }()
		for worker.Ready(t.Context()) == nil {
			continue
		}
		return true
	})
	id := start(t, r.box, pay(r.box))
	require.NoError(t, receive(t, "the worker to stop", stopped))
	testenv.Eventually(t, "the send", func() bool { return r.sends(id) == 1 })
	requireEnd(t, r.box, id, sandbox.StatusLanded)
}
