package localnet

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/gagliardetto/solana-go"
	"golang.org/x/time/rate"

	"paddock/internal/dev/localnet/internal/wire"
)

const tipAccountsPerRelay = 8

// RelayRules is what a relay wants of those who send to it. With the zero value it is a send-only endpoint.
type RelayRules struct {
	// Name decides the tip accounts, so that a chain which is started again has the same.
	Name             string
	LeastTip         uint64
	NeedsPriorityFee bool
	// PerSecond is the rate past which it answers 429, with one request's slack for jitter. Zero is no limit.
	PerSecond float64
}

// Relay is an endpoint that takes nothing but sendTransaction, and gets what it accepts past any congestion.
type Relay struct {
	*Endpoint
	TipAccounts []solana.PublicKey
	refused     atomic.Int64
}

// Refused counts the requests that broke the relay's rules.
func (r *Relay) Refused() int { return int(r.refused.Load()) }

// NewRelay adds a relay on a free loopback port, and opens its tip accounts. It stops with the chain.
func (c *Chain) NewRelay(rules RelayRules) (*Relay, error) {
	endpoint, err := c.NewEndpoint()
	if err != nil {
		return nil, err
	}
	r, unopened := &Relay{Endpoint: endpoint}, map[solana.PublicKey]*Account{}
	for i := range tipAccountsPerRelay {
		account := solana.PublicKey(sha256.Sum256(fmt.Appendf(nil, "tip account %d of %s", i, rules.Name)))
		if r.TipAccounts = append(r.TipAccounts, account); c.Account(account) == nil {
			unopened[account] = &Account{Lamports: c.Rent(0)}
		}
	}
	turns := rate.NewLimiter(rate.Limit(rules.PerSecond), 2)
	endpoint.Before("", func(call *Call) (refusal *Reply) {
		switch tx := call.transaction(); {
		case call.Method != "sendTransaction":
			refusal = Error(codeNoMethod, "Method not found")
		case rules.PerSecond > 0 && !turns.Allow():
			refusal = RateLimited(BodyJSONRPC, 0)
		case tx == nil || r.tipIn(tx) < rules.LeastTip:
			refusal = Error(codeInvalidParams, fmt.Sprintf("the transaction must tip at least %d lamports", rules.LeastTip))
		case rules.NeedsPriorityFee && bidOf(tx).priorityFee == 0:
			refusal = Error(codeInvalidParams, "the transaction must have a priority fee")
		default:
			return nil
		}
		r.refused.Add(1)
		return refusal
	})
	return r, c.SetAccounts(unopened)
}

// tipIn adds up the top-level transfers to the relay's accounts. One named through a lookup table does not count.
func (r *Relay) tipIn(tx *wire.Transaction) (lamports uint64) {
	const transfer, transferSize = 2, 12
	for _, in := range tx.Instructions {
		if tx.Keys[in.Program] == solana.SystemProgramID && len(in.Data) == transferSize && binary.LittleEndian.Uint32(in.Data) == transfer &&
			len(in.Accounts) >= 2 && int(in.Accounts[1]) < tx.StaticKeys && slices.Contains(r.TipAccounts, tx.Keys[in.Accounts[1]]) {
			lamports += binary.LittleEndian.Uint64(in.Data[4:])
		}
	}
	return lamports
}
