package wire

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gagliardetto/solana-go"
)

// Legacy is the Version of a transaction that has none.
const Legacy = -1

const (
	maxPacketSize = 1232
	maxAccounts   = 64
	versionFlag   = 0x80
	signatureSize = 64
)

var (
	errMalformed = errors.New("failed to deserialize solana_transaction::versioned::VersionedTransaction: truncated or malformed bytes")
	errUnsound   = errors.New("invalid transaction: Transaction failed to sanitize accounts offsets correctly")
)

// Instruction is a compiled instruction: its program and accounts are positions among the transaction's keys.
type Instruction struct {
	Program     int
	Accounts    []byte
	Data        []byte
	StackHeight int
}

// Lookup names accounts by their positions in a lookup table.
type Lookup struct {
	Table              solana.PublicKey
	Writable, Readonly []byte
}

// Transaction is a transaction that decodes and is sound. Its slices point into Raw.
type Transaction struct {
	Raw, Message []byte
	Version      int
	Signatures   []solana.Signature

	Signers, ReadonlySigners, ReadonlyOthers int
	// Keys holds the StaticKeys keys of the message and, after Resolve, the loaded writable and readonly ones.
	Keys         []solana.PublicKey
	StaticKeys   int
	Blockhash    solana.Hash
	Instructions []Instruction
	Lookups      []Lookup
	Config       solana.TransactionConfig
}

// Parse decodes a legacy, v0 or v1 transaction as strictly as the runtime does.
func Parse(raw []byte) (*Transaction, error) {
	tx, r, limit := &Transaction{Raw: raw}, NewReader(raw), maxPacketSize
	isV1 := len(raw) > 0 && raw[0] == versionFlag|1
	if isV1 {
		limit = solana.MaxTransactionSizeV1
	}
	if len(raw) > limit {
		return nil, fmt.Errorf("decoded transaction too large: %d bytes (max: %d bytes)", len(raw), limit)
	}
	if isV1 {
		tx.readV1(r)
		tx.Message = raw[:len(raw)-r.Len()]
		tx.readSignatures(r, tx.Signers)
	} else {
		tx.readSignatures(r, r.compact())
		tx.Message = r.rest
		tx.readLegacyOrV0(r)
	}
	if r.Short() || r.Len() > 0 {
		return nil, errMalformed
	}
	tx.StaticKeys = len(tx.Keys)
	return tx, tx.sanitize()
}

// ParseMessage decodes a message that comes without its signatures.
func ParseMessage(message []byte) (*Transaction, error) {
	if len(message) < 2 {
		return nil, errMalformed
	}
	signers := message[0]
	if signers&versionFlag != 0 {
		signers = message[1]
	}
	signatures := make([]byte, signatureSize*int(signers))
	if message[0] == versionFlag|1 {
		return Parse(slices.Concat(message, signatures))
	}
	return Parse(slices.Concat([]byte{signers}, signatures, message))
}

func (tx *Transaction) readSignatures(r *Reader, count int) {
	for signature := range slices.Chunk(r.Raw(count*signatureSize), signatureSize) {
		tx.Signatures = append(tx.Signatures, solana.Signature(signature))
	}
}

func (tx *Transaction) readKeys(r *Reader, count int) {
	keys := NewReader(r.Raw(count * solana.PublicKeyLength))
	tx.Keys = make([]solana.PublicKey, keys.Len()/solana.PublicKeyLength)
	for i := range tx.Keys {
		tx.Keys[i] = keys.Key()
	}
}

func (tx *Transaction) readLegacyOrV0(r *Reader) {
	tx.Version, tx.Signers = Legacy, r.U8()
	if tx.Signers == versionFlag {
		tx.Version, tx.Signers = 0, r.U8()
	} else if tx.Signers > versionFlag {
		r.Raw(-1)
	}
	tx.ReadonlySigners, tx.ReadonlyOthers = r.U8(), r.U8()
	tx.readKeys(r, r.compact())
	tx.Blockhash = solana.Hash(r.Key())
	for n := r.compact(); n > 0 && !r.Short(); n-- {
		tx.Instructions = append(tx.Instructions, Instruction{r.U8(), r.Raw(r.compact()), r.Raw(r.compact()), 1})
	}
	if tx.Version == Legacy {
		return
	}
	for n := r.compact(); n > 0 && !r.Short(); n-- {
		tx.Lookups = append(tx.Lookups, Lookup{r.Key(), r.Raw(r.compact()), r.Raw(r.compact())})
	}
}

