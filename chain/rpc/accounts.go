package rpc

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
)

const (
	maxAccountsPerCall = 100
	base64Encoding     = `,"encoding":"base64"`
)

type wireAccount struct {
	Lamports   *uint64  `json:"lamports"`
	Owner      string   `json:"owner"`
	Data       []string `json:"data"`
	Executable bool     `json:"executable"`
}

func (w *wireAccount) account(address solana.PublicKey) (*chain.Account, *Error) {
	owner, err := solana.PublicKeyFromBase58(w.Owner)
	if err != nil || w.Lamports == nil || len(w.Data) != 2 || w.Data[1] != "base64" {
		return nil, malformed("an account lacks its owner, its lamports or its data")
	}
	data, err := base64.StdEncoding.DecodeString(w.Data[0])
	if err != nil {
		return nil, malformed("an account's data is not base64")
	}
	return &chain.Account{Address: address, Lamports: *w.Lamports, Owner: owner, Data: data, Executable: w.Executable}, nil
}

// Accounts gives each address's state, nil where there is none, as of a slot no older than minSlot. More than 100
// addresses, or than the provider allows, take several calls, and the slot is then the lowest of theirs.
func (c *Client) Accounts(ctx context.Context, minSlot uint64, addresses ...solana.PublicKey) ([]*chain.Account, uint64, error) {
	if len(addresses) == 0 {
		return nil, minSlot, nil
	}
	accounts := make([]*chain.Account, 0, len(addresses))
	lowest := uint64(math.MaxUint64)
	err := inChunks(addresses, maxAccountsPerCall, func(chunk []solana.PublicKey) error {
		params := c.appendOptions(append(appendList(make([]byte, 0, 47*len(chunk)+96), chunk), ','), minSlot)
		return c.call(ctx, request{method: methodAccounts, params: append(params, base64Encoding+"}"...), items: len(chunk), read: func(result json.RawMessage) *Error {
			read, slot, failure := readAccounts(result, minSlot, chunk)
			if failure == nil {
				accounts, lowest = append(accounts, read...), min(lowest, slot)
			}
			return failure
		}})
	})
	if err != nil {
		return nil, 0, err
	}
	return accounts, lowest, nil
}

func readAccounts(result json.RawMessage, minSlot uint64, addresses []solana.PublicKey) ([]*chain.Account, uint64, *Error) {
	entries, slot, failure := decodeInContext[[]*wireAccount](result, minSlot)
	if failure != nil {
		return nil, 0, failure
	}
	if len(entries) != len(addresses) {
		return nil, 0, wrongCount(len(entries), len(addresses))
	}
	accounts := make([]*chain.Account, len(entries))
	for i, entry := range entries {
		if entry == nil {
			continue
		}
		if accounts[i], failure = entry.account(addresses[i]); failure != nil {
			return nil, 0, failure
		}
	}
	return accounts, slot, nil
}

// ProgramAccounts gives the accounts of a program that pass every filter.
func (c *Client) ProgramAccounts(ctx context.Context, minSlot uint64, program solana.PublicKey, filters ...chain.Filter) ([]*chain.Account, uint64, error) {
	params := c.appendOptions(fmt.Appendf(nil, `"%s",`, program), minSlot)
	params = append(params, base64Encoding+`,"withContext":true,"filters":[`...)
	for i, filter := range filters {
		if i > 0 {
			params = append(params, ',')
		}
		if filter.Bytes == nil {
			params = fmt.Appendf(params, `{"dataSize":%d}`, filter.Size)
		} else {
			params = fmt.Appendf(params, `{"memcmp":{"offset":%d,"bytes":"%s"}}`, filter.Offset, solana.Base58(filter.Bytes))
		}
	}
	accounts, slot, err := c.keyedAccounts(ctx, methodProgramAccounts, append(params, "]}"...), minSlot)
	// A provider's index can go on listing an account that has been closed.
	return slices.DeleteFunc(accounts, func(a *chain.Account) bool { return a.Lamports == 0 || a.Owner != program }), slot, err
}

// TokenAccounts gives an owner's accounts under one token program.
func (c *Client) TokenAccounts(ctx context.Context, minSlot uint64, owner, tokenProgram solana.PublicKey) ([]*chain.Account, uint64, error) {
	params := c.appendOptions(fmt.Appendf(nil, `"%s",{"programId":"%s"},`, owner, tokenProgram), minSlot)
	return c.keyedAccounts(ctx, methodTokenAccounts, append(params, base64Encoding+"}"...), minSlot)
}

func (c *Client) keyedAccounts(ctx context.Context, method string, params []byte, minSlot uint64) (accounts []*chain.Account, slot uint64, err error) {
	err = c.call(ctx, request{method: method, params: params, read: func(result json.RawMessage) (failure *Error) {
		accounts, slot, failure = readKeyedAccounts(result, minSlot)
		return failure
	}})
	return accounts, slot, err
}

func readKeyedAccounts(result json.RawMessage, minSlot uint64) ([]*chain.Account, uint64, *Error) {
	entries, slot, failure := decodeInContext[[]struct {
		Address string      `json:"pubkey"`
		Account wireAccount `json:"account"`
	}](result, minSlot)
	if failure != nil {
		return nil, 0, failure
	}
	accounts := make([]*chain.Account, len(entries))
	for i, entry := range entries {
		address, err := solana.PublicKeyFromBase58(entry.Address)
		if err != nil {
			return nil, 0, malformed("an account lacks its address")
		}
		if accounts[i], failure = entry.Account.account(address); failure != nil {
			return nil, 0, failure
		}
	}
	return accounts, slot, nil
}
