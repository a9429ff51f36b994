package build

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/onchain"
)

// hookExecute starts the data of a call to a transfer hook, and the list of the accounts that the call takes.
var hookExecute = []byte{0x69, 0x25, 0x65, 0xc5, 0x4b, 0xfb, 0x66, 0x1a}

var errHookList = errors.New("the mint's transfer hook lists an account that cannot be worked out")

// hookCall is a call to a transfer hook. Each of its accounts may follow from its data and the accounts before.
type hookCall struct {
	*plan
	data     []byte
	accounts []solana.PublicKey
	// unmade is how the destination's data will start, if it has yet to be created.
	unmade []byte
}

// addHookAccounts appends to a transferChecked what the mint's transfer hook needs, if it has one.
// None of them signs, and the transfer's own accounts gain no right.
func (p *plan) addHookAccounts(transfer *solana.GenericInstruction, mint *onchain.Account, holder solana.PublicKey, amount uint64) error {
	var program solana.PublicKey
	onchain.EachExtension(mint.Data, func(kind uint16, value []byte) {
		if kind == extensionTransferHook && len(value) == 2*solana.PublicKeyLength {
			program = solana.PublicKey(value[solana.PublicKeyLength:])
		}
	})
	if program.IsZero() {
		return nil
	}
	listAddress, _ := p.Derive(program, []byte("extra-account-metas"), mint.Address[:]) // These seeds are valid.
	list, err := p.Account(listAddress)
	if err != nil {
		return err
	}
	own := transfer.AccountValues.GetKeys()
	c := hookCall{
		plan: p, data: binary.LittleEndian.AppendUint64(slices.Clone(hookExecute), amount),
		accounts: append(slices.Clone(own), listAddress), unmade: slices.Concat(mint.Address[:], holder[:]),
	}
	const writableAt = 34
	for _, entry := range hookEntries(list) {
		address, err := c.address(program, entry[0], entry[1:33])
		if errors.Is(err, errHookList) {
			return Invalid("The token cannot be sent: %v.", err).WithHint("Ask the token's issuer how it is transferred.")
		} else if err != nil {
			return err
		}
		c.accounts = append(c.accounts, address)
		transfer.AccountValues.Append(solana.NewAccountMeta(address, entry[writableAt] != 0 && !own.Contains(address), false))
	}
	transfer.AccountValues = append(transfer.AccountValues, solana.Meta(program), solana.Meta(listAddress))
	return nil
}

// hookEntries splits the list for hookExecute, among any others that the account holds.
func hookEntries(list *onchain.Account) (entries [][]byte) {
	const header, countSize, entrySize = 12, 4, 35
	if list == nil {
		return nil
	}
	for rest := list.Data; len(rest) >= header+countSize; {
		end := min(header+int(binary.LittleEndian.Uint32(rest[len(hookExecute):])), len(rest))
		if bytes.HasPrefix(rest, hookExecute) {
			count := min(int(binary.LittleEndian.Uint32(rest[header:])), MaxMessageKeys)
			for at := header + countSize; len(entries) < count && at+entrySize <= end; at += entrySize {
				entries = append(entries, rest[at:at+entrySize])
			}
			break
		}
		rest = rest[end:]
	}
	return entries
}

func (c *hookCall) address(program solana.PublicKey, kind byte, config []byte) (solana.PublicKey, error) {
	const fixed, derived, stored, derivedElsewhere = 0, 1, 2, 128
	switch {
	case kind == fixed:
		return solana.PublicKey(config), nil
	case kind == stored && config[0] == 2:
		key, err := c.accountData(config[1], config[2], solana.PublicKeyLength)
		if err != nil {
			return solana.PublicKey{}, err
		}
		return solana.PublicKey(key), nil
	case kind >= derivedElsewhere && int(kind-derivedElsewhere) < len(c.accounts):
		program = c.accounts[kind-derivedElsewhere]
	case kind != derived:
		return solana.PublicKey{}, errHookList
	}
	var seeds [][]byte
	for len(config) > 0 && config[0] != 0 {
		seed, size, err := c.seed(config)
		if err != nil {
			return solana.PublicKey{}, err
		}
		seeds, config = append(seeds, seed), config[size:]
	}
	address, err := c.Derive(program, seeds...)
	if err != nil {
		return address, errHookList
	}
	return address, nil
}

// seed reads the first seed that config describes, and says how much of config that took.
func (c *hookCall) seed(config []byte) (seed []byte, size int, err error) {
	const literal, fromData, fromAddress, fromAccount = 1, 2, 3, 4
	switch kind := config[0]; {
	case kind == literal && len(config) >= 2:
		seed, err = cut(config, 2, config[1])
		return seed, 2 + len(seed), err
	case kind == fromData && len(config) >= 3:
		seed, err = cut(c.data, config[1], config[2])
		return seed, 3, err
	case kind == fromAddress && len(config) >= 2 && int(config[1]) < len(c.accounts):
		return c.accounts[config[1]].Bytes(), 2, nil
	case kind == fromAccount && len(config) >= 4:
		seed, err = c.accountData(config[1], config[2], config[3])
		return seed, 4, err
	}
	return nil, 0, errHookList
}

func (c *hookCall) accountData(position, start, length byte) ([]byte, error) {
	const destination = 2
	if int(position) >= len(c.accounts) {
		return nil, errHookList
	}
	account, err := c.Account(c.accounts[position])
	switch {
	case err != nil:
		return nil, err
	case account != nil && len(account.Data) > 0:
		return cut(account.Data, start, length)
	case position == destination:
		return cut(c.unmade, start, length)
	}
	return nil, errHookList
}

func cut(data []byte, start, length byte) ([]byte, error) {
	if end := int(start) + int(length); end <= len(data) {
		return data[start:end], nil
	}
	return nil, errHookList
}
