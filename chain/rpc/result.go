package rpc

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/fastjson"
)

const (
	methodAccounts        = "getMultipleAccounts"
	methodBlockhash       = "getLatestBlockhash"
	methodEpoch           = "getEpochInfo"
	methodFirstBlock      = "getFirstAvailableBlock"
	methodGenesisHash     = "getGenesisHash"
	methodPriorityFees    = "getRecentPrioritizationFees"
	methodProgramAccounts = "getProgramAccounts"
	methodRent            = "getMinimumBalanceForRentExemption"
	methodSend            = "sendTransaction"
	methodSignatures      = "getSignaturesForAddress"
	methodSimulate        = "simulateTransaction"
	methodSlot            = "getSlot"
	methodSlotLeader      = "getSlotLeader"
	methodStatuses        = "getSignatureStatuses"
	methodTokenAccounts   = "getTokenAccountsByOwner"
	methodTransaction     = "getTransaction"
)

var methods = []string{
	methodAccounts, methodBlockhash, methodEpoch, methodFirstBlock, methodGenesisHash, methodPriorityFees, methodFeeEstimate,
	methodProgramAccounts, methodRent, methodSend, methodSignatures, methodSimulate, methodSlot, methodSlotLeader,
	methodStatuses, methodTokenAccounts, methodTransaction,
}

// Parameters are written by hand: they are numbers, base58 and base64, none of which needs escaping.

func appendList[T fmt.Stringer](params []byte, items []T) []byte {
	params = append(params, '[')
	for i, item := range items {
		if i > 0 {
			params = append(params, ',')
		}
		params = append(append(append(params, '"'), item.String()...), '"')
	}
	return append(params, ']')
}

// appendOptions opens the object of options; the caller adds its own and closes it.
func (c *Client) appendOptions(params []byte, minSlot uint64) []byte {
	params = append(append(append(params, `{"commitment":"`...), c.Commitment()...), '"')
	if minSlot > 0 {
		params = strconv.AppendUint(append(params, `,"minContextSlot":`...), minSlot, 10)
	}
	return params
}

func isNull(value json.RawMessage) bool { return len(value) == 0 || string(value) == "null" }

func nilIfNull(value json.RawMessage) json.RawMessage {
	if isNull(value) {
		return nil
	}
	return value
}

// decode reads a result that cannot be null. A decoder's error quotes its input, so it is dropped.
func decode(result json.RawMessage, into any) *Error {
	if isNull(result) || fastjson.Unmarshal(result, into) != nil {
		return malformed("the result does not have the method's shape")
	}
	return nil
}

// inContext is a result with the slot at which it was read.
type inContext[T any] struct {
	Context struct {
		Slot *uint64 `json:"slot"`
	} `json:"context"`
	Value *T `json:"value"`
}

// decodeInContext also checks the slot, since some proxies and caches ignore minContextSlot.
func decodeInContext[T any](result json.RawMessage, minSlot uint64) (value T, slot uint64, failure *Error) {
	var wrapped inContext[T]
	if failure := decode(result, &wrapped); failure != nil {
		return value, 0, failure
	}
	if wrapped.Context.Slot == nil || wrapped.Value == nil {
		return value, 0, malformed("the result lacks its slot or its value")
	}
	if slot = *wrapped.Context.Slot; slot < minSlot {
		return value, 0, &Error{Kind: ErrBehind, Detail: fmt.Sprintf("it answered at slot %d, before %d", slot, minSlot), local: true}
	}
	return *wrapped.Value, slot, nil
}

func readHash(result json.RawMessage) (string, *Error) {
	var text string
	if failure := decode(result, &text); failure != nil {
		return "", failure
	}
	if _, err := solana.HashFromBase58(text); err != nil {
		return "", malformed("the result is not 32 bytes of base58")
	}
	return text, nil
}

func wrongCount(got, want int) *Error {
	return malformed(fmt.Sprintf("it has %d entries for %d asked", got, want))
}
