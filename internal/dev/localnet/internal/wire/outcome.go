package wire

import (
	"regexp"

	"github.com/gagliardetto/solana-go"
)

// Outcome is the runtime's report on one transaction.
type Outcome struct {
	Err        Failure
	Fee        uint64
	Units      uint64
	LoadedSize int
	Logs       [][]byte
	// Inner holds the calls beneath each top-level instruction.
	Inner [][]Instruction
	// Returned is the returning program's id and then its data, or empty.
	Returned []byte
	// Encoded is the report as it was read.
	Encoded []byte
}

// Outcome reads a report as the bridge writes it.
func (r *Reader) Outcome() Outcome {
	start := r.rest
	o := Outcome{Err: Failure(r.Bytes()), Fee: r.U64(), Units: r.U64(), LoadedSize: r.U32()}
	o.Logs = make([][]byte, r.U32())
	for i := range o.Logs {
		o.Logs[i] = r.Bytes()
	}
	o.Inner = make([][]Instruction, r.U32())
	for i := range o.Inner {
		o.Inner[i] = make([]Instruction, r.U32())
		for j := range o.Inner[i] {
			o.Inner[i][j] = Instruction{StackHeight: r.U32(), Program: r.U32(), Accounts: r.Bytes(), Data: r.Bytes()}
		}
	}
	o.Returned = r.Bytes()
	o.Encoded = start[:len(start)-len(r.rest)]
	return o
}

// Failure is a transaction error as Rust prints it, such as "InstructionError(0, Custom(1))". Empty is success.
type Failure string

// The failures that are found before a transaction reaches the runtime.
const (
	AlreadyProcessed  Failure = "AlreadyProcessed"
	BlockhashNotFound Failure = "BlockhashNotFound"
	SignatureFailure  Failure = "SignatureFailure"
)

var failureForms = []struct {
	rust *regexp.Regexp
	json string
}{
	{regexp.MustCompile(`^InstructionError\((\d+), Custom\((\d+)\)\)$`), `{"InstructionError":[$1,{"Custom":$2}]}`},
	{regexp.MustCompile(`^InstructionError\((\d+), (\w+).*$`), `{"InstructionError":[$1,"$2"]}`},
	{regexp.MustCompile(`^(\w+) \{ (\w+): (\d+) \}$`), `{"$1":{"$2":$3}}`},
	{regexp.MustCompile(`^(\w+)\((\d+)\)$`), `{"$1":$2}`},
}

// JSON is the failure as the validator's `err` field.
func (f Failure) JSON() string {
	if f == "" {
		return "null"
	}
	for _, form := range failureForms {
		if form.rust.MatchString(string(f)) {
			return form.rust.ReplaceAllString(string(f), form.json)
		}
	}
	return `"` + string(f) + `"`
}

// TokenBalance is a token account's balance beside a transaction.
type TokenBalance struct {
	// Index is the account's position among the transaction's keys.
	Index                int
	Mint, Owner, Program solana.PublicKey
	Amount               uint64
	Decimals             uint8
}

// Balances are those of a transaction's accounts at one moment, in the order of its keys.
type Balances struct {
	Lamports []uint64
	Tokens   []TokenBalance
}

// BalancesOf reads the balances of keys. As on a validator, tokens are listed only if a token program is among them.
func BalancesOf(keys []solana.PublicKey, read func(solana.PublicKey) *Account) Balances {
	balances := Balances{Lamports: make([]uint64, len(keys))}
	namesTokenProgram := false
	for i, key := range keys {
		account := read(key)
		balances.Lamports[i] = account.Balance()
		namesTokenProgram = namesTokenProgram || IsTokenProgram(key)
		if holding, ok := account.Holding(); ok {
			if _, decimals, ok := read(holding.Mint).Mint(); ok {
				balances.Tokens = append(balances.Tokens, TokenBalance{i, holding.Mint, holding.Owner, account.Owner, holding.Amount, decimals})
			}
		}
	}
	if !namesTokenProgram {
		balances.Tokens = nil
	}
	return balances
}

// Receipt is all that is known of a transaction that ran.
type Receipt struct {
	Tx        *Transaction
	Outcome   Outcome
	Pre, Post Balances
}

// Receipt appends a receipt.
func (w *Writer) Receipt(receipt *Receipt) *Writer {
	tx := receipt.Tx
	w.Bytes(tx.Raw).U32(len(tx.Keys) - tx.StaticKeys)
	for _, key := range tx.Keys[tx.StaticKeys:] {
		w.Key(key)
	}
	w.Raw(receipt.Outcome.Encoded...)
	for _, balances := range []Balances{receipt.Pre, receipt.Post} {
		for _, lamports := range balances.Lamports {
			w.U64(lamports)
		}
		w.U32(len(balances.Tokens))
		for _, t := range balances.Tokens {
			w.Raw(byte(t.Index)).Key(t.Mint).Key(t.Owner).Key(t.Program).U64(t.Amount).Raw(t.Decimals)
		}
	}
	return w
}

// Receipt reads a receipt.
func (r *Reader) Receipt() (*Receipt, error) {
	tx, err := Parse(r.Bytes())
	if err != nil {
		return nil, err
	}
	for range r.U32() {
		tx.Keys = append(tx.Keys, r.Key())
	}
	return &Receipt{Tx: tx, Outcome: r.Outcome(), Pre: r.balances(len(tx.Keys)), Post: r.balances(len(tx.Keys))}, nil
}

func (r *Reader) balances(keys int) Balances {
	balances := Balances{Lamports: make([]uint64, keys)}
	for i := range balances.Lamports {
		balances.Lamports[i] = r.U64()
	}
	for range r.U32() {
		balances.Tokens = append(balances.Tokens, TokenBalance{r.U8(), r.Key(), r.Key(), r.Key(), r.U64(), byte(r.U8())})
	}
	return balances
}
