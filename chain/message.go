package chain

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/programs/system"

	"paddock/chain/internal/build"
	"paddock/internal/base/lookup"
	"paddock/sandbox"
)

const (
	maxSizeV0       = 1232
	maxMessageKeys  = build.MaxMessageKeys
	maxMessageCalls = 64
	// v1 has no default for this limit, so it gets the one that v0 implies.
	loadedDataLimitV1 = 64 << 20
	firstByteV1       = 0x81
)

// Envelope is what a transaction holds besides its instructions.
type Envelope struct {
	Payer     solana.PublicKey
	Blockhash solana.Hash
	// Memo, unless empty, follows the instructions. It keeps two equal actions from being one transaction.
	Memo      string
	UnitLimit uint32
	// UnitPrice is in micro-lamports for each unit of the limit.
	UnitPrice uint64
	// DataLimit caps the bytes of accounts and programs that the transaction loads. Zero is the network's most, 64 MiB,
	// which lowers the transaction's priority as 16,384 more compute units would.
	DataLimit uint32
	// Tip, unless zero, is paid after the memo, where [Trace.Tip] finds it.
	Tip Tip
	// Format is "v0", "v1", or empty for v0 when that fits.
	Format string
}

// Unsigned is a compiled transaction that only its payer must sign.
type Unsigned struct {
	// Message is what is signed.
	Message []byte
	// Writable lists the writable accounts in the message's order, the payer first.
	Writable []solana.PublicKey
}

// Wire gives the transaction's bytes. A zero signature serves for a simulation.
func (u *Unsigned) Wire(signature solana.Signature) []byte {
	if u.Message[0] == firstByteV1 {
		return slices.Concat(u.Message, signature[:])
	}
	return slices.Concat([]byte{1}, signature[:], u.Message)
}

// Compile makes a transaction of the instructions. One that is too large or needs another signer is a *sandbox.Refusal.
// Lookup tables that the builder has read for a route are used where v0 needs them.
func Compile(instructions []solana.Instruction, envelope Envelope) (*Unsigned, error) {
	if envelope.Format == sandbox.FormatV1 {
		return compileAs(solana.MessageVersionV1, instructions, &envelope, nil)
	}
	unsigned, err := compileAs(solana.MessageVersionV0, instructions, &envelope, nil)
	if tables := tablesOf(instructions); err != nil && len(tables) > 0 {
		unsigned, err = compileAs(solana.MessageVersionV0, instructions, &envelope, tables)
	}
	if err != nil && envelope.Format != sandbox.FormatV0 {
		return compileAs(solana.MessageVersionV1, instructions, &envelope, nil)
	}
	return unsigned, err
}

func compileAs(version solana.MessageVersion, instructions []solana.Instruction, envelope *Envelope, tables []lookup.Table) (*Unsigned, error) {
	message := solana.Message{RecentBlockhash: envelope.Blockhash}
	if _, err := message.SetVersion(version); err != nil {
		return nil, fmt.Errorf("compile transaction: %w", err)
	}
	all := make([]solana.Instruction, 0, len(instructions)+5)
	limit, signatures, hint := maxSizeV0, 1+solana.SignatureLength, `Leave out "transactionFormat", or split the work over several actions.`
	if version == solana.MessageVersionV1 {
		message.TransactionConfig = envelope.configV1()
		limit, signatures, hint = solana.MaxTransactionSizeV1, solana.SignatureLength, "Split the work over several actions."
	} else {
		all = envelope.appendBudget(all)
	}
	all = append(all, instructions...)
	if envelope.Memo != "" {
		all = append(all, solana.NewInstruction(solana.MemoProgramID, nil, []byte(envelope.Memo)))
	}
	if tip := envelope.Tip; tip.Lamports > 0 {
		all = append(all, system.NewTransferInstruction(uint64(tip.Lamports), envelope.Payer, tip.Account).Build())
	}
	writable, err := layOutKeys(&message, envelope.Payer, all)
	if err != nil {
		return nil, err
	}
	ownKeys, writableKeys := len(message.AccountKeys), message.AccountKeys[:writable:writable]
	if len(tables) > 0 {
		ownKeys, writableKeys = moveKeysToTables(&message, writable, all, tables)
	}
	if err := layOutCalls(&message, all); err != nil {
		return nil, err
	}
	message.AccountKeys = message.AccountKeys[:ownKeys]
	encoded, err := message.MarshalBinary()
	if err != nil {
		return nil, fmt.Errorf("compile transaction: %w", err)
	}
	if size := len(encoded) + signatures; size > limit {
		return nil, build.Invalid("The transaction is %d bytes; its format holds %d.", size, limit).WithHint("%s", hint)
	}
	return &Unsigned{Message: encoded, Writable: writableKeys}, nil
}

