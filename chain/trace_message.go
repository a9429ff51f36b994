package chain

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/idl"
	"paddock/internal/base/baseline"
)

// messageView is what a trace needs of a transaction, in whichever encoding it came.
type messageView struct {
	signature solana.Signature
	keys      []Key
	// loadsWritable and loadsReadonly count the keys that lookup tables add to keys.
	loadsWritable, loadsReadonly int
	compiled                     []solana.CompiledInstruction
	calls                        []callJSON
	// priorityFee is set in a v1 transaction, where Compute Budget instructions do nothing.
	priorityFee *uint64
}

const maxTransactionBytes = 4096

// WritableKeys lists a transaction's writable accounts, in the order in which ParseSimulation expects their state.
func WritableKeys(tx []byte) ([]solana.PublicKey, error) {
	view, err := viewWire(tx)
	if err != nil {
		return nil, err
	}
	if view.loadsWritable > 0 {
		return nil, errors.New("the transaction loads writable accounts from a lookup table")
	}
	var writable []solana.PublicKey
	for _, key := range view.keys {
		if key.Writable {
			writable = append(writable, key.Address)
		}
	}
	return writable, nil
}

func viewWire(wire []byte) (*messageView, error) {
	if len(wire) > maxTransactionBytes {
		return nil, fmt.Errorf("the transaction is longer than %d bytes", maxTransactionBytes)
	}
	tx, err := solana.TransactionFromBytes(wire)
	if err != nil {
		return nil, fmt.Errorf("read the transaction: %w", err)
	}
	view := &messageView{compiled: tx.Message.Instructions, keys: make([]Key, len(tx.Message.AccountKeys))}
	if len(tx.Signatures) > 0 {
		view.signature = tx.Signatures[0]
	}
	for i, address := range tx.Message.AccountKeys {
		view.keys[i].Address = address
	}
	for _, lookup := range tx.Message.AddressTableLookups {
		view.loadsWritable += len(lookup.WritableIndexes)
		view.loadsReadonly += len(lookup.ReadonlyIndexes)
	}
	if tx.Message.GetVersion() == solana.MessageVersionV1 {
		view.priorityFee = cmp.Or(tx.Message.TransactionConfig.PriorityFee, new(uint64))
	}
	return view, view.applyHeader(tx.Message.Header)
}

func (v *messageView) applyHeader(header solana.MessageHeader) error {
	signers := int(header.NumRequiredSignatures)
	writableSigners := signers - int(header.NumReadonlySignedAccounts)
	writableEnd := len(v.keys) - int(header.NumReadonlyUnsignedAccounts)
	if writableSigners < 1 || writableEnd < signers {
		return errors.New("the transaction's header does not fit its accounts")
	}
	for i := range v.keys {
		v.keys[i].Signer = i < signers
		v.keys[i].Writable = i < writableSigners || (i >= signers && i < writableEnd)
	}
	return nil
}

// readMessage fills in the keys and the top-level calls.
func (t *Trace) readMessage(view *messageView, outcome *outcomeJSON) error {
	t.Signature, t.Keys = view.signature, view.keys
	if loaded := outcome.LoadedAddresses; view.loadsWritable+view.loadsReadonly > 0 {
		if loaded == nil || len(loaded.Writable) != view.loadsWritable || len(loaded.Readonly) != view.loadsReadonly {
			return incomplete("loadedAddresses does not list the accounts of the lookup tables")
		}
		for i, address := range slices.Concat(loaded.Writable, loaded.Readonly) {
			t.Keys = append(t.Keys, Key{Address: solana.PublicKey(address), Writable: i < view.loadsWritable})
		}
	}
	if len(t.Keys) == 0 || len(t.Keys) > math.MaxUint8+1 {
		return incomplete("the transaction has %d accounts", len(t.Keys))
	}
	t.Calls = make([]*Call, len(view.compiled)+len(view.calls))
	for i := range t.Calls {
		var err error
		if view.compiled != nil {
			t.Calls[i], err = t.compiledCall(view.compiled[i])
		} else {
			t.Calls[i], err = t.call(&view.calls[i])
		}
		if err != nil {
			return incomplete("instruction %d: %w", i, err)
		}
	}
	if view.priorityFee != nil {
		t.PriorityFee = *view.priorityFee
	} else {
		t.PriorityFee = offeredPriorityFee(t.Calls)
	}
	return nil
}

var errKeyIndex = errors.New("it names an account that the transaction lacks")

func (t *Trace) compiledCall(compiled solana.CompiledInstruction) (*Call, error) {
	if int(compiled.ProgramIDIndex) >= len(t.Keys) {
		return nil, errKeyIndex
	}
	call := &Call{Program: t.Keys[compiled.ProgramIDIndex].Address, Data: compiled.Data}
	call.Accounts = make([]solana.PublicKey, len(compiled.Accounts))
	for i, index := range compiled.Accounts {
		if int(index) >= len(t.Keys) {
			return nil, errKeyIndex
		}
		call.Accounts[i] = t.Keys[index].Address
	}
	return call, nil
}

func (t *Trace) call(in *callJSON) (*Call, error) {
	call := &Call{}
	switch {
	case in.ProgramID != nil:
		call.Program = solana.PublicKey(*in.ProgramID)
	case in.ProgramIDIndex != nil && int(*in.ProgramIDIndex) < len(t.Keys):
		call.Program = t.Keys[*in.ProgramIDIndex].Address
	default:
		return nil, errors.New("it names no program")
	}
	if in.Parsed != nil {
		var ok bool
		if call.Accounts, call.Data, ok = in.Parsed.Raw(call.Program); !ok {
			call.Data, call.Unreadable = nil, cmp.Or(idl.Storable(fmt.Sprintf("%.80s", in.Parsed.Type)), "unknown")
		}
		return call, nil
	}
	if in.Accounts == nil || in.Data == nil {
		return nil, errors.New("it lacks its accounts or its data")
	}
	call.Accounts = make([]solana.PublicKey, len(in.Accounts))
	for i, account := range in.Accounts {
		switch {
		case account.index < 0:
			call.Accounts[i] = solana.PublicKey(account.key)
		case account.index < len(t.Keys):
			call.Accounts[i] = t.Keys[account.index].Address
		default:
			return nil, errKeyIndex
		}
	}
	var err error
	call.Data, err = decodeBase58(*in.Data)
	return call, err
}

// offeredPriorityFee is the unit price times the unit limit. Without a stated limit it takes the most that the
// runtime's default can be.
func offeredPriorityFee(calls []*Call) uint64 {
	const (
		setLimit, setPrice     = 2, 3
		defaultUnits, maxUnits = 200_000, 1_400_000
		microLamports          = 1_000_000
	)
	var price, byDefault uint64
	var limit *uint64
	for _, call := range calls {
		switch {
		case call.Program != baseline.ComputeBudget:
			byDefault += defaultUnits
		case len(call.Data) >= 5 && call.Data[0] == setLimit:
			limit = new(uint64(binary.LittleEndian.Uint32(call.Data[1:])))
		case len(call.Data) >= 9 && call.Data[0] == setPrice:
			price = binary.LittleEndian.Uint64(call.Data[1:])
		}
	}
	high, low := bits.Mul64(price, min(*cmp.Or(limit, &byDefault), maxUnits))
	low, carry := bits.Add64(low, microLamports-1, 0)
	if high += carry; high >= microLamports {
		return math.MaxUint64
	}
	fee, _ := bits.Div64(high, low, microLamports)
	return fee
}
