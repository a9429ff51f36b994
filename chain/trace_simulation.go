package chain

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/baseline"
	"paddock/internal/base/fastjson"
)

type simulationJSON struct {
	Context struct {
		Slot *uint64 `json:"slot"`
	} `json:"context"`
	Value struct {
		outcomeJSON
		Logs          []string     `json:"logs"`
		UnitsConsumed *uint64      `json:"unitsConsumed"`
		LoadedBytes   uint32       `json:"loadedAccountsDataSize"`
		Accounts      []*stateJSON `json:"accounts"`
	} `json:"value"`
}

type stateJSON struct {
	Lamports   *uint64   `json:"lamports"`
	Owner      *keyJSON  `json:"owner"`
	Data       []*string `json:"data"`
	Executable bool      `json:"executable"`
}

// ParseSimulation reads the result ({context, value}) of simulating a transaction with inner instructions and with
// the state of its WritableKeys. A transaction that fails gives a trace with Err and whatever else the node told;
// for one that passes, a missing or inconsistent field gives ErrIncomplete.
func ParseSimulation(unsignedTx []byte, result json.RawMessage) (*Trace, error) {
	view, err := viewWire(unsignedTx)
	if err != nil {
		return nil, err
	}
	var reply simulationJSON
	if err := fastjson.Unmarshal(result, &reply); err != nil {
		return nil, incomplete("%w", err)
	}
	if reply.Context.Slot == nil {
		return nil, incomplete("it has no context slot")
	}
	value, outcome := &reply.Value, &reply.Value.outcomeJSON
	t := &Trace{Simulated: true, Slot: *reply.Context.Slot, LoadedBytes: value.LoadedBytes}
	t.readLogs(value.Logs)
	if value.UnitsConsumed != nil {
		t.UnitsConsumed = *value.UnitsConsumed
	}
	if err := cmp.Or(t.readErr(outcome), t.readMessage(view, outcome)); err != nil {
		return nil, err
	}
	balancesErr, innerErr := t.readBalances(outcome), t.readInner(outcome.InnerInstructions)
	switch {
	case t.Err != nil:
		return t, nil
	case balancesErr != nil || innerErr != nil:
		return nil, cmp.Or(balancesErr, innerErr)
	case value.Logs == nil || value.UnitsConsumed == nil || value.LoadedAddresses == nil:
		return nil, incomplete("it lacks logs, unitsConsumed or loadedAddresses")
	}
	if err := cmp.Or(t.readStates(value.Accounts), t.checkLamports(), t.checkTokenStates(), t.checkInnerAgainstLogs(outcome.InnerInstructions)); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Trace) readStates(states []*stateJSON) error {
	t.After = make(map[solana.PublicKey]*Account, len(states))
	for _, key := range t.Keys {
		if !key.Writable {
			continue
		}
		if len(states) == 0 {
			return incomplete("accounts lacks the state of %s", key.Address)
		}
		account, err := states[0].account(key)
		if err != nil {
			return incomplete("the state of %s: %w", key.Address, err)
		}
		t.After[key.Address], states = account, states[1:]
	}
	if len(states) > 0 {
		return incomplete("accounts lists more than was asked for")
	}
	return nil
}

// account is nil for a closed account, which nodes report as null or with no lamports.
func (s *stateJSON) account(key Key) (*Account, error) {
	switch {
	case key.After == 0 && (s == nil || (s.Lamports != nil && *s.Lamports == 0)):
		return nil, nil
	case s == nil || s.Lamports == nil || s.Owner == nil || len(s.Data) != 2 || slices.Contains(s.Data, nil) || *s.Data[1] != "base64":
		return nil, errors.New("it lacks lamports, owner or base64 data")
	case *s.Lamports != key.After:
		return nil, errors.New("its lamports differ from postBalances")
	}
	data, err := base64.StdEncoding.DecodeString(*s.Data[0])
	return &Account{Address: key.Address, Lamports: key.After, Owner: solana.PublicKey(*s.Owner), Data: data, Executable: s.Executable}, err
}

// checkLamports holds the reply to the runtime's rule that only the fee leaves a transaction's accounts.
func (t *Trace) checkLamports() error {
	var lost uint64
	for _, key := range t.Keys {
		lost += key.Before - key.After
	}
	if lost != t.Fee {
		return incomplete("its balances do not add up to its fee")
	}
	return nil
}

// checkTokenStates wants a matching balance for every token account that a token program could have changed.
func (t *Trace) checkTokenStates() error {
	if !slices.ContainsFunc(t.Keys, func(key Key) bool { return baseline.IsTokenProgram(key.Address) }) {
		return nil
	}
	for address, state := range t.After {
		token, isToken := ParseTokenAccount(state)
		if isToken && !slices.ContainsFunc(t.TokensAfter, func(b TokenBalance) bool {
			return b.Account == address && b.Mint == token.Mint && b.Owner == token.Owner && b.Amount == token.Amount
		}) {
			return incomplete("postTokenBalances does not match the state of %s", address)
		}
	}
	for _, after := range t.TokensAfter {
		if !slices.ContainsFunc(t.TokensBefore, func(b TokenBalance) bool { return b.Account == after.Account }) && !t.mayOpen(after) {
			return incomplete("preTokenBalances lacks %s", after.Account)
		}
	}
	return nil
}

// mayOpen reports whether a call could have initialised a token account.
func (t *Trace) mayOpen(token TokenBalance) bool {
	table := baseline.ByID(token.Program)
	for call := range t.callsInOrder() {
		if call.Program != token.Program || table == nil {
			continue
		}
		if call.Unreadable != "" {
			return true
		}
		row := table.Match(call.Data)
		if row != nil && (row.Name == "batch" || strings.HasPrefix(row.Name, "initializeAccount")) && slices.Contains(call.Accounts, token.Account) {
			return true
		}
	}
	return false
}
