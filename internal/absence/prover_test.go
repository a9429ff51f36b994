package absence_test

import (
	"crypto/rand"
	"encoding/json"
	"slices"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/programs/system"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"paddock/chain/rpc"
	"paddock/internal/absence"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/localnettest"
)

const (
	fee     = 5000
	payment = 1_000_000
)

// story is what happens to one wallet around a signing, on a chain whose slots move only when told to.
type story struct {
	require.TestingT
	test   *testing.T
	chain  *localnet.Chain
	node   *rpc.Client
	key    solana.PrivateKey
	signed absence.Signed
	all    []solana.Signature
}

func newStory(t *testing.T) *story {
	t.Parallel()
	chain := localnettest.Start(t, localnet.Config{})
	chain.PauseSlots()
	node, err := rpc.New(rpc.Config{URLs: []string{chain.URL()}})
	require.NoError(t, err)
	t.Cleanup(node.Close)
	return story{test: t, chain: chain, node: node}.begin(t)
}

// begin funds a new wallet, which then signs.
func (s story) begin(t require.TestingT) *story {
	s.TestingT, s.key, s.all = t, solana.NewWallet().PrivateKey, nil
	s.deposit(1000 * payment)
	s.signed = absence.Signed{SigningSlot: s.chain.Slot(), LastValidHeight: s.chain.BlockHeight(), Start: s.balance()}
	_, _ = rand.Read(s.signed.Signature[:])
	return &s
}

func (s *story) note(signature solana.Signature, err error) solana.Signature {
	require.NoError(s, err)
	s.all = append(s.all, signature)
	return signature
}

func (s *story) deposit(lamports uint64) solana.Signature {
	return s.note(s.chain.Airdrop(s.key.PublicKey(), lamports))
}

func (s *story) pay(lamports uint64) solana.Signature {
	return s.note(s.chain.Send([]solana.Instruction{system.NewTransferInstruction(lamports, s.key.PublicKey(), s.chain.Faucet()).Build()}, s.key))
}

// cost is what a payment takes from the wallet.
func cost(lamports uint64) uint64 { return lamports + fee }

func (s *story) balance() absence.Balance {
	return absence.Balance{Slot: s.chain.Slot(), Lamports: s.chain.Balance(s.key.PublicKey())}
}

func (s *story) prove(prover *absence.Prover) error {
	require.NoError(s, s.chain.AdvanceSlots(1))
	require.NoError(s, s.chain.Finalize())
	finalized, err := s.node.Epoch(s.test.Context(), rpc.Finalized)
	require.NoError(s, err)
	verdicts, _ := prover.Prove(s.test.Context(), s.node, finalized, s.key.PublicKey(), []absence.Signed{s.signed})
	return verdicts[0]
}

// hide leaves transactions out of the node's lists, and has it answer null for others.
func (s *story) hide(unlisted, withheld []solana.Signature) (reveal func()) {
	lists := s.chain.After("getSignaturesForAddress", func(call *localnet.Call) *localnet.Reply {
		var entries []json.RawMessage
		_ = json.Unmarshal(call.Result, &entries)
		kept, _ := json.Marshal(slices.DeleteFunc(entries, func(raw json.RawMessage) bool {
			var entry struct{ Signature solana.Signature }
			return json.Unmarshal(raw, &entry) == nil && slices.Contains(unlisted, entry.Signature)
		}))
		return localnet.Result(string(kept))
	})
	transactions := s.chain.Before("getTransaction", func(call *localnet.Call) *localnet.Reply {
		if slices.Contains(withheld, call.Signature()) {
			return localnet.Result("null")
		}
		return nil
	})
	return func() { lists(); transactions() }
}

