package rpc

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/gagliardetto/solana-go"
)

// maxLagSlots is how far an endpoint may trail the best before calls prefer the others.
const maxLagSlots = 32

// Check asks every endpoint for its genesis hash and its slot, and gives each one's error, nil for a healthy one.
// Called every few seconds, it keeps calls away from a node that answers but has stopped following the chain.
func (c *Client) Check(ctx context.Context) []error {
	errs := make([]error, len(c.endpoints))
	slots := make([]uint64, len(c.endpoints))
	var all sync.WaitGroup
	for i, pinned := range c.Endpoints() {
		all.Go(func() {
			errs[i] = pinned.withFailover(ctx, request{method: methodGenesisHash}, func(e *endpoint) *Error { return pinned.askGenesis(ctx, e) })
			if errs[i] == nil {
				slots[i], errs[i] = pinned.Slot(ctx)
			}
		})
	}
	all.Wait()
	best := slices.Max(slots)
	for i, e := range c.endpoints {
		lagging := errs[i] == nil && best-slots[i] > maxLagSlots
		e.lagging.Store(lagging)
		if lagging {
			e.metrics.SetUp(false)
			errs[i] = &Error{Kind: ErrBehind, Method: methodSlot, Endpoint: e.index, Detail: fmt.Sprintf("it trails the best endpoint by %d slots", best-slots[i])}
		}
	}
	return errs
}

// What the guard reads of a simulation. Token balances and inner instructions may be null when there are none.
var (
	simulationFields = []string{"err", "accounts", "fee", "preBalances", "postBalances", "preTokenBalances", "postTokenBalances", "innerInstructions"}
	neverNullFields  = []string{"accounts", "fee", "preBalances", "postBalances"}
)

// CheckSimulation simulates an unsigned transfer of nothing, and gives ErrUnsupported if the answer lacks what the
// guard needs. The payer is the current leader, who is sure to have funds; where the node names none, the transfer
// fails and only the presence of the fields is checked.
func (c *Client) CheckSimulation(ctx context.Context) error {
	payer := c.slotLeader(ctx)
	result, err := c.Simulate(ctx, emptyTransfer(payer), []solana.PublicKey{payer}, 0)
	if err != nil {
		return err
	}
	value, _, _ := decodeInContext[map[string]json.RawMessage](result, 0)
	var missing []string
	for _, field := range simulationFields {
		if len(value[field]) == 0 || isNull(value["err"]) && isNull(value[field]) && slices.Contains(neverNullFields, field) {
			missing = append(missing, field)
		}
	}
	if missing != nil {
		return &Error{Kind: ErrUnsupported, Method: methodSimulate, Endpoint: c.endpoints[0].index, Detail: "its simulations lack " + strings.Join(missing, ", ")}
	}
	return nil
}

func (c *Client) slotLeader(ctx context.Context) solana.PublicKey {
	leader := solana.PublicKey{1}
	_ = c.call(ctx, request{method: methodSlotLeader, probe: true, read: func(result json.RawMessage) *Error {
		if address, failure := readHash(result); failure == nil {
			leader = solana.MustPublicKeyFromBase58(address)
		}
		return nil
	}})
	return leader
}

// emptyTransfer is a legacy transaction, with a zero signature and blockhash, in which the payer sends itself nothing.
func emptyTransfer(payer solana.PublicKey) []byte {
	const transferTag = 2
	return slices.Concat(
		[]byte{1}, make([]byte, solana.SignatureLength),
		[]byte{1, 0, 1},
		[]byte{2}, payer[:], solana.SystemProgramID[:],
		make([]byte, len(solana.Hash{})),
		[]byte{1, 1, 2, 0, 0, 12, transferTag}, make([]byte, 11),
	)
}
