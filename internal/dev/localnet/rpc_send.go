package localnet

import (
	"bytes"
	"cmp"
	"errors"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/dev/localnet/internal/render"
	"paddock/internal/dev/localnet/internal/wire"
)

func (r *request) transaction() (*wire.Transaction, error) {
	var text string
	if err := r.param(0, &text); err != nil {
		return nil, err
	}
	raw, err := decodeText(text, r.Encoding, solana.MaxTransactionSizeV1)
	if err != nil {
		return nil, err
	}
	tx, err := wire.Parse(raw)
	if err != nil {
		return nil, invalid("%v", err)
	}
	return tx, nil
}

func (r *request) sendTransaction() error {
	tx, err := r.transaction()
	if err != nil {
		return err
	}
	if r.SkipPreflight {
		err = r.resolveOnly(tx)
	} else {
		err = r.preflight(tx)
	}
	if err != nil {
		return err
	}
	if r.sends != Drop {
		r.chain.pool.add(sent{tx: tx, verified: !r.SkipPreflight, delivery: r.sends})
	}
	r.out.Signature(tx.Signatures[0])
	return nil
}

func (r *request) resolveOnly(tx *wire.Transaction) error {
	r.chain.mu.RLock()
	defer r.chain.mu.RUnlock()
	return r.resolve(tx, "processed")
}

func (r *request) resolve(tx *wire.Transaction, commitment string) error {
	if err := r.locate(commitment); err != nil {
		return err
	}
	if err := tx.Resolve(r.account); err != nil {
		return invalid("%v", err)
	}
	return nil
}

func (r *request) preflight(tx *wire.Transaction) error {
	if err := r.checkHealth(); err != nil {
		return err
	}
	if !signaturesHold(tx) {
		return unloadedPreflight(wire.SignatureFailure)
	}
	r.chain.turn.RLock()
	defer r.chain.turn.RUnlock()
	if err := r.resolve(tx, r.PreflightCommitment); err != nil {
		return err
	}
	s, err := r.simulate(tx, "")
	if err != nil || s.Outcome.Err == "" {
		return err
	}
	return preflightFailure(s)
}

func unloadedPreflight(reason wire.Failure) *rpcError {
	return preflightFailure(&simulation{Receipt: &wire.Receipt{Outcome: wire.Outcome{Err: reason}}})
}

func preflightFailure(s *simulation) *rpcError {
	var data render.JSON
	s.write(&data)
	data.S(`,"accounts":null,"innerInstructions":null,"replacementBlockhash":null}`)
	return &rpcError{codePreflight, "Transaction simulation failed: " + describe(s.Outcome), string(data)}
}

var failureMessages = map[wire.Failure]string{
	wire.AlreadyProcessed:        "This transaction has already been processed",
	wire.BlockhashNotFound:       "Blockhash not found",
	wire.SignatureFailure:        "Transaction did not pass signature verification",
	"AccountNotFound":            "Attempt to debit an account but found no record of a prior credit.",
	"InsufficientFundsForFee":    "Insufficient funds for fee",
	"InvalidAccountForFee":       "This account may not be used to pay transaction fees",
	"ProgramAccountNotFound":     "Attempt to load a program that does not exist",
	"InvalidProgramForExecution": "This program may not be used for executing instructions",
}

func describe(outcome wire.Outcome) string {
	rest, inInstruction := strings.CutPrefix(string(outcome.Err), "InstructionError(")
	if inInstruction && len(outcome.Logs) > 0 {
		index, _, _ := strings.Cut(rest, ",")
		if _, reason, ok := bytes.Cut(outcome.Logs[len(outcome.Logs)-1], []byte(" failed: ")); ok {
			return "Error processing Instruction " + index + ": " + string(reason)
		}
	}
	return cmp.Or(failureMessages[outcome.Err], string(outcome.Err))
}

func (r *request) requestAirdrop() error {
	var lamports uint64
	to, err := r.addressParam()
	if err = cmp.Or(err, r.param(1, &lamports)); err != nil {
		return err
	}
	signature, err := r.chain.Airdrop(to, lamports)
	if failed, ok := errors.AsType[*TransactionError](err); ok {
		return failure(codeInternal, "airdrop failed: %s", failed.Err)
	}
	r.out.Signature(signature)
	return err
}
