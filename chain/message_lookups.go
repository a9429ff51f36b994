package chain

import (
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/lookup"
)

func tablesOf(instructions []solana.Instruction) (tables []lookup.Table) {
	for _, instruction := range instructions {
		if withTables, ok := instruction.(lookup.Instruction); ok {
			tables = append(tables, withTables.Tables...)
		}
	}
	return tables
}

// moveKeysToTables takes a message whose keys are laid out, with so many writable. It leaves them in the order in which
// the runtime loads them: the message's own, the tables' writable ones, the tables' others. It gives the count of the
// first, and all that are writable.
func moveKeysToTables(message *solana.Message, writable int, all []solana.Instruction, tables []lookup.Table) (int, []solana.PublicKey) {
	own := [2][]solana.PublicKey{slices.Clone(message.AccountKeys[:writable]), slices.Clone(message.AccountKeys[writable:])}
	var loaded [2][]solana.PublicKey
	// The signer and the programs that the message calls must be in the message itself. A relay looks for its tip there too.
	mayLoad := func(key solana.PublicKey) bool {
		return key != message.AccountKeys[0] && !slices.ContainsFunc(all, func(call solana.Instruction) bool {
			return call.ProgramID() == key || (call.ProgramID() == solana.SystemProgramID && solana.AccountMetaSlice(call.Accounts()).GetKeys().Contains(key))
		})
	}
	for _, table := range tables {
		var indexes [2][]uint8
		for side, keys := range own {
			for _, key := range keys {
				if at := slices.Index(table.Entries, key); at >= 0 && mayLoad(key) {
					indexes[side] = append(indexes[side], uint8(at))
				}
			}
		}
		if len(indexes[0])+len(indexes[1]) < 2 {
			continue // Naming the table takes more bytes than one key.
		}
		for side := range own {
			for _, at := range indexes[side] {
				loaded[side] = append(loaded[side], table.Entries[at])
			}
			own[side] = slices.DeleteFunc(own[side], func(key solana.PublicKey) bool { return slices.Contains(loaded[side], key) })
		}
		message.AddressTableLookups = append(message.AddressTableLookups,
			solana.MessageAddressTableLookup{AccountKey: table.Address, WritableIndexes: indexes[0], ReadonlyIndexes: indexes[1]})
	}
	message.AccountKeys = slices.Concat(own[0], own[1], loaded[0], loaded[1])
	message.Header.NumReadonlyUnsignedAccounts = uint8(len(own[1]))
	return len(own[0]) + len(own[1]), slices.Concat(own[0], loaded[0])
}
