package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/dev"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

const (
	soakSandboxes = 10
	soakAgents    = 40
)

func TestFleet_UnderRandomFaults_AgreesWithTheChain(t *testing.T) {
	t.Parallel()
	soak(t, 300, 10)
}

// soaker runs two APIs, three workers and two indexers on two nodes, and breaks them.
type soaker struct {
	*dev.Stack
	*auditor
	t     *testing.T
	nodes []*localnet.Endpoint
	boxes []*teststack.Sandbox
	// Each of the boxes starts with tokensEach of the mint.
	mint       solana.PublicKey
	tokensEach uint64
	flooder    *teststack.Sandbox
	floodSize  int
}

// soak spreads actions evenly over a seeded run of faults, then audits. SOAK_SEED picks another run.
func soak(t *testing.T, actions, faults int) *soaker {
	t.Helper()
	seed, _ := strconv.ParseUint(os.Getenv("SOAK_SEED"), 10, 64)
	s := newSoaker(t, actions)
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Minute+time.Duration(actions)*50*time.Millisecond)
	defer cancel()

	work := make(chan int, actions)
	var (
		answered atomic.Int64
		agents   sync.WaitGroup
	)
	for range soakAgents {
		agents.Go(func() {
			for i := range work {
				if assert.NoError(t, s.act(ctx, i)) {
					answered.Add(1)
				}
			}
		})
	}
	// Going through shuffled rounds, a long run meets every kind of fault, and a short one no kind twice.
	random, kinds := rand.New(rand.NewPCG(seed, 1)), s.faults()
	for n := range faults {
		if n%len(kinds) == 0 {
			random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		}
		for i := n * actions / faults; i < (n+1)*actions/faults; i++ {
			work <- i
		}
		// These pauses are the faults' timing, not waits for an outcome.
		time.Sleep(time.Duration(random.Int64N(int64(300 * time.Millisecond))))
		mend := kinds[n%len(kinds)](random)
		time.Sleep(time.Duration(random.Int64N(int64(2 * time.Second))))
		mend()
	}
	close(work)
	agents.Wait()

	statuses, recorded := s.audit(t, s.boxes...), 0
	for _, count := range statuses {
		recorded += count
	}
	t.Logf("seed %d: %d actions under %d faults ended %v", seed, actions, faults, statuses)
	t.Logf("the floods ended %v", s.audit(t, s.flooder))
	s.auditTokens()
	require.Equal(t, []int{actions, actions}, []int{int(answered.Load()), recorded}, "answered and recorded")
	require.Greater(t, statuses[sandbox.StatusLanded], actions/2)
	require.Positive(t, statuses[sandbox.StatusRejected], "some limits are meant to run out")
	return s
}

func newSoaker(t *testing.T, actions int) *soaker {
	t.Helper()
	s := &soaker{t: t, tokensEach: uint64(actions * tokenPayment), floodSize: min(actions, largestFlood)}
	s.Stack = teststack.Processes(t, dev.Config{APIs: 2, Workers: 3, Indexers: 2, NoDemo: true, NoRespawn: true,
		Chain: localnet.Config{SlotTime: 200 * time.Millisecond},
		Env: func(stack *dev.Stack, _ string, index int) []string {
			if s.nodes == nil {
				second, err := stack.Chain.NewEndpoint()
				require.NoError(t, err)
				s.nodes = []*localnet.Endpoint{stack.Chain.Endpoint, second}
			}
			return []string{"A4_RPC_URL=" + s.nodes[index%2].URL() + "," + s.nodes[(index+1)%2].URL(), "A4_RATE_LIMIT=0"}
		}})
	s.Chain.SetFinality(8)
	s.auditor = newAuditor(s.Chain)
	s.watch(s.nodes[1])
	owner, demand := teststack.NewOwnerOn(t, s.Stack), uint64(actions/soakSandboxes*payment)
	s.flooder = teststack.NewOwnerOn(t, s.Stack).NewSandbox(t, strings.Replace(rules, "1000000000", "1000000000000", 1), 1000*teststack.SOL)
	var err error
	s.mint, err = s.Chain.CreateMint(localnet.MintOptions{})
	require.NoError(t, err)
	giveTokens := func(to solana.PublicKey, amount uint64) {
		_, err := s.Chain.MintTo(s.mint, to, amount)
		require.NoError(t, err)
	}
	giveTokens(owner.Address, 0)
	for i := range soakSandboxes {
		// One sandbox in five runs out of its limit, and one out of money.
		limit, funds := 2*demand, 2*demand
		switch i % 5 {
		case 0:
			limit = demand * 3 / 4
		case 1:
			funds = demand * 3 / 4
		}
		box := owner.NewSandbox(t, fmt.Sprintf(`{"version":3,"programs":[],"transferAllowlist":[],"limits":{"window":{"lamports":"%d","windowSeconds":86400}},
			"tokens":[{"mint":"%s","spendLimit":{"amount":"%d","windowSeconds":86400}}]}`, limit, s.mint, s.tokensEach), funds)
		giveTokens(box.Wallet, s.tokensEach)
		s.boxes = append(s.boxes, box)
	}
	return s
}

