package rpc

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"
)

// Simulate runs a transaction, which need not be signed, and gives the node's {context, value} with inner
// instructions and the state that the accounts are left in. The node puts in a blockhash of its own, so one that has
// not seen the transaction's yet still answers. A transaction that fails is a result, not an error. An
// answer that lacks something the guard reads is given only if no endpoint has a whole one.
func (c *Client) Simulate(ctx context.Context, tx []byte, accounts []solana.PublicKey, minSlot uint64) (json.RawMessage, error) {
	params := c.appendOptions(appendTransaction(tx, 256+47*len(accounts)), minSlot)
	params = append(params, base64Encoding+`,"sigVerify":false,"replaceRecentBlockhash":true,"innerInstructions":true,"accounts":{"addresses":`...)
	params = append(appendList(params, accounts), base64Encoding+"}}"...)
	var simulation json.RawMessage
	err := c.call(ctx, request{method: methodSimulate, params: params, read: func(result json.RawMessage) *Error {
		fields, _, failure := decodeInContext[simulationFields](result, minSlot)
		if failure != nil {
			return failure
		}
		simulation = result
		return fields.check()
	}})
	if simulation != nil {
		return simulation, nil
	}
	return nil, err
}

// presence says whether an object has a member, without keeping its value.
type presence uint8

const (
	null presence = iota + 1 // Zero is absent.
	given
)

func (p *presence) UnmarshalJSON(value []byte) error {
	if *p = given; isNull(value) {
		*p = null
	}
	return nil
}

// simulationFields is what the guard reads of a simulation.
type simulationFields struct {
	Err               presence `json:"err"`
	Accounts          presence `json:"accounts"`
	Fee               presence `json:"fee"`
	PreBalances       presence `json:"preBalances"`
	PostBalances      presence `json:"postBalances"`
	PreTokenBalances  presence `json:"preTokenBalances"`
	PostTokenBalances presence `json:"postTokenBalances"`
	InnerInstructions presence `json:"innerInstructions"`
}

// check allows null where a transaction may have none, and everywhere if it failed.
func (f simulationFields) check() *Error {
	valued := given
	if f.Err == given {
		valued = null
	}
	var missing []string
	for _, field := range [...]struct {
		name       string
		has, needs presence
	}{
		{"err", f.Err, null}, {"accounts", f.Accounts, valued}, {"fee", f.Fee, valued},
		{"preBalances", f.PreBalances, valued}, {"postBalances", f.PostBalances, valued},
		{"preTokenBalances", f.PreTokenBalances, null}, {"postTokenBalances", f.PostTokenBalances, null},
		{"innerInstructions", f.InnerInstructions, null},
	} {
		if field.has < field.needs {
			missing = append(missing, field.name)
		}
	}
	if missing == nil {
		return nil
	}
	return &Error{Kind: ErrUnsupported, Detail: "its simulations lack " + strings.Join(missing, ", "), local: true}
}

// CheckSimulation simulates an unsigned transfer of nothing, and gives ErrUnsupported if the answer lacks what the
// guard needs. The payer is the current leader, who is sure to have funds; where the node names none, the transfer
// fails and only the presence of the fields is checked.
func (c *Client) CheckSimulation(ctx context.Context) error {
	payer := c.slotLeader(ctx)
	result, err := c.Simulate(ctx, emptyTransfer(payer), []solana.PublicKey{payer}, 0)
	if err != nil {
		return err
	}
	fields, _, _ := decodeInContext[simulationFields](result, 0)
	if failure := fields.check(); failure != nil {
		failure.Method, failure.Endpoint = methodSimulate, c.endpoints[0].index
		return failure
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
