package schedule

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/forwarder"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/jobs"
)

const (
	stepsPerWorld = 250
	// Worlds that step together share their blocks and the services' commits, which makes each step cheap.
	worldsPerStage = 40
	// After this many blocks, every earlier blockhash is proven dead.
	blocksToLapse = 160
	relayTip      = 3000
	linesShown    = 40
)

func TestMain(m *testing.M) { testenv.Main(m) }

// PADDOCK_SEED runs other worlds, from that one on.
func TestSchedule_AnyOrderOfLandings_KeepsTheRules(t *testing.T) {
	worlds := uint64(5)
	if testenv.HasDumps() {
		worlds = worldsWithDumps
	}
	run(t, worlds*stepsPerWorld)
}

// A stage is a stack whose node holds every transaction, and makes a block only when told to.
type stage struct {
	*teststack.Stack
	ctx       context.Context
	builder   *chain.Builder
	relay     *localnet.Relay
	mailboxes sync.Map
}

var actionID = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

func newStage(t *testing.T) *stage {
	s := &stage{ctx: t.Context()}
	s.Stack = teststack.Start(t, teststack.Options{Pump: true, Jupiter: testenv.HasDumps(), Delivery: func(chain *localnet.Chain) *jobs.Delivery {
		s.relay = must(chain.NewRelay(localnet.RelayRules{LeastTip: relayTip}))
		return &jobs.Delivery{Relays: []jobs.Relay{{Name: "relay", URL: s.relay.URL(), TipLamports: relayTip, TipAccounts: s.relay.TipAccounts}}}
	}})
	s.builder = chain.NewBuilder(s.Registry, s.RPC)
	// With no script the forwarder accepts any call, so it serves as a transfer hook.
	require.NoError(t, s.Chain.AddProgram(forwarder.ID, forwarder.Build(t)))
	s.deployDumps(t)
	s.Chain.PauseSlots()
	s.hold(s.Chain.Endpoint)
	s.hold(s.relay.Endpoint)
	return s
}

func (s *stage) hold(endpoint *localnet.Endpoint) {
	endpoint.SetFaults(localnet.Faults{Sends: localnet.Hold})
	endpoint.After("sendTransaction", func(call *localnet.Call) *localnet.Reply {
		var encoded string
		_ = json.Unmarshal(call.Params[0], &encoded)
		// Each transaction names its action in a memo.
		id := actionID.Find(must(base64.StdEncoding.DecodeString(encoded)))
		select {
		case s.mailbox(string(id)) <- call.Signature():
		default:
		}
		return nil
	})
}

// mailbox delivers an action's signature once the node holds its transaction.
func (s *stage) mailbox(id string) chan solana.Signature {
	mailbox, _ := s.mailboxes.LoadOrStore(id, make(chan solana.Signature, 1))
	return mailbox.(chan solana.Signature)
}

// play runs worlds from start to sweep. In each round every world takes one step, and then the chain makes one block.
func play(t *testing.T, firstSeed uint64, count int) []*world {
	s := newStage(t)
	worlds := make([]*world, count)
	together := func(do func(i int)) {
		var running sync.WaitGroup
		for i := range worlds {
			running.Go(func() { do(i) })
		}
		running.Wait()
	}
	all := func(do func(*world)) { together(func(i int) { do(worlds[i]) }) }
	together(func(i int) { worlds[i] = newWorld(t, s, firstSeed+uint64(i)) })
	require.NotContains(t, worlds, (*world)(nil), "a world could not be set up")

	for range stepsPerWorld {
		all((*world).takeStep)
		require.NoError(t, s.Chain.AdvanceSlots(1))
		all((*world).audit)
	}

	all((*world).stop)
	require.NoError(t, s.Chain.AdvanceSlots(blocksToLapse))
	s.Chain.ResumeSlots()
	all((*world).awaitLapses)
	s.Chain.SetFaults(localnet.Faults{})
	all((*world).sweep)
	return worlds
}

func setting(t *testing.T, name string, fallback uint64) uint64 {
	text := os.Getenv(name)
	if text == "" {
		return fallback
	}
	value, err := strconv.ParseUint(text, 10, 64)
	require.NoError(t, err, name)
	return value
}

// run plays enough worlds for that many steps, and shows the first finding of each kind under each profile.
func run(t *testing.T, steps uint64) {
	began, seed := time.Now(), setting(t, "PADDOCK_SEED", 1)
	counts, found := map[string]int{}, map[string]int{}
	for left := int((steps + stepsPerWorld - 1) / stepsPerWorld); left > 0; {
		count := min(left, worldsPerStage)
		var worlds []*world
		require.True(t, t.Run(fmt.Sprintf("seeds %d to %d", seed, seed+uint64(count)-1), func(t *testing.T) { worlds = play(t, seed, count) }))
		for _, w := range worlds {
			for name, n := range w.counts {
				counts[name] += n
			}
			for _, f := range w.findings {
				key := fmt.Sprintf("%s (%s)", f.kind, f.profile)
				if found[key]++; found[key] == 1 {
					t.Error(f)
				}
			}
		}
		left, seed = left-count, seed+uint64(count)
		t.Logf("%d steps in %s", counts["steps"], time.Since(began).Round(time.Second))
	}
	t.Logf("What happened:\n%s%s", table(counts), table(found))

	// Refusing everything would keep every rule.
	assert.Greater(t, counts["landed"], counts["asked"]/5, "too few actions landed")
	assertRoutesLanded(t, counts)
	assert.Positive(t, counts["tipped"])
	assert.Positive(t, counts["landed on approval"])
	assert.Positive(t, counts["accepted from a token"])
	assert.Positive(t, counts["refused to a token"])
	assert.Positive(t, counts["bought on "+raydium])
	assert.Positive(t, counts["sold on "+raydium])
	assert.Positive(t, counts["refused: sandbox-paused"], "exits only never stopped anything")
	assert.Positive(t, counts["liquidations"])
	assert.Positive(t, counts["sent through a hook"])
	assert.Positive(t, counts["sent with a required memo"])
	assert.Positive(t, counts["exits and withdrawals"])
	assert.Positive(t, counts["bought on "+pump]+counts["bought on "+pumpSwap], "no buy landed")
}

func table(counts map[string]int) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&text, "%7d  %s\n", counts[name], name)
	}
	return text.String()
}

func (f finding) String() string {
	last := f.world.journal[max(0, f.journalEnd-linesShown):f.journalEnd]
	return f.world.readable(fmt.Sprintf("PADDOCK_SEED=%d, step %d, sandbox %s: %s: %s\n%s",
		f.world.seed, f.step, f.profile, f.kind, f.detail, strings.Join(last, "\n")))
}
