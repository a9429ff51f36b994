// Package parsed turns the parsed form in which nodes report System, token, associated-token and memo instructions
// back into accounts and data, so that the guard judges one form only.
package parsed

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/baseline"
	"paddock/internal/base/fastjson"
)

// Instruction is a node's parsed form of one instruction.
type Instruction struct {
	Type string
	Info info
	memo *string
}

// UnmarshalJSON reads {type, info}, or the bare text of a memo.
func (in *Instruction) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		in.Type = "memo"
		return fastjson.Unmarshal(data, &in.memo)
	}
	type plain Instruction
	// A shape that this version does not know spoils one instruction, which then has no raw form.
	if fastjson.Unmarshal(data, (*plain)(in)) != nil {
		in.Info = nil
	}
	return nil
}

// Raw gives the instruction's accounts and data. It fails unless every one of them is known.
func (in *Instruction) Raw(program solana.PublicKey) (accounts []solana.PublicKey, data []byte, ok bool) {
	table := baseline.ByID(program)
	switch {
	case in.memo != nil:
		return nil, []byte(*in.memo), table == nil || program == baseline.Memo
	case table == nil:
		return nil, nil, false
	case in.Type == "batch" && baseline.IsTokenProgram(program):
		return in.batch(program)
	}
	name, subTag := in.Type, []byte(nil)
	if toggle, ok := toggles[name]; ok {
		name, subTag = toggle.row, []byte{toggle.subTag}
	} else if strings.HasSuffix(name, "Extension") {
		return nil, nil, false
	}
	row := table.Instruction(name)
	if row == nil {
		return nil, nil, false
	}
	accounts, accountsOK := in.accounts(row, program)
	data, dataOK := in.data(row, program)
	if !accountsOK || !dataOK {
		return nil, nil, false
	}
	return accounts, append(data, subTag...), true
}

func (in *Instruction) accounts(row *baseline.Instruction, program solana.PublicKey) ([]solana.PublicKey, bool) {
	accounts := make([]solana.PublicKey, 0, len(row.Accounts))
	for _, account := range row.Accounts {
		if account.Name == "from" && in.isUnfunded() {
			break
		}
		raw := in.field(program, account.Name)
		if raw == nil && account.Signer {
			raw = in.Info["multisig"+strings.ToUpper(account.Name[:1])+account.Name[1:]]
		}
		key, ok := address(raw)
		if !ok {
			return nil, false
		}
		accounts = append(accounts, key)
	}
	if base, ok := address(in.Info["base"]); ok && in.Type == "createAccountWithSeed" && base != accounts[0] {
		accounts = append(accounts, base)
	}
	for _, list := range []string{"signers", "sourceAccounts"} {
		var more []solana.PublicKey
		if raw := in.Info[list]; raw != nil && fastjson.Unmarshal(raw, &more) != nil {
			return nil, false
		}
		accounts = append(accounts, more...)
	}
	return accounts, true
}

// isUnfunded reports the one instruction whose payer and amount a node leaves out when nothing is paid.
func (in *Instruction) isUnfunded() bool {
	return in.Type == "createAccountAllowPrefund" && in.Info["source"] == nil && in.Info["lamports"] == nil
}

func (in *Instruction) data(row *baseline.Instruction, program solana.PublicKey) ([]byte, bool) {
	values := make([]baseline.Value, len(row.Args))
	for i, arg := range row.Args {
		if arg.Name == "lamports" && in.isUnfunded() {
			continue
		}
		var ok bool
		if values[i], ok = value(arg, in.field(program, arg.Name)); !ok {
			return nil, false
		}
	}
	data := row.Encode(values...)
	var extensions []string
	if raw := in.Info["extensionTypes"]; raw != nil && fastjson.Unmarshal(raw, &extensions) != nil {
		return nil, false
	}
	for _, name := range extensions {
		index := slices.Index(extensionTypes, name)
		if index < 0 {
			return nil, false
		}
		data = binary.LittleEndian.AppendUint16(data, uint16(index))
	}
	return data, true
}

// field finds what the baseline table calls name.
func (in *Instruction) field(program solana.PublicKey, name string) json.RawMessage {
	if raw := in.Info[name]; raw != nil {
		return raw
	}
	spellings := tokenKeys
	switch program {
	case baseline.System:
		spellings = systemKeys
	case baseline.AssociatedToken:
		spellings = associatedTokenKeys
	}
	key, member, nested := strings.Cut(cmp.Or(spellings[in.Type+"."+name], spellings[name]), ".")
	if !nested {
		return in.Info[key]
	}
	var object info
	if fastjson.Unmarshal(in.Info[key], &object) != nil {
		return nil
	}
	return object[member]
}

func (in *Instruction) batch(program solana.PublicKey) (accounts []solana.PublicKey, data []byte, ok bool) {
	var items []Instruction
	if fastjson.Unmarshal(in.Info["instructions"], &items) != nil || len(items) == 0 {
		return nil, nil, false
	}
	data = baseline.ByID(program).Instruction("batch").Encode()
	for _, item := range items {
		if item.Type == "batch" {
			return nil, nil, false
		}
		itemAccounts, itemData, ok := item.Raw(program)
		count, length := len(itemAccounts), len(itemData)
		if !ok || count > math.MaxUint8 || length > math.MaxUint8 {
			return nil, nil, false
		}
		accounts = append(accounts, itemAccounts...)
		data = append(append(data, byte(count), byte(length)), itemData...)
	}
	return accounts, data, true
}

type info map[string]json.RawMessage

func value(arg baseline.Arg, raw json.RawMessage) (v baseline.Value, ok bool) {
	optional := arg.Type == baseline.OptionalU64 || arg.Type == baseline.OptionalAddress
	if raw == nil || string(raw) == "null" {
		return baseline.Value{None: true}, optional
	}
	text := string(bytes.Trim(raw, `"`))
	if index := slices.Index(authorityTypes, text); index >= 0 && arg.Name == "authorityType" {
		return baseline.Value{Number: uint64(index)}, true
	}
	var err error
	switch arg.Type {
	case baseline.Address, baseline.OptionalAddress:
		v.Address, ok = address(raw)
		return v, ok
	case baseline.Seed, baseline.Text:
		err = fastjson.Unmarshal(raw, &v.Text)
	case baseline.U8:
		v.Number, err = strconv.ParseUint(text, 10, 8)
	case baseline.U32:
		v.Number, err = strconv.ParseUint(text, 10, 32)
	default:
		v.Number, err = strconv.ParseUint(text, 10, 64)
	}
	return v, err == nil
}

func address(raw json.RawMessage) (solana.PublicKey, bool) {
	key, err := solana.PublicKeyFromBase58(string(bytes.Trim(raw, `"`)))
	return key, err == nil
}
