package fleet

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/internal/base/limits"
	"paddock/sandbox"
)

const (
	// trialUnits is about three times what a full batch and its memo need.
	trialUnits = 50_000
	// highestEstimate keeps a node's estimate from making a funding cost more than a sandbox's default cap on a fee.
	highestEstimate = uint64(sandbox.DefaultMaxNetworkFeeLamports) * 1_000_000 / trialUnits
)

var errWouldFail = errors.New("the transfer would fail")

// price is one estimate for all the batches. A node that gives none leaves the minimum.
func (f Funder) price(ctx context.Context) uint64 {
	estimate, _ := f.Node.GoingPrice(ctx, []solana.PublicKey{f.Key.PublicKey()})
	if f.MinUnitPrice != nil {
		return max(min(estimate, highestEstimate), *f.MinUnitPrice)
	}
	// The node has been asked this already, when it was first used.
	genesis, _ := f.Node.GenesisHash(ctx)
	return max(min(estimate, highestEstimate), rpc.DefaultMinUnitPrice(genesis))
}

// compile tries the transfers, and gives their transaction with the limits that the trial showed it to need.
// If the owner's wallet cannot pay the price as well, it goes at the base fee.
func (f Funder) compile(ctx context.Context, transfers []solana.Instruction, blockhash solana.Hash, price uint64) (*chain.Unsigned, error) {
	// Without the memo, two equal fundings in one block would be one transaction.
	envelope := chain.Envelope{
		Payer: f.Key.PublicKey(), Blockhash: blockhash, Memo: rand.Text(), UnitLimit: trialUnits, UnitPrice: price, Format: sandbox.FormatV0,
	}
	used, err := f.try(ctx, transfers, envelope)
	if errors.Is(err, errWouldFail) && price > 0 {
		envelope.UnitPrice = 0
		used, err = f.try(ctx, transfers, envelope)
	}
	if err != nil {
		return nil, err
	}
	// With a price, a lower limit is a lower fee. That must not leave dust in a wallet that the trial emptied.
	if used.Units > 0 && (len(used.Balances) == 0 || used.Balances[0] > 0) {
		envelope.UnitLimit = min(limits.UnitLimit(used.Units), trialUnits)
	}
	envelope.DataLimit = limits.DataLimit(used.LoadedBytes)
	return chain.Compile(transfers, envelope)
}

type trialResult struct {
	Err         json.RawMessage `json:"err"`
	Units       uint64          `json:"unitsConsumed"`
	LoadedBytes uint32          `json:"loadedAccountsDataSize"`
	Balances    []uint64        `json:"postBalances"`
}

func (f Funder) try(ctx context.Context, transfers []solana.Instruction, envelope chain.Envelope) (trialResult, error) {
	unsigned, err := chain.Compile(transfers, envelope)
	if err != nil {
		return trialResult{}, err
	}
	result, err := f.Node.Simulate(ctx, unsigned.Wire(solana.Signature{}), nil, 0)
	if err != nil {
		return trialResult{}, err
	}
	var trial struct {
		Value trialResult `json:"value"`
	}
	if err := json.Unmarshal(result, &trial); err != nil {
		return trialResult{}, err
	}
	if failure := string(trial.Value.Err); failure != "" && failure != "null" {
		return trialResult{}, fmt.Errorf("%w with %s; the owner's wallet must also cover the fee and keep its own rent", errWouldFail, failure)
	}
	return trial.Value, nil
}