func (e *Envelope) appendBudget(all []solana.Instruction) []solana.Instruction {
	const setLimit, setPrice, setDataLimit = 2, 3, 4
	all = append(all, solana.NewInstruction(solana.ComputeBudget, nil, binary.LittleEndian.AppendUint32([]byte{setLimit}, e.UnitLimit)))
	if e.UnitPrice > 0 {
		all = append(all, solana.NewInstruction(solana.ComputeBudget, nil, binary.LittleEndian.AppendUint64([]byte{setPrice}, e.UnitPrice)))
	}
	if e.DataLimit > 0 {
		all = append(all, solana.NewInstruction(solana.ComputeBudget, nil, binary.LittleEndian.AppendUint32([]byte{setDataLimit}, e.DataLimit)))
	}
	return all
}

// configV1 turns the price into the total fee that v0 would charge for it, which is what v1 states.
func (e *Envelope) configV1() solana.TransactionConfig {
	const micro = 1_000_000
	config := solana.TransactionConfig{}.WithComputeUnitLimit(e.UnitLimit).WithLoadedAccountsDataSizeLimit(cmp.Or(e.DataLimit, loadedDataLimitV1))
	if e.UnitPrice == 0 {
		return config
	}
	high, low := bits.Mul64(e.UnitPrice, uint64(e.UnitLimit))
	low, carry := bits.Add64(low, micro-1, 0)
	if high += carry; high >= micro {
		return config.WithPriorityFee(math.MaxUint64)
	}
	fee, _ := bits.Div64(high, low, micro)
	return config.WithPriorityFee(fee)
}

// layOutKeys orders the keys as payer, writable, read-only, and says how many are writable.
// With at most 64 keys a scan is quicker than a map.
func layOutKeys(message *solana.Message, payer solana.PublicKey, all []solana.Instruction) (int, error) {
	keys := append(make([]solana.PublicKey, 0, 8), payer)
	add := func(key solana.PublicKey) {
		if len(keys) <= maxMessageKeys && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	for _, instruction := range all {
		for _, account := range instruction.Accounts() {
			if account.IsSigner && account.PublicKey != payer {
				return 0, build.ForeignSigner("The transaction", account.PublicKey)
			}
			if account.IsWritable {
				add(account.PublicKey)
			}
		}
	}
	writable := len(keys)
	for _, instruction := range all {
		add(instruction.ProgramID())
		for _, account := range instruction.Accounts() {
			add(account.PublicKey)
		}
	}
	if len(keys) > maxMessageKeys || len(all) > maxMessageCalls {
		return 0, build.Invalid("A transaction holds at most %d accounts and %d instructions, set-up included.", maxMessageKeys, maxMessageCalls).
			WithHint("Split the work over several actions.")
	}
	message.AccountKeys = keys
	message.Header = solana.MessageHeader{NumRequiredSignatures: 1, NumReadonlyUnsignedAccounts: uint8(len(keys) - writable)}
	return writable, nil
}

func layOutCalls(message *solana.Message, all []solana.Instruction) error {
	index := func(key solana.PublicKey) uint16 { return uint16(slices.Index(message.AccountKeys, key)) }
	message.Instructions = make([]solana.CompiledInstruction, len(all))
	for i, instruction := range all {
		data, err := instruction.Data()
		if err != nil {
			return fmt.Errorf("compile instruction %d: %w", i, err)
		}
		accounts := instruction.Accounts()
		if len(accounts) > math.MaxUint8 || len(data) > solana.MaxTransactionSizeV1 {
			return build.Invalid("An instruction with %d accounts and %d bytes of data fits in no transaction.", len(accounts), len(data)).
				WithHint("Pass fewer accounts or shorter arguments.")
		}
		compiled := solana.CompiledInstruction{ProgramIDIndex: index(instruction.ProgramID()), Accounts: make([]uint16, len(accounts)), Data: data}
		for j, account := range accounts {
			compiled.Accounts[j] = index(account.PublicKey)
		}
		message.Instructions[i] = compiled
	}
	return nil
}
