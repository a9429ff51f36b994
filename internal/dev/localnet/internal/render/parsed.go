package render

import (
	"unicode/utf8"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/dev/localnet/internal/wire"
)

var memoV1ProgramID = solana.MustPublicKeyFromBase58("Memo1UhkJRfHyvLMcVucJwxXeuD728EqVDDwQDxFMNo")

// IsMemoProgram reports whether id is a version of the Memo program.
func IsMemoProgram(id solana.PublicKey) bool {
	return id == solana.MemoProgramID || id == memoV1ProgramID
}

// form says how the validator shows one instruction.
type form struct {
	name string
	// accounts names the leading accounts; an empty name hides one.
	accounts []string
	// multisig is what the last account is called when signers follow it.
	multisig string
	fields   []field
}

// field reads an argument and writes it behind a comma. It reports false if the argument is not valid.
type field func(j *JSON, data *wire.Reader) bool

// parsedInstruction appends an unclosed object: the parsed form if there is one, else the partly decoded form.
func (j *JSON) parsedInstruction(in wire.Instruction, keys []solana.PublicKey) {
	program := keys[in.Program]
	accounts := make([]solana.PublicKey, len(in.Accounts))
	for i, position := range in.Accounts {
		accounts[i] = keys[position]
	}
	start := len(*j.S(`{"programId":`).Key(program))
	if !j.parse(program, accounts, in.Data) {
		*j = (*j)[:start]
		j.S(`,"accounts":`).Keys(accounts).S(`,"data":`).Base58(in.Data)
	}
}

func (j *JSON) parse(program solana.PublicKey, accounts []solana.PublicKey, data []byte) bool {
	r := wire.NewReader(data)
	switch {
	case program == solana.SystemProgramID:
		return j.S(`,"program":"system","parsed":`).form(systemForm(r.U32(), len(accounts)), accounts, r)
	case wire.IsTokenProgram(program):
		return j.S(`,"program":"spl-token","parsed":`).token(accounts, data)
	case program == solana.SPLAssociatedTokenAccountProgramID:
		if len(data) == 0 {
			r = wire.NewReader([]byte{0})
		}
		return j.S(`,"program":"spl-associated-token-account","parsed":`).form(associatedForms[r.U8()], accounts, r)
	case IsMemoProgram(program) && utf8.Valid(data):
		j.S(`,"program":"spl-memo","parsed":`).Text(data)
		return true
	}
	return false
}

func (j *JSON) token(accounts []solana.PublicKey, data []byte) bool {
	r := wire.NewReader(data)
	tag := r.U8()
	if tag != tokenBatch {
		return j.form(tokenForm(tag, data), accounts, r)
	}
	j.S(`{"type":"batch","info":{"instructions":[`)
	for separator := ""; r.Len() > 0; separator = "," {
		count, item := r.U8(), r.Raw(r.U8())
		if count > len(accounts) || len(item) == 0 || item[0] == tokenBatch || !j.S(separator).token(accounts[:count], item) {
			return false
		}
		accounts = accounts[count:]
	}
	j.S("]}}")
	return true
}

func (j *JSON) form(f form, accounts []solana.PublicKey, data *wire.Reader) bool {
	if f.name == "" || len(accounts) < len(f.accounts) {
		return false
	}
	opening := len(*j.S(`{"type":"`).S(f.name).S(`","info":`))
	for i, name := range f.accounts {
		if i == len(f.accounts)-1 && f.multisig != "" && len(accounts) > len(f.accounts) {
			name = f.multisig
			j.S(`,"signers":`).Keys(accounts[i+1:])
		}
		if name != "" {
			j.name(name).Key(accounts[i])
		}
	}
	for _, write := range f.fields {
		if !write(j, data) {
			return false
		}
	}
	(*j)[opening] = '{' // in place of the first comma
	j.S("}}")
	return !data.Short()
}

func (j *JSON) name(name string) *JSON { return j.S(`,"`).S(name).S(`":`) }

func number(name string) field {
	return func(j *JSON, data *wire.Reader) bool { j.name(name).U(data.U64()); return true }
}

func small(name string) field {
	return func(j *JSON, data *wire.Reader) bool { j.name(name).I(data.U8()); return true }
}

func address(name string) field {
	return func(j *JSON, data *wire.Reader) bool { j.name(name).Key(data.Key()); return true }
}

func seed(name string) field {
	return func(j *JSON, data *wire.Reader) bool {
		text := data.Raw(int(data.U64()))
		j.name(name).Text(text)
		return utf8.Valid(text)
	}
}

// optional reads a flag byte and, if it is set, the field; else it writes absent.
func optional(present field, absent string) field {
	return func(j *JSON, data *wire.Reader) bool {
		flag := data.U8()
		if flag == 1 {
			return present(j, data)
		}
		j.S(absent)
		return flag == 0
	}
}

func amount(j *JSON, data *wire.Reader) bool {
	j.S(`,"amount":"`).U(data.U64()).S(`"`)
	return true
}

func checkedAmount(j *JSON, data *wire.Reader) bool {
	j.name("tokenAmount").TokenAmount(data.U64(), uint8(data.U8()))
	return true
}

func authorityType(j *JSON, data *wire.Reader) bool {
	kind := data.U8()
	if kind >= len(authorityTypes) {
		return false
	}
	j.S(`,"authorityType":"`).S(authorityTypes[kind]).S(`"`)
	return true
}

// extensionTypes knows the one extension that the associated token account program asks for.
func extensionTypes(j *JSON, data *wire.Reader) bool {
	const immutableOwner = 7
	if data.Len() == 0 {
		return true
	}
	j.S(`,"extensionTypes":["immutableOwner"]`)
	return data.U16() == immutableOwner && data.Len() == 0
}

func noLamports(_ *JSON, data *wire.Reader) bool { return data.U64() == 0 }
