package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"

	"paddock/client"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

const (
	floodBatch   = 100
	largestFlood = 2000
	// providerCap is the calls a second that a capped node answers, far fewer than the fleet makes.
	providerCap = 25
	// Every third action also sends this many tokens to the owner.
	tokenPayment = 7
)

// overload has another owner ask at once for many more actions than can be signed before their deadline.
func (s *soaker) overload(r *rand.Rand) (mend func()) {
	action, err := sandbox.ParseAction([]byte(validFor("2", teststack.Transfer(s.flooder.Owner.Address, 1))))
	require.NoError(s.t, err)
	agent, err := client.New(s.APIs[r.IntN(len(s.APIs))].URL, s.flooder.AgentKey, client.WithRetries(0))
	require.NoError(s.t, err)
	var flood sync.WaitGroup
	for range max(1, s.floodSize/floodBatch) {
		flood.Go(func() {
			batch := slices.Repeat([]client.BatchAction{{Sandbox: s.flooder.ID, Request: *action}}, floodBatch)
			for _, outcome := range agent.ActMany(context.WithoutCancel(s.t.Context()), batch, client.NoWait) {
				if refusal, refused := errors.AsType[*sandbox.Refusal](outcome.Err); refused {
					assert.Contains(s.t, []sandbox.Code{sandbox.CodeAPIUnavailable, sandbox.CodeActionStale}, refusal.Code)
				}
			}
		})
	}
	return flood.Wait
}

// capProviders has every node turn away the calls past its cap.
func (s *soaker) capProviders(*rand.Rand) (mend func()) {
	var lifts []func()
	for _, node := range s.nodes {
		allowance := rate.NewLimiter(providerCap, providerCap)
		lifts = append(lifts, node.Before("", func(*localnet.Call) *localnet.Reply {
			if allowance.Allow() {
				return nil
			}
			return localnet.RateLimited(localnet.BodyJSONRPC, time.Second)
		}))
	}
	return func() {
		for _, lift := range lifts {
			lift()
		}
	}
}

// payWithTokens is pay, with a transfer of the soak's token in the same transaction.
func (s *soaker) payWithTokens(box *teststack.Sandbox) string {
	return fmt.Sprintf(`{"action":"invoke","args":{"instructions":[
		{"program":"System","instruction":"transfer","args":{"lamports":"%d"},"accounts":{"to":"%[3]s"}},
		{"program":"Token","instruction":"transfer","args":{"amount":"%[2]d"},"accounts":{"mint":"%[4]s","destination":"%[3]s"}}]}}`,
		payment, tokenPayment, box.Owner.Address, s.mint)
}

// auditTokens holds each wallet's tokens on chain to the sum of its records, and the owner's to what they all paid.
func (s *soaker) auditTokens() {
	var paidInAll uint64
	for _, box := range s.boxes {
		var paid uint64
		for _, record := range settled(s.t, box) {
			if record.Status != sandbox.StatusLanded {
				continue
			}
			for _, change := range record.TokenDeltas {
				assert.Equal(s.t, sandbox.TokenDelta{Mint: s.mint.String(), Delta: sandbox.Change(tokenPayment, 0)}, change, "action %s", record.ID)
				paid += uint64(change.Delta.Magnitude)
			}
		}
		assert.Equal(s.t, s.tokensEach-paid, s.Chain.TokenBalance(box.Wallet, s.mint), "tokens of %s", box.Name)
		paidInAll += paid
	}
	assert.Positive(s.t, paidInAll)
	assert.Equal(s.t, paidInAll, s.Chain.TokenBalance(s.boxes[0].Owner.Address, s.mint), "the owner's tokens")
}
