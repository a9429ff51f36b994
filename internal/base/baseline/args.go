package baseline

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/gagliardetto/solana-go"
)

// Arg is one argument of an instruction.
type Arg struct {
	Name string
	Type Type
}

// Type is how an argument is laid out. Integers are little-endian.
type Type uint8

// The argument types.
const (
	U8 Type = iota + 1
	U32
	U64
	Address
	// Seed is text after its length as a u64.
	Seed
	// Text is all the remaining bytes.
	Text
	// OptionalU64 and OptionalAddress start with a byte that says whether the value follows.
	OptionalU64
	OptionalAddress
)

var typeNames = [...]string{
	U8: "u8", U32: "u32", U64: "u64", Address: "pubkey", Seed: "string", Text: "string",
	OptionalU64: "option<u64>", OptionalAddress: "option<pubkey>",
}

func (t Type) String() string { return typeNames[t] }

// Value is one argument's value, in the field that its type uses.
type Value struct {
	Number  uint64
	Address solana.PublicKey
	Text    string
	// None marks an optional argument that is absent.
	None bool
}

// Decode reads the arguments from an instruction's data, tag included. Like the programs, it ignores extra bytes.
func (i *Instruction) Decode(data []byte) ([]Value, error) {
	if len(i.Args) == 0 {
		return nil, nil
	}
	rest := data[min(len(i.Tag), len(data)):]
	values := make([]Value, len(i.Args))
	for n, arg := range i.Args {
		var ok bool
		if values[n], rest, ok = arg.Type.read(rest); !ok {
			return nil, fmt.Errorf("%s has no readable %s", i.Name, arg.Name)
		}
	}
	return values, nil
}

// Encode writes the instruction's data from one value for each argument.
func (i *Instruction) Encode(values ...Value) []byte {
	data := slices.Clone(i.Tag)
	for n, arg := range i.Args {
		data = arg.Type.write(data, values[n])
	}
	return data
}

func (t Type) read(data []byte) (value Value, rest []byte, ok bool) {
	switch {
	case t == U8 && len(data) >= 1:
		return Value{Number: uint64(data[0])}, data[1:], true
	case t == U32 && len(data) >= 4:
		return Value{Number: uint64(binary.LittleEndian.Uint32(data))}, data[4:], true
	case t == U64 && len(data) >= 8:
		return Value{Number: binary.LittleEndian.Uint64(data)}, data[8:], true
	case t == Address && len(data) >= 32:
		return Value{Address: solana.PublicKey(data[:32])}, data[32:], true
	case t == Seed && len(data) >= 8:
		length, text := binary.LittleEndian.Uint64(data), data[8:]
		if length <= uint64(len(text)) {
			return Value{Text: string(text[:length])}, text[length:], true
		}
	case t == Text:
		return Value{Text: string(data)}, nil, true
	case (t == OptionalU64 || t == OptionalAddress) && len(data) >= 1 && data[0] <= 1:
		if data[0] == 0 {
			return Value{None: true}, data[1:], true
		}
		return t.present().read(data[1:])
	}
	return Value{}, nil, false
}

func (t Type) write(data []byte, value Value) []byte {
	switch t {
	case U8:
		return append(data, byte(value.Number))
	case U32:
		return binary.LittleEndian.AppendUint32(data, uint32(value.Number))
	case U64:
		return binary.LittleEndian.AppendUint64(data, value.Number)
	case Address:
		return append(data, value.Address[:]...)
	case Seed:
		return append(binary.LittleEndian.AppendUint64(data, uint64(len(value.Text))), value.Text...)
	case Text:
		return append(data, value.Text...)
	default:
		if value.None {
			return append(data, 0)
		}
		return t.present().write(append(data, 1), value)
	}
}

func (t Type) present() Type {
	if t == OptionalU64 {
		return U64
	}
	return Address
}

const batchTag = 255

// Item is one instruction inside a token batch.
type Item struct {
	Accounts []solana.PublicKey
	Data     []byte
}

// IsBatch reports whether a call is a token batch, whose items run with no call of their own in the trace.
func IsBatch(program solana.PublicKey, data []byte) bool {
	return len(data) > 0 && data[0] == batchTag && IsTokenProgram(program)
}

// OpenBatch splits a batch's accounts and data, tag included, into its items.
func OpenBatch(accounts []solana.PublicKey, data []byte) ([]Item, error) {
	if len(data) < 2 || data[0] != batchTag {
		return nil, errors.New("the batch holds no instruction")
	}
	var items []Item
	for data = data[1:]; len(data) > 0; {
		if len(data) < 2 {
			return nil, errors.New("the batch ends inside an item's header")
		}
		count, length := int(data[0]), int(data[1])
		data = data[2:]
		if length == 0 || length > len(data) || count > len(accounts) {
			return nil, fmt.Errorf("item %d of the batch lacks data or accounts", len(items))
		}
		if data[0] == batchTag {
			return nil, errors.New("a batch cannot hold a batch")
		}
		items = append(items, Item{Accounts: accounts[:count:count], Data: data[:length:length]})
		accounts, data = accounts[count:], data[length:]
	}
	return items, nil
}
