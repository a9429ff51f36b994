package build

import (
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/fill"
	"paddock/internal/base/baseline"
	"paddock/internal/base/policy"
	"paddock/sandbox"
)

// The chain can change between an action's trial and its landing. What this file adds makes the transaction fail
// when it has changed in a way that matters, and what it leaves out could have cost something only then.

// buyOverhead is more than the rent and the fee that any buy adds to its price.
const buyOverhead = 15_000_000

// addAssertions ends an agent's instructions.
func (p *plan) addAssertions() error {
	for len(p.unsynced) > 0 {
		p.sync(p.unsynced[0].Address)
	}
	if p.mostForBuys == 0 {
		return nil
	}
	wallet, err := p.Account(p.Wallet)
	if wallet != nil && sandbox.Amount(wallet.Lamports) < p.mostForBuys.Plus(buyOverhead+policy.ExitReserve) {
		// A transfer to itself moves nothing, and fails if the price has left the wallet too little to sell with.
		p.body = append(p.body, baselineCall(baseline.System, baseline.Transfer, addresses(p.Wallet, p.Wallet), policy.ExitReserve))
	}
	return err
}

func (p *plan) noteBuy(program *Program, instruction *solana.GenericInstruction) {
	rule := program.Policy.Match(instruction.DataBytes)
	if rule != nil && rule.Swaps != nil {
		source, _ := rule.Swaps.Source.Resolve(instruction.AccountValues.GetKeys(), instruction.DataBytes)
		if most, readable := rule.Swaps.Amount(instruction.DataBytes); readable && source == p.Associated(p.Wallet, baseline.WrappedSOL, baseline.Token) {
			p.mostForBuys = p.mostForBuys.Plus(sandbox.Amount(most))
		}
	}
	if rule == nil || rule.Buys == nil {
		return
	}
	for _, spend := range rule.Spends {
		mint := baseline.WrappedSOL
		if spend.Mint != nil {
			mint, _ = spend.Mint.Resolve(instruction.AccountValues.GetKeys(), instruction.DataBytes)
		}
		if most, readable := spend.Max(instruction.DataBytes); readable && baseline.IsWrappedSOL(mint) {
			p.mostForBuys = p.mostForBuys.Plus(sandbox.Amount(most))
		}
	}
}

// noteWrapping sees to it that a syncNative follows each payment of lamports to a wrapped SOL account. Without one,
// the payment would reach the bare address if the account were closed first.
func (p *plan) noteWrapping(s *baselineStep) {
	switch {
	case s.program == baseline.System:
		p.notePayment(s.accounts["to"])
	case s.instruction.Name == baseline.CloseAccount:
		p.sync(s.accounts["account"])
		p.notePayment(s.accounts["destination"])
	case s.instruction.Name == baseline.SyncNative:
		p.unsynced = slices.DeleteFunc(p.unsynced, func(paid fill.TokenAccount) bool { return paid.Address == s.accounts["account"] })
	}
}

func (p *plan) notePayment(to solana.PublicKey) {
	if to == p.Wallet || p.isPayee(to) || slices.ContainsFunc(p.unsynced, func(paid fill.TokenAccount) bool { return paid.Address == to }) {
		return
	}
	for _, holder := range slices.Concat(addresses(p.Wallet, p.Owner), p.Allowlist) {
		for _, wrapped := range [...]fill.TokenAccount{
			p.tokenAccountOf(holder, baseline.WrappedSOL, baseline.Token), p.tokenAccountOf(holder, baseline.WrappedSOL2022, baseline.Token2022),
		} {
			if wrapped.Address == to {
				p.unsynced = append(p.unsynced, wrapped)
				return
			}
		}
	}
}

// sync adds a syncNative if the account is owed one.
func (p *plan) sync(account solana.PublicKey) {
	if i := slices.IndexFunc(p.unsynced, func(paid fill.TokenAccount) bool { return paid.Address == account }); i >= 0 {
		p.body = append(p.body, baselineCall(p.unsynced[i].Program, baseline.SyncNative, addresses(account)))
		p.unsynced = slices.Delete(p.unsynced, i, i+1)
	}
}

func (p *plan) isPayee(address solana.PublicKey) bool {
	return address == p.Owner || slices.Contains(p.Allowlist, address)
}

// isIdleCreate reports whether a step would open a payee's token account that is open already. It is left out, or its
// rent would count against the limits. One of the wallet's own stays, since an action in flight may be closing it,
// and so does one for wrapped SOL, which is closed all the time.
func (p *plan) isIdleCreate(s *baselineStep) (bool, error) {
	holder, mint, account := s.accounts["owner"], s.accounts["mint"], s.accounts["account"]
	if s.instruction.Name != baseline.CreateIdempotent || !p.isPayee(holder) || baseline.IsWrappedSOL(mint) ||
		account != p.Associated(holder, mint, s.accounts["tokenProgram"]) {
		return false, nil
	}
	token, open, err := p.TokenAccount(account)
	return open && token.Owner == holder, err
}