// act asks either API, under one key, until the action is recorded.
func (s *soaker) act(ctx context.Context, i int) error {
	box := s.boxes[i%len(s.boxes)]
	action := pay(box)
	if i%3 == 0 {
		action = s.payWithTokens(box)
	}
	for try := i; ; try++ {
		agent, err := client.New(s.APIs[try%2].URL, box.AgentKey, client.WithRetries(1))
		if err != nil {
			return err
		}
		_, err = agent.Sandbox(box.ID).ActJSON(ctx, []byte(validFor("120", action)), client.ActOptions{IdempotencyKey: strconv.Itoa(i), Wait: client.NoWait})
		if refusal, refused := errors.AsType[*sandbox.Refusal](err); err == nil || (refused && refusal.ActionID != "") {
			return nil
		} else if ctx.Err() != nil || (refused && !refusal.Retryable) {
			return err
		}
	}
}

// A fault breaks something, and returns what mends it.
type fault func(*rand.Rand) (mend func())

func (s *soaker) faults() []fault {
	type process interface {
		Kill()
		Freeze()
		Thaw()
		Start(context.Context) error
	}
	kill := func(p process) func() {
		p.Kill()
		return func() { require.NoError(s.t, p.Start(s.t.Context())) }
	}
	freeze := func(p process) func() {
		p.Freeze()
		return p.Thaw
	}
	var faults []fault
	for _, strike := range []func(process) func(){kill, freeze} {
		for _, services := range [][]*dev.Service{s.APIs, s.Workers, s.Indexers} {
			faults = append(faults, func(r *rand.Rand) func() { return strike(services[r.IntN(len(services))]) })
		}
		faults = append(faults, func(*rand.Rand) func() { return strike(s.Postgres) }, func(*rand.Rand) func() { return strike(s.Redis) })
	}
	for _, lasting := range []localnet.Faults{{Down: true}, {Sends: localnet.Drop}, {Lag: 20}, {NullStatuses: true}, {NullTransactions: true}, {SilentSlots: true}} {
		faults = append(faults, func(r *rand.Rand) func() {
			nodes := s.nodes[r.IntN(2):]
			for _, node := range nodes {
				node.SetFaults(lasting)
			}
			return func() {
				for _, node := range nodes {
					node.SetFaults(localnet.Faults{})
				}
			}
		})
	}
	return append(faults, s.overload, s.capProviders,
		func(r *rand.Rand) func() {
			body := []string{localnet.BodyText, localnet.BodyJSONRPC, localnet.BodyEmpty}[r.IntN(3)]
			return s.nodes[r.IntN(2)].Before("", localnet.Always(localnet.RateLimited(body, time.Second)))
		},
		func(r *rand.Rand) func() {
			return s.nodes[r.IntN(2)].After("sendTransaction", localnet.Always(localnet.Hang()))
		},
		func(*rand.Rand) func() {
			return func() {
				_, err := s.Chain.DropFork()
				require.NoError(s.t, err)
			}
		},
		func(*rand.Rand) func() {
			options, err := redis.ParseURL(s.RedisURL)
			require.NoError(s.t, err)
			wiper := redis.NewClient(options)
			require.NoError(s.t, wiper.FlushAll(s.t.Context()).Err())
			return func() { _ = wiper.Close() }
		})
}
