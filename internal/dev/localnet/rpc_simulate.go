package localnet

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/fastjson"
	"paddock/internal/dev/localnet/internal/render"
	"paddock/internal/dev/localnet/internal/svm"
	"paddock/internal/dev/localnet/internal/wire"
)

// simulation is a trial run. One that could not be loaded has no fee, and one that was refused outright no balances either.
type simulation struct {
	*wire.Receipt
	loaded bool
	after  overlay
}

func (r *request) simulateTransaction() error {
	tx, err := r.transaction()
	if err != nil {
		return err
	}
	if r.SigVerify && r.ReplaceRecentBlockhash {
		return invalid("sigVerify may not be used with replaceRecentBlockhash")
	}
	var refused wire.Failure
	if r.SigVerify && !signaturesHold(tx) {
		refused = wire.SignatureFailure
	}
	r.chain.turn.RLock()
	defer r.chain.turn.RUnlock()
	if err := r.resolve(tx, r.Commitment); err != nil {
		return err
	}
	s, err := r.simulate(tx, refused)
	if err != nil {
		return err
	}
	start := len(*r.value())
	if err := r.writeSimulation(s); err != nil {
		return err
	}
	defer r.out.S("}")
	return r.omitFields(start)
}

// simulate runs a resolved transaction on the state at the commitment. The caller read-holds turn.
func (r *request) simulate(tx *wire.Transaction, refused wire.Failure) (*simulation, error) {
	s := &simulation{after: overlay{base: r.account}}
	if refused = cmp.Or(refused, r.refusal(tx)); refused != "" {
		s.Receipt = &wire.Receipt{Tx: tx, Outcome: wire.Outcome{Err: refused}}
		return s, nil
	}
	older, newest := r.rewind(tx)
	var batch svm.Batch
	setAccounts(&batch, older)
	batch.Simulate(tx)
	setAccounts(&batch, newest)
	results, err := r.chain.runtime.Run(&batch)
	if err != nil {
		return nil, err
	}
	if err := refusals(results, older); err != nil {
		return nil, err
	}
	outcome, writes := results.Execution()
	feePayer := r.account(tx.Keys[0])
	s.loaded = outcome.Err == "" || canPayFee(outcome, feePayer)
	if outcome.Err != "" && s.loaded {
		charged := *feePayer
		charged.Lamports -= outcome.Fee
		writes = []wire.Write{{Address: tx.Keys[0], Account: &charged}}
	}
	s.Receipt = s.after.record(tx, outcome, writes)
	return s, nil
}

func canPayFee(outcome wire.Outcome, feePayer *Account) bool {
	// A payer whom the fee alone would leave short of rent is refused before anything runs.
	shortOfRent := outcome.Err == "InsufficientFundsForRent { account_index: 0 }" && len(outcome.Logs) == 0
	return outcome.Fee > 0 && feePayer.Balance() >= outcome.Fee && outcome.Err != "InvalidAccountForFee" && !shortOfRent
}

func (r *request) refusal(tx *wire.Transaction) wire.Failure {
	if r.ReplaceRecentBlockhash {
		return ""
	}
	if !r.knowsBlockhash(tx.Blockhash, maxSimulationAge) {
		return wire.BlockhashNotFound
	}
	if position, landed := r.chain.ledger.Position(tx.Signatures[0]); landed && int(position) < r.at.TransactionCount() {
		return wire.AlreadyProcessed
	}
	return ""
}

// rewind lists what the runtime must hold to see the block at the commitment, and what puts it right again.
func (r *request) rewind(tx *wire.Transaction) (older, newest []wire.Write) {
	if needsSlotHashes(tx) {
		older = append(older, r.chain.slotHashes())
	}
	if r.at.Slot == r.chain.ledger.Tip().Slot {
		return older, nil
	}
	for _, key := range tx.Keys {
		then, now := r.account(key), r.chain.ledger.Account(key)
		if then != now && (now == nil || !now.Executable && now.Owner != sysvarOwner) {
			older, newest = append(older, wire.Write{Address: key, Account: then}), append(newest, wire.Write{Address: key, Account: now})
		}
	}
	return older, newest
}

// write opens the result and writes the fields that no option changes.
func (s *simulation) write(out *render.JSON) {
	outcome := &s.Outcome
	out.S(`{"err":`).S(outcome.Err.JSON()).S(`,"logs":`).Logs(outcome.Logs).S(`,"unitsConsumed":`).U(outcome.Units)
	out.S(`,"loadedAccountsDataSize":`).I(outcome.LoadedSize).S(`,"returnData":`).ReturnData(outcome.Returned)
	if out.S(`,"fee":`); s.loaded {
		out.U(outcome.Fee)
	} else {
		out.S("null")
	}
	if len(s.Pre.Lamports) > 0 {
		out.Balances(s.Receipt).S(`,"loadedAddresses":`).LoadedAddresses(s.Tx)
	} else {
		out.S(`,"preBalances":null,"postBalances":null,"preTokenBalances":null,"postTokenBalances":null,"loadedAddresses":null`)
	}
}

func (r *request) writeSimulation(s *simulation) error {
	s.write(r.out)
	if r.out.S(`,"innerInstructions":`); r.InnerInstructions && s.loaded {
		r.out.InnerInstructions(s.Receipt, r.InnerInstructionsEncoding != "json" || r.faults.ParsedInnerOnly)
	} else {
		r.out.S("null")
	}
	if r.out.S(`,"replacementBlockhash":`); r.ReplaceRecentBlockhash {
		r.blockhash(r.out)
	} else {
		r.out.S("null")
	}
	defer r.out.S("}")
	if r.out.S(`,"accounts":`); r.Accounts != nil {
		return r.simulatedAccounts(s)
	}
	r.out.S("null")
	return nil
}

func (r *request) simulatedAccounts(s *simulation) (err error) {
	format := render.AccountFormat{Encoding: cmp.Or(r.Accounts.Encoding, "base64"), Read: s.after.read}
	if !slices.Contains([]string{"base64", "base64+zstd", "jsonParsed"}, format.Encoding) {
		return invalid("%s encoding not supported", format.Encoding)
	}
	if len(r.Accounts.Addresses) > len(s.Tx.Keys) {
		return invalid("Too many accounts provided; max %d", len(s.Tx.Keys))
	}
	render.List(r.out, r.Accounts.Addresses, func(_ int, address solana.PublicKey) {
		account := s.after.read(address)
		if s.Outcome.Err != "" {
			account = nil
		} else if account == nil && slices.Contains(s.Tx.Keys, address) {
			// The validator shows a transaction's closed or missing account as an empty one.
			account = &Account{}
		}
		err = cmp.Or(err, r.out.Account(account, format))
	})
	return err
}

// omitFields applies OmitFromSimulation to the object that starts at an offset.
func (r *request) omitFields(start int) error {
	if len(r.faults.OmitFromSimulation) == 0 {
		return nil
	}
	var fields map[string]json.RawMessage
	if err := fastjson.Unmarshal((*r.out)[start:], &fields); err != nil {
		return err
	}
	for _, name := range r.faults.OmitFromSimulation {
		delete(fields, name)
	}
	kept, err := json.Marshal(fields)
	*r.out = append((*r.out)[:start], kept...)
	return err
}
