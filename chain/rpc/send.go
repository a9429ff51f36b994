package rpc

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"

	"github.com/gagliardetto/solana-go"
)

func appendTransaction(tx []byte, room int) []byte {
	params := append(make([]byte, 0, base64.StdEncoding.EncodedLen(len(tx))+room), '"')
	return append(base64.StdEncoding.AppendEncode(params, tx), `",`...)
}

// Simulate runs a transaction, which need not be signed, and gives the node's {context, value} with inner
// instructions and the state that the accounts are left in. The node puts in a blockhash of its own, so one that has
// not seen the transaction's yet still answers. A transaction that fails is a result, not an error.
func (c *Client) Simulate(ctx context.Context, tx []byte, accounts []solana.PublicKey, minSlot uint64) (json.RawMessage, error) {
	params := c.appendOptions(appendTransaction(tx, 256+47*len(accounts)), minSlot)
	params = append(params, base64Encoding+`,"sigVerify":false,"replaceRecentBlockhash":true,"innerInstructions":true,"accounts":{"addresses":`...)
	params = append(appendList(params, accounts), base64Encoding+"}}"...)
	var simulation json.RawMessage
	err := c.call(ctx, request{method: methodSimulate, params: params, read: func(result json.RawMessage) *Error {
		_, _, failure := decodeInContext[struct{}](result, minSlot)
		if failure == nil {
			simulation = result
		}
		return failure
	}})
	return simulation, err
}

// Send hands a signed transaction to a node, with no preflight and no retries by the node. Success does not mean that
// it will land, and an error does not mean that it cannot. One that is already processed is a success.
func (c *Client) Send(ctx context.Context, tx []byte) error { return c.send(ctx, tx, 0) }

// Resend is Send for a transaction that has not landed yet. It starts at any endpoint, since one may accept
// transactions and drop them.
func (c *Client) Resend(ctx context.Context, tx []byte) error {
	return c.send(ctx, tx, rand.IntN(len(c.endpoints)))
}

func (c *Client) send(ctx context.Context, tx []byte, first int) error {
	params := append(appendTransaction(tx, 80), `{"skipPreflight":true,"maxRetries":0`+base64Encoding+"}"...)
	err := c.call(ctx, request{method: methodSend, params: params, first: first, read: func(result json.RawMessage) *Error {
		return decode(result, new(string))
	}})
	if failure, ok := errors.AsType[*Error](err); ok && alreadyProcessed(failure.Detail) {
		return nil
	}
	return err
}

func alreadyProcessed(message string) bool {
	message = strings.ToLower(strings.ReplaceAll(message, " ", ""))
	return strings.Contains(message, "alreadybeenprocessed") || strings.Contains(message, "alreadyprocessed")
}