func (tx *Transaction) readV1(r *Reader) {
	tx.Version = r.U8() &^ versionFlag
	tx.Signers, tx.ReadonlySigners, tx.ReadonlyOthers = r.U8(), r.U8(), r.U8()
	mask := solana.TransactionConfigMask(r.U32())
	tx.Blockhash = solana.Hash(r.Key())
	instructions := r.U8()
	tx.readKeys(r, r.U8())
	if mask.HasPriorityFee() {
		tx.Config.PriorityFee = new(r.U64())
	}
	if mask.HasComputeUnitLimit() {
		tx.Config.ComputeUnitLimit = new(uint32(r.U32()))
	}
	if mask.HasLoadedAccountsDataSize() {
		tx.Config.LoadedAccountsDataSizeLimit = new(uint32(r.U32()))
	}
	if mask.HasHeapSize() {
		tx.Config.HeapSize = new(uint32(r.U32()))
	}
	headers := NewReader(r.Raw(4 * instructions))
	for range instructions {
		tx.Instructions = append(tx.Instructions, Instruction{headers.U8(), r.Raw(headers.U8()), r.Raw(headers.U16()), 1})
	}
	heap := tx.Config.HeapSize
	badHeap := heap != nil && (*heap%1024 != 0 || *heap < solana.MinHeapSizeV1 || *heap > solana.MaxHeapSizeV1)
	if badHeap || mask.HasUnknownBits() || mask.HasInvalidPriorityFeeBits() ||
		instructions > solana.MaxInstructionsV1 || tx.Signers > solana.MaxSignaturesV1 {
		r.Raw(-1)
	}
}

func (tx *Transaction) sanitize() error {
	if len(tx.Signatures) != tx.Signers || tx.ReadonlySigners >= tx.Signers || tx.Signers+tx.ReadonlyOthers > tx.StaticKeys {
		return errUnsound
	}
	total := tx.StaticKeys
	for _, lookup := range tx.Lookups {
		if len(lookup.Writable)+len(lookup.Readonly) == 0 {
			return errUnsound
		}
		total += len(lookup.Writable) + len(lookup.Readonly)
	}
	if total > maxAccounts {
		return errors.New("invalid transaction: Transaction locked too many accounts")
	}
	for _, in := range tx.Instructions {
		if in.Program == 0 || in.Program >= tx.StaticKeys || len(in.Accounts) > 0 && int(slices.Max(in.Accounts)) >= total {
			return errUnsound
		}
	}
	return tx.checkDistinctKeys()
}

func (tx *Transaction) checkDistinctKeys() error {
	for i, key := range tx.Keys {
		if slices.Contains(tx.Keys[:i], key) {
			return errors.New("invalid transaction: Account loaded twice")
		}
	}
	return nil
}

// Resolve loads the keys that the transaction names through lookup tables.
func (tx *Transaction) Resolve(read func(solana.PublicKey) *Account) error {
	const tableHeaderSize = 56
	if len(tx.Lookups) == 0 {
		return nil
	}
	var loaded [2][]solana.PublicKey
	for _, lookup := range tx.Lookups {
		table := read(lookup.Table)
		if table == nil {
			return errors.New("invalid transaction: Transaction loads an address table account that doesn't exist")
		}
		if table.Owner != solana.AddressLookupTableProgramID {
			return errors.New("invalid transaction: Transaction loads an address table account with an invalid owner")
		}
		for kind, positions := range [][]byte{lookup.Writable, lookup.Readonly} {
			for _, position := range positions {
				at := tableHeaderSize + solana.PublicKeyLength*int(position)
				if at+solana.PublicKeyLength > len(table.Data) {
					return errors.New("invalid transaction: Transaction address table lookup uses an invalid index")
				}
				loaded[kind] = append(loaded[kind], solana.PublicKey(table.Data[at:]))
			}
		}
	}
	tx.Keys = slices.Concat(tx.Keys[:tx.StaticKeys], loaded[0], loaded[1])
	return tx.checkDistinctKeys()
}

// Loaded returns the keys that Resolve added.
func (tx *Transaction) Loaded() (writable, readonly []solana.PublicKey) {
	end := tx.StaticKeys
	for _, lookup := range tx.Lookups {
		end += len(lookup.Writable)
	}
	return tx.Keys[tx.StaticKeys:end], tx.Keys[end:]
}

// IsWritable reports whether the message asks to write the key at a position.
func (tx *Transaction) IsWritable(i int) bool {
	switch {
	case i < tx.Signers:
		return i < tx.Signers-tx.ReadonlySigners
	case i < tx.StaticKeys:
		return i < tx.StaticKeys-tx.ReadonlyOthers
	}
	writable, _ := tx.Loaded()
	return i < tx.StaticKeys+len(writable)
}

// WritableKeys lists the keys that the transaction may change, the fee payer first.
func (tx *Transaction) WritableKeys() []solana.PublicKey {
	keys := make([]solana.PublicKey, 0, len(tx.Keys))
	for i, key := range tx.Keys {
		if tx.IsWritable(i) {
			keys = append(keys, key)
		}
	}
	return keys
}
