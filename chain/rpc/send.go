package rpc

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"

	"paddock/internal/base/priority"
)

func appendTransaction(tx []byte, room int) []byte {
	params := append(make([]byte, 0, base64.StdEncoding.EncodedLen(len(tx))+room), '"')
	return append(base64.StdEncoding.AppendEncode(params, tx), `",`...)
}

// Send hands a signed transaction to a node, with no preflight and no retries by the node. Success does not mean that
// it will land, and an error does not mean that it cannot. One that is already processed is a success.
func (c *Client) Send(ctx context.Context, tx []byte) error { return c.send(ctx, tx, 0) }

// Resend is Send for a transaction that has not landed yet. It starts at any endpoint, since one may accept
// transactions and drop them.
func (c *Client) Resend(ctx context.Context, tx []byte) error {
	return c.send(priority.WithOwner(ctx, resender), tx, rand.IntN(len(c.endpoints)))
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
