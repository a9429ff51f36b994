// Package lookup reads address lookup tables, through which a v0 transaction names an account in one byte.
package lookup

import (
	"encoding/binary"
	"math"

	"github.com/gagliardetto/solana-go"
)

const (
	headerSize = 56
	maxEntries = 256
	// settledAfter is twice the slots that finality takes.
	settledAfter = 64
)

// Table is a lookup table as the chain has it.
type Table struct {
	Address solana.PublicKey
	Entries []solana.PublicKey
}

// Instruction is a call whose accounts the tables may list. The compiler uses them if the transaction needs the room.
type Instruction struct {
	*solana.GenericInstruction
	Tables []Table
}

// Parse reads a table's account as of a slot, if it is safe to sign an index into it.
//
// An entry never changes, and a closed table cannot be made again. But a table that was extended on a fork may hold
// other addresses where the transaction lands, and one that is deactivated may be gone by then.
func Parse(address, owner solana.PublicKey, data []byte, slot uint64) (Table, bool) {
	const initialised = 1
	size := len(data) - headerSize
	if owner != solana.AddressLookupTableProgramID || size < 0 || size%solana.PublicKeyLength != 0 || size > maxEntries*solana.PublicKeyLength {
		return Table{}, false
	}
	kind, deactivated, extended := binary.LittleEndian.Uint32(data), binary.LittleEndian.Uint64(data[4:]), binary.LittleEndian.Uint64(data[12:])
	if kind != initialised || deactivated != math.MaxUint64 || slot < settledAfter || extended > slot-settledAfter {
		return Table{}, false
	}
	table := Table{Address: address}
	for rest := data[headerSize:]; len(rest) > 0; rest = rest[solana.PublicKeyLength:] {
		table.Entries = append(table.Entries, solana.PublicKey(rest))
	}
	return table, true
}
