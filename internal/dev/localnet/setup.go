package localnet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/programs/system"

	"paddock/internal/dev/localnet/internal/svm"
	"paddock/internal/dev/localnet/internal/wire"
)

const faucetLamports = 1_000_000_000 * solana.LAMPORTS_PER_SOL

// Account is an account's state: Lamports, Owner, Executable and Data.
type Account = wire.Account

// Account returns a copy of an account's newest state, or nil if it does not exist.
func (c *Chain) Account(address solana.PublicKey) *Account {
	stored := c.stored(address)
	if stored == nil {
		return nil
	}
	return copyAccount(stored)
}

func copyAccount(account *Account) *Account {
	if account.Balance() == 0 {
		return nil
	}
	copied := *account
	copied.Data = bytes.Clone(account.Data)
	return &copied
}

func (c *Chain) stored(address solana.PublicKey) *Account {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.ledger.Account(address)
}

// Balance is an account's newest balance in lamports.
func (c *Chain) Balance(address solana.PublicKey) uint64 { return c.stored(address).Balance() }

// Rent is the balance that makes an account of that size exempt from rent.
func (o *Outsider) Rent(size int) uint64 {
	return rentFor(o.cluster.Account(solana.SysVarRentPubkey), uint64(size))
}

func rentFor(sysvar *Account, size uint64) uint64 {
	const accountOverhead = 128
	perByte, years := binary.LittleEndian.Uint64(sysvar.Data), math.Float64frombits(binary.LittleEndian.Uint64(sysvar.Data[8:]))
	return (accountOverhead + size) * uint64(float64(perByte)*years)
}

// SetAccount replaces an account, with no transaction. Nil, or no lamports, removes it.
func (c *Chain) SetAccount(address solana.PublicKey, account *Account) error {
	return c.SetAccounts(map[solana.PublicKey]*Account{address: account})
}

// SetAccounts is SetAccount for many accounts, in one slot.
func (c *Chain) SetAccounts(accounts map[solana.PublicKey]*Account) error {
	p := plan{setup: true}
	for address, account := range accounts {
		if current := c.stored(address); current != nil && current.Owner == sysvarOwner && (account.Balance() == 0 || len(account.Data) != len(current.Data)) {
			return fmt.Errorf("set account %s: a sysvar must keep its %d bytes", address, len(current.Data))
		}
		p.writes = append(p.writes, wire.Write{Address: address, Account: copyAccount(account)})
	}
	c.turn.Lock()
	defer c.turn.Unlock()
	return c.produceWithWrites(p)
}

// produceWithWrites is produce for writes that the runtime does not have yet. If it refuses one, none is kept.
func (c *Chain) produceWithWrites(p plan) error {
	if err := c.mirror(p.writes); err != nil {
		for i, write := range p.writes {
			p.writes[i].Account = c.ledger.Account(write.Address)
		}
		return errors.Join(err, c.mirror(p.writes))
	}
	_, err := c.produce(p)
	return err
}

// AddProgram deploys a compiled program at an address, replacing what is there.
func (c *Chain) AddProgram(id solana.PublicKey, elf []byte) error {
	dataAddress, _, err := solana.FindProgramAddress([][]byte{id[:]}, solana.BPFLoaderUpgradeableProgramID)
	if err != nil {
		return err
	}
	if !bytes.HasPrefix(elf, []byte("\x7fELF")) {
		return fmt.Errorf("deploy %s: not a compiled program (ELF)", id)
	}
	c.turn.Lock()
	defer c.turn.Unlock()
	if data := c.ledger.Account(dataAddress); data != nil && c.ledger.Account(id) != nil && bytes.HasSuffix(data.Data, elf) {
		return nil
	}
	var batch svm.Batch
	batch.AddProgram(id, elf)
	batch.GetAccount(dataAddress)
	batch.GetAccount(id)
	results, err := c.runtime.Run(&batch)
	if err != nil {
		return err
	}
	if err := results.Refusal(); err != nil {
		before := []wire.Write{{Address: dataAddress, Account: c.ledger.Account(dataAddress)}, {Address: id, Account: c.ledger.Account(id)}}
		return errors.Join(fmt.Errorf("deploy %s: %w", id, err), c.mirror(before))
	}
	_, err = c.produce(plan{setup: true, writes: []wire.Write{{Address: dataAddress, Account: results.Account()}, {Address: id, Account: results.Account()}}})
	return err
}

// Airdrop transfers lamports from the faucet, as Send does.
func (o *Outsider) Airdrop(to solana.PublicKey, lamports uint64) (solana.Signature, error) {
	return o.cluster.Send([]solana.Instruction{system.NewTransferInstruction(lamports, o.cluster.Faucet(), to).Build()})
}

// TransactionError is a transaction's failure in the runtime.
type TransactionError struct {
	// Err is the validator's `err`, as JSON.
	Err  string
	Logs []string
}

func (e *TransactionError) Error() string {
	message := "transaction failed: " + e.Err
	for _, line := range e.Logs {
		message += "\n  " + line
	}
	return message
}

// Send signs the instructions and lands them at once, in a set-up block of their own, even while slots are paused.
// The first signer pays, or the faucet if there is none; the faucet also signs wherever it is named. A transaction
// that fails returns a *TransactionError, and has landed if it could pay its fee.
func (c *Chain) Send(instructions []solana.Instruction, signers ...solana.PrivateKey) (solana.Signature, error) {
	signers = append(signers[:len(signers):len(signers)], c.faucet)
	c.turn.Lock()
	defer c.turn.Unlock()
	tx, err := sign(instructions, c.ledger.Tip().Hash, signers)
	if err != nil {
		return solana.Signature{}, fmt.Errorf("build a transaction: %w", err)
	}
	receipts, err := c.produce(plan{setup: true, transactions: []*wire.Transaction{tx}})
	if err != nil {
		return solana.Signature{}, err
	}
	if outcome := receipts[0].Outcome; outcome.Err != "" {
		return tx.Signatures[0], &TransactionError{Err: outcome.Err.JSON(), Logs: logLines(outcome)}
	}
	return tx.Signatures[0], nil
}

// Sign makes a legacy transaction. The first signer pays, and the others sign where they are named.
func Sign(instructions []solana.Instruction, blockhash solana.Hash, signers []solana.PrivateKey) (*solana.Transaction, error) {
	tx, err := solana.NewTransaction(instructions, blockhash, solana.TransactionPayer(signers[0].PublicKey()))
	if err != nil {
		return nil, err
	}
	_, err = tx.Sign(func(key solana.PublicKey) *solana.PrivateKey {
		for i := range signers {
			if bytes.HasSuffix(signers[i], key[:]) { // a private key ends with its public key, which is slow to derive
				return &signers[i]
			}
		}
		return nil
	})
	return tx, err
}

func sign(instructions []solana.Instruction, blockhash solana.Hash, signers []solana.PrivateKey) (*wire.Transaction, error) {
	tx, err := Sign(instructions, blockhash, signers)
	if err != nil {
		return nil, err
	}
	raw, err := tx.MarshalBinary()
	if err != nil {
		return nil, err
	}
	return wire.Parse(raw)
}
