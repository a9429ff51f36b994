package rpc

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/gagliardetto/solana-go"
)

const maxFeeAddresses = 128

// Blockhash is a recent blockhash, and the slot at which it was read.
type Blockhash struct {
	Hash                 solana.Hash
	LastValidBlockHeight uint64
	Slot                 uint64
}

// LatestBlockhash gives the newest blockhash at the client's commitment.
func (c *Client) LatestBlockhash(ctx context.Context) (Blockhash, error) {
	var latest Blockhash
	err := c.call(ctx, request{method: methodBlockhash, params: append(c.appendOptions(nil, 0), '}'), read: func(result json.RawMessage) *Error {
		value, slot, failure := decodeInContext[struct {
			Blockhash            string `json:"blockhash"`
			LastValidBlockHeight uint64 `json:"lastValidBlockHeight"`
		}](result, 0)
		if failure != nil {
			return failure
		}
		hash, err := solana.HashFromBase58(value.Blockhash)
		if err != nil || value.LastValidBlockHeight == 0 {
			return malformed("the result lacks its blockhash or its last valid height")
		}
		latest = Blockhash{Hash: hash, LastValidBlockHeight: value.LastValidBlockHeight, Slot: slot}
		return nil
	}})
	return latest, err
}

// Epoch is a slot and the block height at it.
type Epoch struct {
	Slot        uint64
	BlockHeight uint64
}

// Epoch gives the newest slot and block height at a commitment, or at the client's own if that is empty.
func (c *Client) Epoch(ctx context.Context, commitment string) (Epoch, error) {
	if commitment == "" {
		commitment = c.Commitment()
	}
	var epoch Epoch
	err := c.call(ctx, request{method: methodEpoch, params: fmt.Appendf(nil, `{"commitment":%q}`, commitment), read: func(result json.RawMessage) *Error {
		var info struct {
			Slot        *uint64 `json:"absoluteSlot"`
			BlockHeight *uint64 `json:"blockHeight"`
		}
		if decode(result, &info) != nil || info.Slot == nil || info.BlockHeight == nil {
			return malformed("the result lacks its slot or its block height")
		}
		epoch = Epoch{Slot: *info.Slot, BlockHeight: *info.BlockHeight}
		return nil
	}})
	return epoch, err
}

// Slot gives the newest slot at the client's commitment.
func (c *Client) Slot(ctx context.Context) (uint64, error) {
	return c.number(ctx, request{method: methodSlot, params: append(c.appendOptions(nil, 0), '}'), probe: true})
}

// FirstAvailableBlock gives the slot of the oldest block that the node still has.
func (c *Client) FirstAvailableBlock(ctx context.Context) (uint64, error) {
	return c.number(ctx, request{method: methodFirstBlock})
}

// RentMinimum gives the lamports that keep an account with that much data exempt from rent.
func (c *Client) RentMinimum(ctx context.Context, dataSize uint64) (uint64, error) {
	params := c.appendOptions(append(strconv.AppendUint(nil, dataSize, 10), ','), 0)
	return c.number(ctx, request{method: methodRent, params: append(params, '}')})
}

func (c *Client) number(ctx context.Context, r request) (uint64, error) {
	var number uint64
	r.read = func(result json.RawMessage) *Error { return decode(result, &number) }
	if err := c.call(ctx, r); err != nil {
		return 0, err
	}
	return number, nil
}

// GenesisHash names the chain, once an endpoint has shown that it is on it.
func (c *Client) GenesisHash(ctx context.Context) (string, error) {
	if err := c.withFailover(ctx, request{method: methodGenesisHash}, func(*endpoint, request) *Error { return nil }); err != nil {
		return "", err
	}
	return *c.genesis.Load(), nil
}

// PriorityFees gives, for each recent block, the lowest price in micro-lamports a compute unit that got a transaction
// with those writable accounts into it.
func (c *Client) PriorityFees(ctx context.Context, writable []solana.PublicKey) ([]uint64, error) {
	var fees []uint64
	params := appendList(nil, writable[:min(len(writable), maxFeeAddresses)])
	err := c.call(ctx, request{method: methodPriorityFees, params: params, read: func(result json.RawMessage) *Error {
		var blocks []struct {
			Fee uint64 `json:"prioritizationFee"`
		}
		if failure := decode(result, &blocks); failure != nil {
			return failure
		}
		for _, block := range blocks {
			fees = append(fees, block.Fee)
		}
		return nil
	}})
	return fees, err
}
