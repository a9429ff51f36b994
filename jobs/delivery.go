package jobs

import (
	"github.com/gagliardetto/solana-go"

	"paddock/chain/rpc"
	"paddock/sandbox"
)

// Delivery is how the operator wants transactions to reach a block. Give workers and APIs the same, so that a preview
// costs what the action will.
type Delivery struct {
	// MinUnitPrice is the least that an action which names no price offers, in micro-lamports a compute unit.
	// Nil stands for [rpc.DefaultMinUnitPrice].
	MinUnitPrice *uint64
	// SendURLs are endpoints that are asked for nothing but sendTransaction, the preferred one first.
	SendURLs []string
	// SendsPerSecond is what one worker may send to each of SendURLs. Zero is no limit.
	SendsPerSecond float64
	// Relays are listed with the preferred one first. No two may share a tip account.
	Relays []Relay
}

// Relay is an endpoint that carries transactions which tip it.
type Relay struct {
	// Name stands for the relay in logs, since its URL can hold a key.
	Name, URL   string
	TipLamports sandbox.Amount
	TipAccounts []solana.PublicKey
	// SendsPerSecond is what one worker may send to it. Zero is no limit.
	SendsPerSecond float64
	// NeedsPriorityFee is set for a relay that refuses a transaction with no price.
	NeedsPriorityFee bool
}

func (d Deps) delivery() Delivery {
	if d.Delivery == nil {
		return Delivery{}
	}
	return *d.Delivery
}

func (d Deps) minUnitPrice() uint64 {
	if price := d.delivery().MinUnitPrice; price != nil {
		return *price
	}
	return rpc.DefaultMinUnitPrice(d.Cluster)
}

func (d Deps) tipAccounts() (accounts []solana.PublicKey) {
	for _, relay := range d.delivery().Relays {
		accounts = append(accounts, relay.TipAccounts...)
	}
	return accounts
}
