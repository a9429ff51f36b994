package chain

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/decodeonly"
	"paddock/chain/internal/idl"
	"paddock/internal/base/baseline"
	"paddock/internal/base/lighthouse"
	"paddock/sandbox"
)

// programDecoder is what is known of a program for decoding. For an unknown one, that is nothing.
type programDecoder struct {
	name string
	base *baseline.Program
	idl  *idl.IDL
}

func (r *Registry) decoderOf(id solana.PublicKey) programDecoder {
	if program, ok := r.ByID(id); ok {
		return programDecoder{name: program.Name, base: program.base, idl: program.idl}
	}
	if known, ok := decodeonly.ByID(id); ok {
		return programDecoder{name: known.Name, idl: known}
	}
	if id == lighthouse.ID {
		known, _ := lighthouseIDL() // A test reads it.
		return programDecoder{name: "Lighthouse", idl: known}
	}
	return programDecoder{}
}

func (r *Registry) describeCalls(calls []*Call, parent *Call) []sandbox.Instruction {
	described := make([]sandbox.Instruction, len(calls))
	for i, call := range calls {
		decoder := r.decoderOf(call.Program)
		out := &described[i]
		*out = sandbox.Instruction{Program: call.Program.String(), ProgramName: decoder.name, Name: call.Unreadable}
		switch {
		case call.Unreadable != "":
		case isEventCall(call, parent):
			out.EventCall = true
		case baseline.IsBatch(call.Program, call.Data):
			r.describeBatch(call, out)
		case decoder.base != nil:
			describeBaseline(decoder.base, call.Data, out)
		case decoder.idl != nil:
			describeWithIDL(decoder.idl, call.Data, out)
		}
		if len(call.Inner) > 0 {
			out.Inner = append(out.Inner, r.describeCalls(call.Inner, call)...)
		}
	}
	return described
}

// isEventCall wants a program calling itself: anyone else can send it the same bytes.
func isEventCall(call, parent *Call) bool {
	return parent != nil && parent.Program == call.Program && bytes.HasPrefix(call.Data, idl.EventTag)
}

// describeBatch lists a token batch's items as its inner instructions.
func (r *Registry) describeBatch(call *Call, out *sandbox.Instruction) {
	out.Name = "batch"
	items, err := baseline.OpenBatch(call.Accounts, call.Data)
	if err != nil {
		out.Error = err.Error()
		return
	}
	calls := make([]*Call, len(items))
	for i, item := range items {
		calls[i] = &Call{Program: call.Program, Accounts: item.Accounts, Data: item.Data}
	}
	out.Inner = r.describeCalls(calls, nil)
}

func describeBaseline(program *baseline.Program, data []byte, out *sandbox.Instruction) {
	row := program.Match(data)
	if row == nil {
		return
	}
	out.Name = row.Name
	values, err := row.Decode(data)
	if err != nil {
		out.Error = err.Error()
	}
	if len(values) == 0 {
		return
	}
	out.Args = make(map[string]any, len(values))
	for i, arg := range row.Args {
		switch value := values[i]; {
		case value.None:
			out.Args[arg.Name] = nil
		case arg.Type == baseline.Address || arg.Type == baseline.OptionalAddress:
			out.Args[arg.Name] = value.Address.String()
		case arg.Type == baseline.Seed || arg.Type == baseline.Text:
			out.Args[arg.Name] = idl.Storable(value.Text)
		default:
			out.Args[arg.Name] = strconv.FormatUint(value.Number, 10)
		}
	}
}

func describeWithIDL(program *idl.IDL, data []byte, out *sandbox.Instruction) {
	instruction, ok := program.MatchInstruction(data)
	if !ok {
		out.Error = "the IDL has no instruction with this discriminator"
		return
	}
	decoded := instruction.Decode(data)
	out.Name, out.Args = instruction.Name, decoded.Fields
	// Programs accept extra bytes, and callers leave trailing flags out: neither is a fault.
	missing := instruction.Fields[len(instruction.Fields)-len(decoded.Missing):]
	if decoded.Err != nil || slices.ContainsFunc(missing, func(field idl.Field) bool { return !field.Type.Omissible() }) {
		out.Error = decoded.Problem()
	}
}
