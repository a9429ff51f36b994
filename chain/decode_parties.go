package chain

import (
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

// maxParties bounds what a stranger's transaction can add to a record.
const maxParties = 8

// payment is a transfer between two wallets. For a token, account is the token account that was paid.
type payment struct {
	from, to, mint, account solana.PublicKey
	amount                  sandbox.Amount
}

// addParties names who paid the wallet in a transaction that it did not sign, or else whom it paid directly.
// What a program moves on the wallet's behalf, as in a trade, is no payment.
func (t *Trace) addParties(effects *sandbox.Effects, wallet solana.PublicKey) {
	if t.Err != nil {
		return
	}
	if !slices.ContainsFunc(t.Keys, func(key Key) bool { return key.Signer && key.Address == wallet }) {
		for call := range t.callsInOrder() {
			if paid, ok := t.paymentIn(call.Call); ok && paid.to == wallet {
				effects.Senders = withParty(effects.Senders, paid.from)
			}
		}
		return
	}
	sentTo := map[payment]sandbox.Amount{}
	calls := t.Calls
	if t.Tip(wallet).Lamports > 0 {
		calls = calls[:len(calls)-1]
	}
	for _, call := range calls {
		if paid, ok := t.paymentIn(call); ok && paid.from == wallet {
			effects.Recipients = withParty(effects.Recipients, paid.to)
			if call.Program == baseline.Token2022 {
				account := payment{mint: paid.mint, account: paid.account}
				sentTo[account] = sentTo[account].Plus(paid.amount)
			}
		}
	}
	for paid, sent := range sentTo {
		arrived := sandbox.Change(amountIn(t.TokensBefore, paid.account), amountIn(t.TokensAfter, paid.account))
		at := slices.IndexFunc(effects.TokenDeltas, func(token sandbox.TokenDelta) bool { return token.Mint == paid.mint.String() })
		if at >= 0 && !arrived.Negative && arrived.Magnitude < sent {
			effects.TokenDeltas[at].TransferFee += sent - arrived.Magnitude
		}
	}
}

func withParty(parties []string, party solana.PublicKey) []string {
	if text := party.String(); len(parties) < maxParties && !slices.Contains(parties, text) {
		return append(parties, text)
	}
	return parties
}

// paymentIn reads a transfer of SOL or of a token. A token account stands for its owner.
func (t *Trace) paymentIn(call *Call) (paid payment, ok bool) {
	if call.Program != baseline.System && !baseline.IsTokenProgram(call.Program) {
		return paid, false
	}
	row := baseline.ByID(call.Program).Match(call.Data)
	if row == nil || (row.Name != baseline.Transfer && row.Name != baseline.TransferChecked && row.Name != baseline.TransferCheckedWithFee) {
		return paid, false
	}
	values, err := row.Decode(call.Data)
	target := max(row.Position("to"), row.Position("destination"))
	if err != nil || target >= len(call.Accounts) {
		return paid, false
	}
	paid = payment{from: call.Accounts[0], to: call.Accounts[target], account: call.Accounts[target], amount: sandbox.Amount(values[0].Number)}
	if source := t.tokenAccount(paid.from); source != nil {
		paid.from, paid.mint = source.Owner, source.Mint
	}
	if destination := t.tokenAccount(paid.to); destination != nil {
		paid.to = destination.Owner
	} else if t.closes(paid.to) {
		return paid, false // SOL was wrapped for a trade.
	}
	return paid, paid.from != paid.to && paid.amount > 0
}

// closes reports whether the transaction itself closes a token account.
func (t *Trace) closes(account solana.PublicKey) bool {
	return slices.ContainsFunc(t.Calls, func(call *Call) bool {
		if !baseline.IsTokenProgram(call.Program) || len(call.Accounts) == 0 || call.Accounts[0] != account {
			return false
		}
		row := baseline.ByID(call.Program).Match(call.Data)
		return row != nil && row.Name == baseline.CloseAccount
	})
}

func (t *Trace) tokenAccount(address solana.PublicKey) *TokenBalance {
	for _, balances := range [2][]TokenBalance{t.TokensAfter, t.TokensBefore} {
		if at := slices.IndexFunc(balances, func(balance TokenBalance) bool { return balance.Account == address }); at >= 0 {
			return &balances[at]
		}
	}
	return nil
}

func amountIn(balances []TokenBalance, account solana.PublicKey) sandbox.Amount {
	if at := slices.IndexFunc(balances, func(balance TokenBalance) bool { return balance.Account == account }); at >= 0 {
		return sandbox.Amount(balances[at].Amount)
	}
	return 0
}
