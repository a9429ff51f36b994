// Package lighthouse writes calls of the Lighthouse program, which fails a transaction when an account is not as asserted.
package lighthouse

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/gagliardetto/solana-go"
	lru "github.com/hashicorp/golang-lru/v2"

	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

// ID is the program's address on every cluster that has it.
var ID = solana.MustPublicKeyFromBase58("L2TExMFKdjpN9kozasaurPirfHy9P8sbXoAN1qA3S95")

// Instructions.
const (
	memoryWrite             = 0
	memoryClose             = 1
	assertAccountDelta      = 4
	assertAccountInfoMulti  = 6
	assertTokenAccountMulti = 10
)

// Operators.
const (
	equal   = 0
	atLeast = 4
	atMost  = 5
)

const (
	// silent is the log level. The error says which call failed.
	silent   = 0
	memoryID = 0
	// amountAt is where a token account keeps its balance, and noteSize the bytes of one balance.
	amountAt, noteSize = 64, 8
)

// Memory is the account in which a wallet's balances are noted. It lives from a bracket's opening to its closing.
type Memory struct {
	Address solana.PublicKey
	wallet  solana.PublicKey
	bump    byte
}

// MemoryOf gives a wallet's memory.
func MemoryOf(wallet solana.PublicKey) Memory {
	memory, known := memories.Get(wallet)
	if !known {
		memory.wallet = wallet
		memory.Address, memory.bump, _ = solana.FindProgramAddress([][]byte{[]byte("memory"), wallet[:], {memoryID}}, ID) // The seeds are valid.
		memories.Add(wallet, memory)
	}
	return memory
}

// A derivation costs more than a verdict.
var memories, _ = lru.New[solana.PublicKey, Memory](1 << 14)

// balance is one number that a bracket watches: an account's lamports, or its tokens.
type balance struct {
	account  solana.PublicKey
	lamports bool
	least    sandbox.Delta
}

func (m Memory) note(place int, b balance) solana.Instruction {
	const accountData, accountInfo, lamportsField = 0, 1, 1
	data := binary.AppendUvarint([]byte{memoryWrite, memoryID, m.bump}, uint64(place*noteSize))
	if b.lamports {
		data = append(data, accountInfo, lamportsField)
	} else {
		data = append(data, accountData, amountAt, 0, noteSize, 0)
	}
	return call(data, solana.Meta(ID), solana.Meta(baseline.System), m.payer(), solana.Meta(m.Address).WRITE(), solana.Meta(b.account))
}

func (m Memory) assertChange(place int, b balance) solana.Instruction {
	const accountInfo, lamportsField, accountData, asU64 = 0, 0, 1, 6
	data, offset := []byte{assertAccountDelta, silent}, uint64(place*noteSize)
	if b.lamports {
		data = append(binary.AppendUvarint(append(data, accountInfo), offset), lamportsField)
	} else {
		data = append(binary.AppendUvarint(append(data, accountData), offset), amountAt, asU64)
	}
	return call(append(appendInt128(data, b.least), atLeast), solana.Meta(m.Address), solana.Meta(b.account))
}

func (m Memory) close() solana.Instruction {
	return call([]byte{memoryClose, memoryID, m.bump}, solana.Meta(ID), m.payer(), solana.Meta(m.Address).WRITE())
}

func (m Memory) payer() *solana.AccountMeta { return solana.Meta(m.wallet).WRITE().SIGNER() }

// Facts about any account, for assertAccountInfoMulti.
var (
	hasNoData     = numberFact(1, 0, equal)
	ownedBySystem = knownOwner(baseline.System)
)

func knownOwner(program solana.PublicKey) []byte {
	const kind = 3
	known := slices.Index([]solana.PublicKey{baseline.System, baseline.Token, baseline.Token2022}, program)
	return []byte{kind, byte(known), equal}
}

// Kinds of fact about a token account, for assertTokenAccountMulti.
const (
	tokenMint            = 0
	tokenOwner           = 1
	tokenAmount          = 2
	tokenDelegate        = 3
	tokenDelegatedAmount = 6
	tokenCloseAuthority  = 7
)

func numberFact(kind byte, value uint64, operator byte) []byte {
	return append(binary.LittleEndian.AppendUint64([]byte{kind}, value), operator)
}

func addressFact(kind byte, address solana.PublicKey) []byte {
	return slices.Concat([]byte{kind}, address[:], []byte{equal})
}

func authorityFact(kind byte, authority *solana.PublicKey) []byte {
	if authority == nil {
		return []byte{kind, 0, equal}
	}
	return slices.Concat([]byte{kind, 1}, authority[:], []byte{equal})
}

func assertFacts(instruction byte, account solana.PublicKey, facts ...[]byte) solana.Instruction {
	return call(append([]byte{instruction, silent, byte(len(facts))}, slices.Concat(facts...)...), solana.Meta(account))
}

func appendInt128(data []byte, value sandbox.Delta) []byte {
	low, high := uint64(value.Magnitude), uint64(0)
	if value.Negative && low != 0 {
		low, high = -low, math.MaxUint64
	}
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(data, low), high)
}

func call(data []byte, accounts ...*solana.AccountMeta) solana.Instruction {
	return solana.NewInstruction(ID, accounts, data)
}
