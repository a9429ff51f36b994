package rpc

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gagliardetto/solana-go"
)

const (
	maxStatusesPerCall = 256
	// MaxSignatures is the largest page of Signatures.
	MaxSignatures = 1000
)

// Status is where a transaction stands on chain.
type Status struct {
	Slot uint64 `json:"slot"`
	// Err is the transaction's error, or nil if it succeeded.
	Err json.RawMessage `json:"err"`
	// Commitment is "processed", Confirmed or Finalized.
	Commitment string `json:"confirmationStatus"`
}

// Statuses gives each signature's status, nil where the node knows none, and the lowest slot at which it looked.
func (c *Client) Statuses(ctx context.Context, signatures []solana.Signature, searchHistory bool) ([]*Status, uint64, error) {
	if len(signatures) == 0 {
		return nil, 0, nil
	}
	statuses := make([]*Status, 0, len(signatures))
	lowest := uint64(math.MaxUint64)
	err := inChunks(signatures, maxStatusesPerCall, func(chunk []solana.Signature) error {
		params := fmt.Appendf(appendList(make([]byte, 0, 91*len(chunk)+48), chunk), `,{"searchTransactionHistory":%t}`, searchHistory)
		return c.call(ctx, request{method: methodStatuses, params: params, items: len(chunk), read: func(result json.RawMessage) *Error {
			read, slot, failure := readStatuses(result, len(chunk))
			if failure == nil {
				statuses, lowest = append(statuses, read...), min(lowest, slot)
			}
			return failure
		}})
	})
	if err != nil {
		return nil, 0, err
	}
	return statuses, lowest, nil
}

func readStatuses(result json.RawMessage, asked int) ([]*Status, uint64, *Error) {
	statuses, slot, failure := decodeInContext[[]*Status](result, 0)
	if failure != nil {
		return nil, 0, failure
	}
	if len(statuses) != asked {
		return nil, 0, wrongCount(len(statuses), asked)
	}
	for _, status := range statuses {
		if status == nil {
			continue
		}
		// A missing err must not read as success.
		if len(status.Err) == 0 || !slices.Contains([]string{"processed", Confirmed, Finalized}, status.Commitment) {
			return nil, 0, malformed("a status lacks its error or its commitment")
		}
		status.Err = nilIfNull(status.Err)
	}
	return statuses, slot, nil
}

// Transaction gives a landed transaction in base64 with its metadata. It gives nil, and no error, only when the node
// answers null: the transaction is unknown to it, not visible yet, or pruned.
func (c *Client) Transaction(ctx context.Context, signature solana.Signature) (json.RawMessage, error) {
	var found json.RawMessage
	err := c.call(ctx, c.transactionRequest(signature, &found))
	return found, err
}

func (c *Client) transactionRequest(signature solana.Signature, into *json.RawMessage) request {
	params := c.appendOptions(append(append(append(make([]byte, 0, 192), '"'), signature.String()...), `",`...), 0)
	params = append(params, base64Encoding+`,"maxSupportedTransactionVersion":1}`...)
	return request{method: methodTransaction, params: params, read: func(result json.RawMessage) *Error {
		if isNull(result) {
			return nil
		}
		var landed struct {
			Slot *uint64 `json:"slot"`
		}
		if decode(result, &landed) != nil || landed.Slot == nil {
			return &Error{Kind: ErrMalformed, Detail: "the result is not a transaction", local: true}
		}
		*into = result
		return nil
	}}
}

// Transactions is Transaction for many signatures, in batches. Each has its own result and its own error.
func (c *Client) Transactions(ctx context.Context, signatures []solana.Signature) ([]json.RawMessage, []error) {
	found := make([]json.RawMessage, len(signatures))
	requests := make([]request, len(signatures))
	for i, signature := range signatures {
		requests[i] = c.transactionRequest(signature, &found[i])
	}
	return found, c.callAll(ctx, requests)
}

// SignatureInfo is an entry in an address's history.
type SignatureInfo struct {
	Signature solana.Signature
	Slot      uint64
	// Err is the transaction's error, or nil if it succeeded.
	Err json.RawMessage
	// Memo is the transaction's memos as the node joins them, each after its length: "[5] hello".
	Memo string
	// BlockTime is zero when the node does not know it.
	BlockTime  time.Time
	Commitment string
}

// Signatures gives a page of the transactions that name an address, newest first, older than before and newer than
// until. A zero signature is no bound, and a limit of 0 is MaxSignatures. A bound that the node does not know gives
// ErrUnknownCursor or, from older nodes, an empty page.
func (c *Client) Signatures(ctx context.Context, address solana.PublicKey, before, until solana.Signature, limit int) ([]SignatureInfo, error) {
	if limit <= 0 || limit > MaxSignatures {
		limit = MaxSignatures
	}
	params := fmt.Appendf(c.appendOptions(fmt.Appendf(nil, `"%s",`, address), 0), `,"limit":%d`, limit)
	if !before.IsZero() {
		params = fmt.Appendf(params, `,"before":"%s"`, before)
	}
	if !until.IsZero() {
		params = fmt.Appendf(params, `,"until":"%s"`, until)
	}
	var page []SignatureInfo
	err := c.call(ctx, request{method: methodSignatures, params: append(params, '}'), read: func(result json.RawMessage) (failure *Error) {
		page, failure = readSignatures(result)
		return failure
	}})
	return page, err
}

func readSignatures(result json.RawMessage) ([]SignatureInfo, *Error) {
	var entries []struct {
		Signature  string          `json:"signature"`
		Slot       uint64          `json:"slot"`
		Err        json.RawMessage `json:"err"`
		Memo       string          `json:"memo"`
		BlockTime  *int64          `json:"blockTime"`
		Commitment string          `json:"confirmationStatus"`
	}
	if failure := decode(result, &entries); failure != nil {
		return nil, failure
	}
	page := make([]SignatureInfo, len(entries))
	for i, entry := range entries {
		signature, err := solana.SignatureFromBase58(entry.Signature)
		if err != nil {
			return nil, malformed("an entry lacks its signature")
		}
		page[i] = SignatureInfo{Signature: signature, Slot: entry.Slot, Err: nilIfNull(entry.Err), Memo: entry.Memo, Commitment: entry.Commitment}
		if entry.BlockTime != nil {
			page[i].BlockTime = time.Unix(*entry.BlockTime, 0).UTC()
		}
	}
	return page, nil
}
