package forwarder

import (
	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/baseline"
)

// Baseline makes a call of a baseline program from its row of the table. Accounts past the row's are read-only.
// An argument is a uint64, an int, an address, a string, or nil for an option that is absent.
func Baseline(program solana.PublicKey, name string, accounts []solana.PublicKey, args ...any) solana.Instruction {
	op := baseline.ByID(program).Instruction(name)
	metas := make(solana.AccountMetaSlice, len(accounts))
	for i, address := range accounts {
		metas[i] = solana.Meta(address)
		if i < len(op.Accounts) {
			metas[i].IsWritable, metas[i].IsSigner = op.Accounts[i].Writable, op.Accounts[i].Signer
		}
	}
	values := make([]baseline.Value, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case uint64:
			values[i].Number = arg
		case int:
			values[i].Number = uint64(arg)
		case solana.PublicKey:
			values[i].Address = arg
		case string:
			values[i].Text = arg
		default:
			values[i].None = true
		}
	}
	return solana.NewInstruction(program, metas, op.Encode(values...))
}

// Batch wraps calls of one token program in a single call.
func Batch(items ...solana.Instruction) solana.Instruction {
	program := items[0].ProgramID()
	var accounts solana.AccountMetaSlice
	data := baseline.ByID(program).Instruction("batch").Encode()
	for _, item := range items {
		itemData, _ := item.Data()
		accounts = append(accounts, item.Accounts()...)
		data = append(append(data, byte(len(item.Accounts())), byte(len(itemData))), itemData...)
	}
	return solana.NewInstruction(program, accounts, data)
}