func TestProver_Prove_WhateverANodeHides_NoLandingIsAbsentAndAnHonestNodeProvesTheRest(t *testing.T) {
	base := newStory(t)
	rapid.Check(t, func(t *rapid.T) {
		s := base.begin(t)
		others := func(name string, lamports uint64) {
			for _, kind := range rapid.SliceOfN(rapid.IntRange(0, 3), 0, 3).Draw(t, name) {
				switch kind {
				case 0:
					s.deposit(1)
				case 1:
					s.deposit(cost(lamports))
				case 2:
					s.pay(lamports)
				default:
					s.signed.Seen = append(s.signed.Seen, s.balance())
				}
			}
		}
		others("before", 7*payment)
		landed := rapid.Bool().Draw(t, "landed")
		if landed {
			s.signed.Signature = s.pay(payment)
		}
		// A balance read now is all that can show a landing which a hidden deposit makes good to the lamport.
		if rapid.Bool().Draw(t, "seen") {
			s.signed.Seen = append(s.signed.Seen, s.balance())
			others("after", payment)
		} else {
			others("after", 11*payment)
		}
		if !rapid.Bool().Draw(t, "start is known") {
			s.signed.Start = absence.Balance{}
		}
		some := rapid.SliceOfDistinct(rapid.SampledFrom(s.all), rapid.ID)
		prover := absence.NewProver()

		reveal := s.hide(append(some.Draw(t, "unlisted"), s.signed.Signature), some.Draw(t, "withheld"))
		verdict := s.prove(prover)
		reveal()
		if landed {
			require.Error(t, verdict)
			require.ErrorIs(t, s.prove(prover), absence.ErrListed)
		} else {
			require.NoError(t, s.prove(prover))
		}
	})
}

func TestProver_Prove_ADepositOfTheExactCostMasksNothing(t *testing.T) {
	s := newStory(t)
	s.signed.Signature = s.pay(payment)
	s.deposit(cost(payment))
	require.Equal(t, s.signed.Start.Lamports, s.balance().Lamports)

	reveal := s.hide([]solana.Signature{s.signed.Signature}, nil)
	require.ErrorIs(t, s.prove(absence.NewProver()), absence.ErrUnexplained)
	reveal()
	s.chain.Before("getSignaturesForAddress", localnet.Always(localnet.Result("[]")))
	require.ErrorContains(t, s.prove(absence.NewProver()), "lists no transactions")
}

func TestProver_Prove_NeedsNoHistoryFromBeforeTheSigning(t *testing.T) {
	s := newStory(t)
	s.hide(s.all, s.all)
	_, err := s.chain.Airdrop(solana.NewWallet().PublicKey(), payment)
	require.NoError(t, err)
	require.NoError(t, s.prove(absence.NewProver()))
}

func TestProver_Prove_FetchesDustOnceAndIgnoresWhatCameSince(t *testing.T) {
	s := newStory(t)
	const dust = rpc.MaxSignatures + 50
	for range dust {
		s.deposit(1)
	}
	prover := absence.NewProver()
	reveal := s.hide(nil, s.all[1:2])
	require.ErrorContains(t, s.prove(prover), "does not give it")
	reveal()
	s.deposit(1)
	require.NoError(t, s.prove(prover))
	require.Equal(t, dust+1, s.chain.Calls()["getTransaction"])
}

func TestProver_Prove_ToleratesBalancesThatAreOlderThanTheirSlots(t *testing.T) {
	s := newStory(t)
	s.deposit(1)
	s.signed.Start.Slot = s.chain.Slot()
	seen := s.balance()
	s.deposit(1)
	s.signed.Seen = []absence.Balance{{Slot: s.chain.Slot(), Lamports: seen.Lamports}}
	s.chain.After("getMultipleAccounts", func(call *localnet.Call) *localnet.Reply {
		var result map[string]json.RawMessage
		_ = json.Unmarshal(call.Result, &result)
		_, _ = s.chain.Airdrop(s.key.PublicKey(), 1)
		result["context"], _ = json.Marshal(map[string]uint64{"slot": s.chain.Slot()})
		late, _ := json.Marshal(result)
		return localnet.Result(string(late))
	})
	require.NoError(t, s.prove(absence.NewProver()))
}
