package forwarder

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/sandbox"
)

const (
	opMove        = 0xfd
	opStopIfEmpty = 0xfe
)

// Vault is where a Run's value may go unless it names another.
var Vault = solana.MustPublicKeyFromBase58("Vau1t11111111111111111111111111111111111111")

// Signer is a new address for which the program at ID can sign, as creating an account needs.
type Signer struct {
	Address solana.PublicKey
	seed    [8]byte
	bump    uint8
}

// NewSigner makes one.
func NewSigner() Signer {
	var s Signer
	_, _ = rand.Read(s.seed[:])
	s.Address, s.bump, _ = solana.FindProgramAddress([][]byte{s.seed[:]}, ID)
	return s
}

// Run is one call of the program.
type Run struct {
	// Program is ID, Name is Bounded and Vault is Vault, unless set.
	Program solana.PublicKey
	Name    string
	Vault   solana.PublicKey
	User    solana.PublicKey

	// MaxLamports, and MaxTokens of Mint, are what a Bounded run promises.
	MaxLamports, MaxTokens uint64
	Mint                   solana.PublicKey

	// OnlyIf names an account without whose lamports the run does nothing, so that a landing can differ from its trial.
	OnlyIf solana.PublicKey
	Signer Signer
	Calls  []solana.Instruction
	// Move takes lamports straight from an account that the program owns, with no call.
	Move *Move
}

// Move is a direct change of two balances.
type Move struct {
	From, To solana.PublicKey
	Lamports uint64
}

// Instruction gives the run as a call, to nest it in another.
func (r Run) Instruction() solana.Instruction {
	r, accounts, script := r.compile()
	tag := discriminator(r.Name)
	data := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(tag[:], r.MaxLamports), r.MaxTokens)
	data = append(append(data, r.Signer.seed[:]...), r.Signer.bump)
	data = binary.LittleEndian.AppendUint32(data, uint32(len(script)))
	return solana.NewInstruction(r.Program, accounts, append(data, script...))
}

// Request gives the run as an agent names it.
func (r Run) Request() sandbox.InstructionRequest {
	r, accounts, script := r.compile()
	quoted := func(format string, value any) json.RawMessage { return fmt.Appendf(nil, `"`+format+`"`, value) }
	request := sandbox.InstructionRequest{
		Program: r.Program.String(), Instruction: r.Name, Accounts: map[string]string{},
		Args: map[string]json.RawMessage{
			"maxLamports": quoted("%d", r.MaxLamports), "maxTokens": quoted("%d", r.MaxTokens),
			"seed": quoted("%d", binary.LittleEndian.Uint64(r.Signer.seed[:])), "bump": quoted("%d", r.Signer.bump), "script": quoted("0x%x", script),
		},
	}
	for i, name := range append([]string{"user", "vault", "mint"}, slots...) {
		request.Accounts[name] = accounts[i].PublicKey.String()
	}
	for _, account := range accounts[len(request.Accounts):] {
		request.RemainingAccounts = append(request.RemainingAccounts, sandbox.RemainingAccount{Address: account.PublicKey.String(), Writable: account.IsWritable})
	}
	return request
}

func (r Run) compile() (Run, solana.AccountMetaSlice, []byte) {
	r.Program, r.Name, r.Vault = cmp.Or(r.Program, ID), cmp.Or(r.Name, Bounded), cmp.Or(r.Vault, Vault)
	if r.Signer.Address.IsZero() {
		r.Signer.seed, r.Signer.bump = idleSigner(r.Program)
	}
	table := accountTable{accounts: solana.AccountMetaSlice{solana.Meta(r.User).WRITE().SIGNER(), solana.Meta(r.Vault).WRITE(), solana.Meta(r.Mint)}}
	table.nextSlot = len(table.accounts)
	for range slots {
		table.accounts = append(table.accounts, solana.Meta(r.Vault).WRITE())
	}
	table.slotsEnd = len(table.accounts)
	var script []byte
	if !r.OnlyIf.IsZero() {
		script = append(script, opStopIfEmpty, table.index(r.OnlyIf, false))
	}
	for _, call := range r.Calls {
		script = table.appendCall(script, call)
	}
	if r.Move != nil {
		script = append(script, opMove, table.index(r.Move.From, true), table.index(r.Move.To, true))
		script = binary.LittleEndian.AppendUint64(script, r.Move.Lamports)
	}
	return r, table.accounts, script
}

// idleSigner gives valid seeds for a run that signs for nobody, since the program always passes some.
func idleSigner(program solana.PublicKey) (seed [8]byte, bump uint8) {
	_, bump, _ = solana.FindProgramAddress([][]byte{seed[:]}, program)
	return seed, bump
}

// accountTable puts writable accounts in the named slots while those last, and the rest after them.
type accountTable struct {
	accounts           solana.AccountMetaSlice
	nextSlot, slotsEnd int
}

func (t *accountTable) index(address solana.PublicKey, writable bool) byte {
	if i := slices.IndexFunc(t.accounts, func(m *solana.AccountMeta) bool { return m.PublicKey == address && (m.IsWritable || !writable) }); i >= 0 {
		return byte(i)
	}
	if writable && t.nextSlot < t.slotsEnd {
		t.accounts[t.nextSlot] = solana.Meta(address).WRITE()
		t.nextSlot++
		return byte(t.nextSlot - 1)
	}
	t.accounts = append(t.accounts, solana.NewAccountMeta(address, writable, false))
	return byte(len(t.accounts) - 1)
}

func (t *accountTable) appendCall(script []byte, call solana.Instruction) []byte {
	data, err := call.Data()
	if err != nil {
		panic(err)
	}
	script = binary.LittleEndian.AppendUint16(append(script, t.index(call.ProgramID(), false), byte(len(call.Accounts()))), uint16(len(data)))
	for _, account := range call.Accounts() {
		var flags byte
		if account.IsWritable {
			flags |= 1
		}
		if account.IsSigner {
			flags |= 2
		}
		script = append(script, t.index(account.PublicKey, account.IsWritable), flags)
	}
	return append(script, data...)
}
