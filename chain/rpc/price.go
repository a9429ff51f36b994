package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/gagliardetto/solana-go"
)

const (
	methodFeeEstimate = "getPriorityFeeEstimate"

	mainnetGenesisHash  = "5eykt4UsFv8P8NJdTREpY1vzqKqZKvdpKuc147dw2N9d"
	mainnetMinUnitPrice = 100_000

	// Without an estimator, the price beats this share of recent blocks' lowest accepted prices.
	pricePercentile = 75
	// An endpoint is not asked for an estimate again this long after it failed to give one, or said that it has none.
	estimatorRest, noEstimatorRest = time.Minute, 24 * time.Hour
)

// DefaultMinUnitPrice is the least worth offering on a chain, in micro-lamports a compute unit. A busy mainnet leader
// drops cheap transactions even while blocks' lowest prices are zero. Other chains are not busy.
func DefaultMinUnitPrice(genesisHash string) uint64 {
	if genesisHash == mainnetGenesisHash {
		return mainnetMinUnitPrice
	}
	return 0
}

// GoingPrice estimates the price, in micro-lamports a compute unit, of a transaction with those writable accounts.
// It asks a provider's estimator where there is one, and otherwise goes by [Client.PriorityFees].
func (c *Client) GoingPrice(ctx context.Context, writable []solana.PublicKey) (uint64, error) {
	for _, node := range c.Endpoints() {
		if price, found := node.askEstimator(ctx, writable); found {
			return price, nil
		}
	}
	recent, err := c.PriorityFees(ctx, writable)
	if len(recent) == 0 {
		return 0, err
	}
	slices.Sort(recent)
	return recent[(len(recent)-1)*pricePercentile/100], nil
}

// estimator is what is known of one endpoint's getPriorityFeeEstimate. The first real question finds out.
type estimator struct {
	mu       sync.Mutex
	works    bool
	askAfter time.Time
}

// mayAsk lets one caller at a time try an estimator that is not known to work.
func (e *estimator) mayAsk() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.works {
		return true
	}
	if time.Now().Before(e.askAfter) {
		return false
	}
	e.askAfter = time.Now().Add(estimatorRest)
	return true
}

func (e *estimator) observe(err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case err == nil || errors.Is(err, ErrRateLimited):
		e.works = e.works || err == nil
	case !e.works && (errors.Is(err, ErrUnsupported) || errors.Is(err, ErrRejected) || errors.Is(err, ErrMalformed)):
		e.askAfter = time.Now().Add(noEstimatorRest)
	default:
		e.works, e.askAfter = false, time.Now().Add(estimatorRest)
	}
}

// askEstimator is for a client of one endpoint.
func (c *Client) askEstimator(ctx context.Context, writable []solana.PublicKey) (price uint64, found bool) {
	state := &c.endpoints[0].estimator
	if !state.mayAsk() {
		return 0, false
	}
	params := appendList([]byte(`{"options":{"priorityLevel":"High"},"accountKeys":`), writable[:min(len(writable), maxFeeAddresses)])
	err := c.call(ctx, request{method: methodFeeEstimate, params: append(params, '}'), read: func(result json.RawMessage) *Error {
		var estimate struct {
			Price *float64 `json:"priorityFeeEstimate"`
		}
		if decode(result, &estimate) != nil || estimate.Price == nil || *estimate.Price < 0 {
			// The endpoint may be sound in all else.
			return &Error{Kind: ErrMalformed, Detail: "the result lacks its estimate", local: true}
		}
		price = uint64(math.Ceil(min(*estimate.Price, math.MaxInt64)))
		return nil
	}})
	state.observe(err)
	return price, err == nil
}
