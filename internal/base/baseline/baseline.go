// Package baseline is the one table of the programs that every sandbox may use: System, Token, Token-2022,
// Associated Token, Memo and Compute Budget. The guard, the decoder and the builder all read it.
package baseline

import (
	"bytes"

	"github.com/gagliardetto/solana-go"
)

// The baseline programs' ids, and the mints that wrap SOL.
var (
	System          = solana.MustPublicKeyFromBase58("11111111111111111111111111111111")
	Token           = solana.MustPublicKeyFromBase58("TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA")
	Token2022       = solana.MustPublicKeyFromBase58("TokenzQdBNbLqP5VEhdkAS6EPFLC1PHnBqCXEpPxuEb")
	AssociatedToken = solana.MustPublicKeyFromBase58("ATokenGPvbdGVxr1b2hvZbsiqW5xWH25efTNsLJA8knL")
	Memo            = solana.MustPublicKeyFromBase58("MemoSq4gqABAXKb96qnH8TysNcWxMyWCqXgDLGmfcHr")
	ComputeBudget   = solana.MustPublicKeyFromBase58("ComputeBudget111111111111111111111111111111")

	WrappedSOL     = solana.MustPublicKeyFromBase58("So11111111111111111111111111111111111111112")
	WrappedSOL2022 = solana.MustPublicKeyFromBase58("9pan9bMn5HatX4EJdBwg9VgCa7Uz5HL8N1m5D3NdXejP")
)

// Use says who may make a call.
type Use uint8

// An instruction is refused everywhere unless the table says otherwise.
const (
	Refused Use = iota
	// ByAgent may be named in a request, and called by an enabled program.
	ByAgent
	// ByProgram passes only beneath another program.
	ByProgram
	// ByBuilder is added by Paddock itself.
	ByBuilder
)

// Program is one baseline program.
type Program struct {
	ID           solana.PublicKey
	Name         string
	Aliases      []string
	Instructions []*Instruction
}

// Instruction is one row of the table. Names are those of a node's parsed form.
type Instruction struct {
	Name string
	// Tag starts the instruction's data; Args follow it.
	Tag      []byte
	Args     []Arg
	Accounts []Account
	Use      Use
}

// Account is one of an instruction's accounts.
type Account struct {
	Name     string
	Writable bool
	Signer   bool
}

// Programs lists the baseline.
var Programs = []*Program{
	{ID: System, Name: "System", Aliases: []string{"System Program"}, Instructions: systemInstructions},
	{ID: Token, Name: "Token", Aliases: []string{"SPL Token", "Token Program"}, Instructions: tokenInstructions},
	{ID: Token2022, Name: "Token-2022", Aliases: []string{"SPL Token-2022"}, Instructions: token2022Instructions},
	{
		ID: AssociatedToken, Name: "Associated Token", Instructions: associatedTokenInstructions,
		Aliases: []string{"ATA", "Associated Token Account", "SPL Associated Token Account"},
	},
	{ID: Memo, Name: "Memo", Aliases: []string{"SPL Memo"}, Instructions: memoInstructions},
	{ID: ComputeBudget, Name: "Compute Budget", Instructions: computeBudgetInstructions},
}

// ByID gives the baseline program with that id, or nil.
func ByID(id solana.PublicKey) *Program {
	for _, program := range Programs {
		if program.ID == id {
			return program
		}
	}
	return nil
}

// IsTokenProgram reports whether id is Token or Token-2022.
func IsTokenProgram(id solana.PublicKey) bool { return id == Token || id == Token2022 }

// IsWrappedSOL reports whether a mint's accounts hold lamports.
func IsWrappedSOL(mint solana.PublicKey) bool { return mint == WrappedSOL || mint == WrappedSOL2022 }

// Match gives the instruction that data starts with, or nil.
func (p *Program) Match(data []byte) *Instruction {
	if p.ID == AssociatedToken && len(data) == 0 {
		return p.Instructions[0] // The oldest clients send create with no tag.
	}
	for _, instruction := range p.Instructions {
		if bytes.HasPrefix(data, instruction.Tag) {
			return instruction
		}
	}
	return nil
}

// Instruction gives the instruction with exactly that name, or nil.
func (p *Program) Instruction(name string) *Instruction {
	for _, instruction := range p.Instructions {
		if instruction.Name == name {
			return instruction
		}
	}
	return nil
}

// Position gives the index of the named account, or -1.
func (i *Instruction) Position(account string) int {
	for position := range i.Accounts {
		if i.Accounts[position].Name == account {
			return position
		}
	}
	return -1
}
