package chain

import (
	"bytes"
	"encoding/json"
	"iter"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/idl"
)

// maxStackHeight is well above the runtime's limit, which is due to rise from 5 to 9.
const maxStackHeight = 32

// readErr sets Err. A reply that does not say whether the transaction failed is not a success.
func (t *Trace) readErr(outcome *outcomeJSON) error {
	if outcome.Err == nil {
		return incomplete("it has no err")
	}
	if string(outcome.Err) == "null" {
		return nil
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, outcome.Err); err != nil {
		return incomplete("err: %w", err)
	}
	t.Err = json.RawMessage(strings.ReplaceAll(idl.Storable(compact.String()), `\u0000`, `\ufffd`))
	return nil
}

func (t *Trace) readLogs(logs []string) {
	for i, line := range logs {
		logs[i] = idl.Storable(line)
	}
	t.Logs = logs
}

func (t *Trace) readBalances(outcome *outcomeJSON) error {
	if outcome.Fee == nil {
		return incomplete("it has no fee")
	}
	t.Fee = *outcome.Fee
	t.PriorityFee = min(t.PriorityFee, t.Fee)
	if len(outcome.PreBalances) != len(t.Keys) || len(outcome.PostBalances) != len(t.Keys) {
		return incomplete("it has %d preBalances and %d postBalances for %d accounts",
			len(outcome.PreBalances), len(outcome.PostBalances), len(t.Keys))
	}
	for i := range t.Keys {
		t.Keys[i].Before, t.Keys[i].After = uint64(outcome.PreBalances[i]), uint64(outcome.PostBalances[i])
	}
	var err error
	if t.TokensBefore, err = t.tokenBalances("preTokenBalances", outcome.PreTokenBalances); err != nil {
		return err
	}
	t.TokensAfter, err = t.tokenBalances("postTokenBalances", outcome.PostTokenBalances)
	return err
}

func (t *Trace) tokenBalances(field string, entries []tokenBalanceJSON) ([]TokenBalance, error) {
	if entries == nil && t.Err == nil {
		return nil, incomplete("it has no %s", field)
	}
	var balances []TokenBalance
	var listed [256]bool
	for i, entry := range entries {
		amount := entry.UITokenAmount
		// Landings from before 2023 name no token program.
		if entry.AccountIndex == nil || entry.Mint == nil || entry.Owner == nil || amount.Amount == nil ||
			amount.Decimals == nil || (entry.ProgramID == nil && t.Simulated) {
			return nil, incomplete("%s[%d] lacks a field", field, i)
		}
		if int(*entry.AccountIndex) >= len(t.Keys) || listed[*entry.AccountIndex] {
			return nil, incomplete("%s[%d] is for an account that is unknown or listed twice", field, i)
		}
		listed[*entry.AccountIndex] = true
		balance := TokenBalance{
			Account: t.Keys[*entry.AccountIndex].Address, Mint: solana.PublicKey(*entry.Mint),
			Owner: solana.PublicKey(*entry.Owner), Amount: uint64(*amount.Amount), Decimals: *amount.Decimals,
		}
		if entry.ProgramID != nil {
			balance.Program = solana.PublicKey(*entry.ProgramID)
		}
		balances = append(balances, balance)
	}
	return balances, nil
}

// readInner hangs the flat lists of inner instructions on the top-level calls.
func (t *Trace) readInner(groups []innerJSON) error {
	if groups == nil && t.Err == nil {
		return incomplete("it has no innerInstructions")
	}
	for _, group := range groups {
		if group.Index == nil || int(*group.Index) >= len(t.Calls) || t.Calls[*group.Index].Inner != nil || group.Instructions == nil {
			return incomplete("a list of inner instructions is absent, repeated or for no instruction")
		}
		stack := []*Call{t.Calls[*group.Index]}
		for i := range group.Instructions {
			height := int(group.Instructions[i].StackHeight)
			if height < 2 || height > min(len(stack)+1, maxStackHeight) {
				return incomplete("inner instruction %d of instruction %d has no stackHeight that fits", i, *group.Index)
			}
			call, err := t.call(&group.Instructions[i])
			if err != nil {
				return incomplete("inner instruction %d of instruction %d: %w", i, *group.Index, err)
			}
			parent := stack[height-2]
			parent.Inner = append(parent.Inner, call)
			stack = append(stack[:height-1], call)
		}
	}
	return nil
}

// placedCall is a call and where it stands in the tree. A top-level call has height 1 and no parent.
type placedCall struct {
	*Call
	parent *Call
	height int
}

// callsInOrder yields every call in the order in which they started.
func (t *Trace) callsInOrder() iter.Seq[placedCall] {
	return func(yield func(placedCall) bool) { walkCalls(t.Calls, nil, 1, yield) }
}

func walkCalls(calls []*Call, parent *Call, height int, yield func(placedCall) bool) bool {
	for _, call := range calls {
		if !yield(placedCall{call, parent, height}) || !walkCalls(call.Inner, call, height+1, yield) {
			return false
		}
	}
	return true
}
