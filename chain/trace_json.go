package chain

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/parsed"
)

// ErrIncomplete marks a node's reply that lacks a field or contradicts itself. Nothing may be concluded from it.
var ErrIncomplete = errors.New("the node's reply is incomplete")

func incomplete(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrIncomplete, fmt.Errorf(format, args...))
}

// outcomeJSON holds the fields that a simulation and a landing's meta share. One that is absent or null stays nil.
type outcomeJSON struct {
	Err               json.RawMessage    `json:"err"`
	Fee               *uint64            `json:"fee"`
	PreBalances       []numberJSON       `json:"preBalances"`
	PostBalances      []numberJSON       `json:"postBalances"`
	PreTokenBalances  []tokenBalanceJSON `json:"preTokenBalances"`
	PostTokenBalances []tokenBalanceJSON `json:"postTokenBalances"`
	InnerInstructions []innerJSON        `json:"innerInstructions"`
	LoadedAddresses   *struct {
		Writable []keyJSON `json:"writable"`
		Readonly []keyJSON `json:"readonly"`
	} `json:"loadedAddresses"`
}

type tokenBalanceJSON struct {
	AccountIndex  *uint8   `json:"accountIndex"`
	Mint          *keyJSON `json:"mint"`
	Owner         *keyJSON `json:"owner"`
	ProgramID     *keyJSON `json:"programId"`
	UITokenAmount struct {
		Amount   *numberJSON `json:"amount"`
		Decimals *uint8      `json:"decimals"`
	} `json:"uiTokenAmount"`
}

type innerJSON struct {
	Index        *uint8     `json:"index"`
	Instructions []callJSON `json:"instructions"`
}

// callJSON is an instruction in the compiled, the partly decoded or the parsed form.
type callJSON struct {
	ProgramIDIndex *uint8              `json:"programIdIndex"`
	ProgramID      *keyJSON            `json:"programId"`
	Accounts       []accountRefJSON    `json:"accounts"`
	Data           *string             `json:"data"`
	Parsed         *parsed.Instruction `json:"parsed"`
	StackHeight    uint8               `json:"stackHeight"`
}

// numberJSON and keyJSON refuse a null, which encoding/json would read as zero.
type (
	numberJSON uint64
	keyJSON    solana.PublicKey
)

func (n *numberJSON) UnmarshalJSON(data []byte) error {
	value, err := strconv.ParseUint(string(bytes.Trim(data, `"`)), 10, 64)
	if err != nil {
		return fmt.Errorf("%.40q is not an amount", data)
	}
	*n = numberJSON(value)
	return nil
}

func (k *keyJSON) UnmarshalJSON(data []byte) error {
	if data[0] == '"' && len(data) <= len(`""`)+44 {
		if key, err := solana.PublicKeyFromBase58(string(data[1 : len(data)-1])); err == nil {
			*k = keyJSON(key)
			return nil
		}
	}
	return fmt.Errorf("%.60q is not an address", data)
}

// accountRefJSON is an index into the transaction's keys or, when that is negative, an address.
type accountRefJSON struct {
	index int
	key   keyJSON
}

func (a *accountRefJSON) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		a.index = -1
		return a.key.UnmarshalJSON(data)
	}
	index, err := strconv.ParseUint(string(data), 10, 8)
	if err != nil {
		return fmt.Errorf("%.40q is not an account index", data)
	}
	a.index = int(index)
	return nil
}

// maxDataText is the base58 length of the most data that a call can carry, 10 KiB.
const maxDataText = 14_000

var base58Digits = func() (digits [256]byte) {
	for value, letter := range []byte("123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz") {
		digits[letter] = byte(value + 1)
	}
	return digits
}()

// decodeBase58 works ten digits and eight bytes at a time. solana-go's goes byte by byte, and on one event it takes
// longer than all the rest of reading a trade.
func decodeBase58(text string) ([]byte, error) {
	if len(text) > maxDataText {
		return nil, errors.New("its data is longer than any instruction's")
	}
	words := make([]uint64, 0, len(text)/10+1)
	for rest := text; rest != ""; rest = rest[min(10, len(rest)):] {
		carry, scale := uint64(0), uint64(1)
		for _, letter := range []byte(rest[:min(10, len(rest))]) {
			if base58Digits[letter] == 0 {
				return nil, errors.New("its data is not base58")
			}
			carry, scale = carry*58+uint64(base58Digits[letter]-1), scale*58
		}
		for i, word := range words {
			high, low := bits.Mul64(word, scale)
			words[i], carry = bits.Add64(low, carry, 0)
			carry += high
		}
		if carry > 0 {
			words = append(words, carry)
		}
	}
	number := make([]byte, 0, 8*len(words))
	for _, word := range slices.Backward(words) {
		number = binary.BigEndian.AppendUint64(number, word)
	}
	zeros := len(text) - len(strings.TrimLeft(text, "1"))
	return append(make([]byte, zeros, zeros+len(number)), bytes.TrimLeft(number, "\x00")...), nil
}
