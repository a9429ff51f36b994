package faults

import (
	"strings"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/programs/system"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

// A blockhash is good for 151 blocks; the rest lets finality pass it.
const pastExpiry = 160

// scene is one sandbox on services of its own, in this process. Its records are audited when the test ends.
type scene struct {
	*teststack.Stack
	*auditor
	box *teststack.Sandbox
	t   *testing.T
}

func play(t *testing.T, options teststack.Options, run func(*scene)) {
	t.Helper()
	t.Parallel()
	stack := teststack.Start(t, options)
	stop := func() {}
	if options.Workers == teststack.None {
		stop = stack.StartWorker() // Only a worker can give the sandbox its wallet.
	}
	s := &scene{Stack: stack, auditor: newAuditor(stack.Chain), box: stack.NewSandbox(t, rules, 2*teststack.SOL), t: t}
	stop()
	run(s)
	stack.Chain.SetFaults(localnet.Faults{})
	s.audit(t, s.box)
}

func (s *scene) start() string { return start(s.t, s.box, pay(s.box)) }

func (s *scene) awaitCalls(method string, more int) {
	s.t.Helper()
	want := s.Chain.Calls()[method] + more
	testenv.Eventually(s.t, "more calls of "+method, func() bool { return s.Chain.Calls()[method] >= want })
}

func (s *scene) awaitSends(id string, count int) {
	s.t.Helper()
	testenv.Eventually(s.t, "the action to be sent", func() bool { return s.sends(id) >= count })
}

func (s *scene) awaitHeld() {
	s.t.Helper()
	testenv.Eventually(s.t, "the node to hold the transaction", func() bool { return len(s.Chain.Waiting()) > 0 })
}

func (s *scene) advance(blocks int) { require.NoError(s.t, s.Chain.AdvanceSlots(blocks)) }

// requireStill gives the indexer three more looks, and requires that they changed nothing.
func (s *scene) requireStill(id string, status sandbox.Status) *sandbox.Record {
	s.t.Helper()
	s.awaitCalls("getSignatureStatuses", 6)
	record, err := s.box.Action(s.t.Context(), id, 0, false)
	require.NoError(s.t, err)
	require.Equal(s.t, status, record.Status)
	return record
}

func TestNode_OneBadAnswer_TheActionLandsOnce(t *testing.T) {
	play(t, teststack.Options{}, func(s *scene) {
		before, after := s.Chain.Before, s.Chain.After
		for _, fault := range []struct {
			name   string
			when   func(string, localnet.Hook) func()
			method string
			reply  *localnet.Reply
		}{
			{"a send that times out but lands", after, "sendTransaction", localnet.Hang()},
			{"a send that is accepted and dropped", before, "sendTransaction", localnet.Accept(localnet.Drop)},
			{"a send that is cut off", before, "sendTransaction", localnet.Disconnect()},
			{"a send that is already processed", after, "sendTransaction", localnet.AlreadyProcessed()},
			{"a send whose blockhash is not found", before, "sendTransaction", localnet.BlockhashNotFound()},
			{"a simulation that hangs", before, "simulateTransaction", localnet.Hang()},
			{"429 with text", before, "simulateTransaction", localnet.RateLimited(localnet.BodyText, time.Second)},
			{"429 with a JSON-RPC error", before, "getSignatureStatuses", localnet.RateLimited(localnet.BodyJSONRPC, 0)},
			{"429 with an empty object", before, "getTransaction", localnet.RateLimited(localnet.BodyEmpty, 0)},
		} {
			t.Log(fault.name)
			once, struck := localnet.Times(1, fault.reply), make(chan struct{}, 1)
			remove := fault.when(fault.method, func(call *localnet.Call) *localnet.Reply {
				reply := once(call)
				if reply != nil {
					struck <- struct{}{}
				}
				return reply
			})
			requireEnd(t, s.box, s.start(), sandbox.StatusLanded)
			receive(t, fault.name, struck)
			remove()
		}
	})
}

func TestNode_NullStatus_NeverExpiresALanding(t *testing.T) {
	play(t, teststack.Options{}, func(s *scene) {
		s.Chain.SetFaults(localnet.Faults{NullStatuses: true})
		defer s.Chain.Before("sendTransaction", func(call *localnet.Call) *localnet.Reply {
			if landed, _ := s.Chain.Transaction(call.Signature()); landed != nil {
				return localnet.AlreadyProcessed()
			}
			return nil
		})()
		id := s.start()
		s.awaitSends(id, 2)
		s.advance(pastExpiry)
		requireEnd(t, s.box, id, sandbox.StatusLanded)
	})
}

func TestNode_NullTransaction_LeavesTheFeeNullUntilItCanBeRead(t *testing.T) {
	play(t, teststack.Options{}, func(s *scene) {
		s.Chain.SetFaults(localnet.Faults{NullTransactions: true})
		id := s.start()
		awaitStatus(t, s.box, id, sandbox.StatusLanded)
		require.Nil(t, s.requireStill(id, sandbox.StatusLanded).NetworkFeeLamports)
		s.Chain.SetFaults(localnet.Faults{})
		require.EqualValues(t, 5000, *requireEnd(t, s.box, id, sandbox.StatusLanded).NetworkFeeLamports)
	})
}

func TestNode_UnreadableTransaction_BlocksNoOther(t *testing.T) {
	play(t, teststack.Options{}, func(s *scene) {
		s.Chain.SetFaults(localnet.Faults{Sends: localnet.Hold})
		ids := []string{s.start(), s.start(), s.start(), s.start(), s.start()}
		bad := solana.MustSignatureFromBase58(awaitStatus(t, s.box, ids[2], sandbox.StatusSent).Signature)
		testenv.Eventually(t, "all to be sent", func() bool { return len(s.Chain.Waiting()) >= len(ids) })
		s.Chain.SetFaults(localnet.Faults{Unreadable: []solana.Signature{bad}})
		s.Chain.Release(localnet.Deliver)
		for _, id := range []string{ids[0], ids[1], ids[3], ids[4]} {
			requireEnd(t, s.box, id, sandbox.StatusLanded)
		}
		require.Nil(t, awaitStatus(t, s.box, ids[2], sandbox.StatusLanded).NetworkFeeLamports)
	})
}

func TestNode_WithoutTheHistory_NeverExpires(t *testing.T) {
	play(t, teststack.Options{Indexers: teststack.None}, func(s *scene) {
		landed := s.start()
		testenv.Eventually(t, "the landing", func() bool { return s.Chain.Balance(s.box.Wallet) < 2*teststack.SOL })
		s.Chain.SetFaults(localnet.Faults{Sends: localnet.Drop})
		dropped := s.start()
		s.awaitSends(dropped, 1)
		s.advance(2 * pastExpiry)

		s.Chain.SetFaults(localnet.Faults{PrunedBefore: s.Chain.Slot() - 5})
		s.StartIndexer()
		s.requireStill(landed, sandbox.StatusSent)
		s.requireStill(dropped, sandbox.StatusSent)
		s.Chain.SetFaults(localnet.Faults{NoHistory: true})
		s.requireStill(dropped, sandbox.StatusSent)

		s.Chain.SetFaults(localnet.Faults{})
		requireEnd(t, s.box, landed, sandbox.StatusLanded)
		requireEnd(t, s.box, dropped, sandbox.StatusExpired)
	})
}

func TestNode_StatusFromAnOlderSlot_IsNoProofOfExpiry(t *testing.T) {
	play(t, teststack.Options{}, func(s *scene) {
		s.Chain.SetFaults(localnet.Faults{Sends: localnet.Drop})
		remove := s.Chain.Before("getSignatureStatuses", localnet.Always(localnet.Result(`{"context":{"slot":1},"value":[null]}`)))
		id := s.start()
		s.awaitSends(id, 1)
		s.advance(pastExpiry)
		s.requireStill(id, sandbox.StatusSent)
		remove()
		requireEnd(t, s.box, id, sandbox.StatusExpired)
	})
}

func TestNode_LandingInTheVeryLastValidBlock_IsNotExpired(t *testing.T) {
	play(t, teststack.Options{}, func(s *scene) {
		s.Chain.PauseSlots()
		s.Chain.SetFinality(0)
		s.Chain.SetFaults(localnet.Faults{Sends: localnet.LastValidBlock})
		_, lastValid := s.Chain.LatestBlockhash()
		id := s.start()
		s.awaitHeld()
		s.advance(int(lastValid - s.Chain.BlockHeight()))
		s.requireStill(id, sandbox.StatusSent)
		s.advance(1)
		landed, err := s.Chain.Transaction(solana.MustSignatureFromBase58(requireEnd(t, s.box, id, sandbox.StatusLanded).Signature))
		require.NoError(t, err)
		require.Equal(t, lastValid+1, landed.BlockHeight)
		s.Chain.ResumeSlots()
	})
}

func TestNode_Lagging_SignsNothingOnStaleBalances(t *testing.T) {
	play(t, teststack.Options{}, func(s *scene) {
		s.advance(30)
		s.box.Land(t, pay(s.box))
		s.Chain.PauseSlots()
		s.Chain.SetFaults(localnet.Faults{Lag: 25})
		id := s.start()
		s.awaitCalls("simulateTransaction", 2)
		require.Zero(t, s.sends(id))
		s.Chain.SetFaults(localnet.Faults{})
		s.Chain.ResumeSlots()
		requireEnd(t, s.box, id, sandbox.StatusLanded)
	})
}

func TestNode_SilentSubscription_PollingIsEnough(t *testing.T) {
	play(t, teststack.Options{}, func(s *scene) {
		s.Chain.SetFaults(localnet.Faults{SilentSlots: true})
		s.box.Land(t, pay(s.box))
	})
}

func TestNode_OutageThatOutlastsABlockhash_TradesNothingLate(t *testing.T) {
	play(t, teststack.Options{}, func(s *scene) {
		s.Chain.SetFaults(localnet.Faults{Sends: localnet.Drop})
		signed := s.start()
		s.awaitSends(signed, 1)
		s.Chain.SetFaults(localnet.Faults{Down: true})
		hurried, patient := start(t, s.box, validFor("1", pay(s.box))), start(t, s.box, validFor("600", pay(s.box)))
		require.Equal(t, sandbox.CodeActionStale, requireEnd(t, s.box, hurried, sandbox.StatusRejected).Code)
		s.advance(pastExpiry)

		s.Chain.SetFaults(localnet.Faults{})
		requireEnd(t, s.box, signed, sandbox.StatusExpired)
		requireEnd(t, s.box, patient, sandbox.StatusLanded)
	})
}

func TestNode_DroppedSends_AreNotRepeatedUnderAPause(t *testing.T) {
	play(t, teststack.Options{}, func(s *scene) {
		other := s.NewSandbox(t, rules, teststack.SOL)
		s.Chain.SetFaults(localnet.Faults{Sends: localnet.Drop})
		id := s.start()
		s.awaitSends(id, 1)
		changes, err := s.box.Owner.Pause(t.Context(), sandbox.Selection{All: true})
		require.NoError(t, err)
		require.Equal(t, []string{id}, changes[0].MayStillLand)

		// Each resend of another sandbox's action is a round in which the paused one was due too.
		running := start(t, other, pay(other))
		s.awaitSends(running, 2)
		sent := s.sends(id)
		s.awaitSends(running, 3)
		require.Equal(t, sent, s.sends(id))
	})
}

func TestNode_DroppedFork_SendsTheSameBytesAgain(t *testing.T) {
	play(t, teststack.Options{}, func(s *scene) {
		s.Chain.SetFinality(localnet.MaxFinality)
		first := s.box.Land(t, pay(s.box))
		s.Chain.SetFaults(localnet.Faults{Sends: localnet.Hold})
		undone, err := s.Chain.DropFork()
		require.NoError(t, err)
		require.Len(t, undone, 1)
		s.Chain.SetFinality(2)

		require.Nil(t, awaitStatus(t, s.box, first.ID, sandbox.StatusSent).NetworkFeeLamports)
		status, err := s.box.Status(t.Context())
		require.NoError(t, err)
		for _, limit := range status.Limits {
			if limit.Meter == sandbox.MeterOutflow {
				require.Equal(t, []sandbox.Amount{0, payment + 5000}, []sandbox.Amount{limit.Used, limit.Reserved})
			}
		}
		s.Chain.SetFaults(localnet.Faults{})
		s.Chain.Release(localnet.Deliver)
		again := requireEnd(t, s.box, first.ID, sandbox.StatusLanded)
		require.Equal(t, first.Signature, again.Signature)
		require.Greater(t, again.Slot, first.Slot)
	})
}

func TestNode_FailureAfterAGoodTrial_CostsItsFeeAlone(t *testing.T) {
	play(t, teststack.Options{}, func(s *scene) {
		s.Chain.SetFaults(localnet.Faults{Sends: localnet.Hold})
		id := start(t, s.box, teststack.Transfer(s.box.Owner.Address, 1))
		s.awaitHeld()
		// Emptied, the owner's account cannot take less than its rent.
		_, err := s.Chain.Send([]solana.Instruction{system.NewTransferInstruction(teststack.SOL-5000, s.box.Owner.Address, s.Chain.Faucet()).Build()}, s.box.Owner.Key)
		require.NoError(t, err)
		s.Chain.Release(localnet.Deliver)
		require.Contains(t, requireEnd(t, s.box, id, sandbox.StatusFailed).Error, "InsufficientFundsForRent")
	})
}

func TestNode_PriorityFees_FollowTheMarketWithinTheRules(t *testing.T) {
	play(t, teststack.Options{}, func(s *scene) {
		s.Chain.SetFaults(localnet.Faults{PriorityFees: []uint64{50_000_000}})
		capped := s.NewSandbox(t, strings.Replace(rules, `"limits":{`,
			`"limits":{"maxNetworkFeeLamports":"20000","priorityFees":{"lamports":"20000","windowSeconds":3600},`, 1), teststack.SOL)
		fee := func(box *teststack.Sandbox, action string) sandbox.Amount {
			return *box.Land(t, action).NetworkFeeLamports
		}

		require.InDelta(t, 20_000, float64(fee(capped, pay(capped))), 1, "the estimate is cut to the cap")
		require.EqualValues(t, 5000, fee(capped, pay(capped)), "past the budget, the base fee")
		require.Greater(t, fee(s.box, pay(s.box)), sandbox.Amount(20_000))
		require.EqualValues(t, 5000, fee(s.box, strings.Replace(pay(s.box), `"instructions"`, `"computeUnitPriceMicroLamports":"0","instructions"`, 1)))
	})
}
