package build

import (
	"encoding/binary"
	"math/bits"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/onchain"
	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

// parentOf gives the wallet's associated account of which a token account is itself the associated account: what a
// sender makes who takes a token account for a wallet. A closed parent no longer tells its mint, so a few are tried.
func (p *plan) parentOf(nested onchain.TokenAccount, namedMint solana.PublicKey) (parent onchain.TokenAccount, found bool, err error) {
	if p.Associated(nested.Owner, nested.Mint, nested.Program) != nested.Address {
		return parent, false, nil
	}
	open, _, err := p.TokenAccount(nested.Owner)
	if err != nil {
		return parent, false, err
	}
	for _, mint := range addresses(open.Mint, namedMint, nested.Mint, baseline.WrappedSOL, baseline.WrappedSOL2022) {
		if p.Associated(p.Wallet, mint, nested.Program) == nested.Owner {
			return onchain.TokenAccount{Address: nested.Owner, Mint: mint, Program: nested.Program}, true, nil
		}
	}
	return parent, false, nil
}

// addNestedWithdrawal empties a nested account into the wallet's own, which closes it, and sends the amount on to the owner.
func (p *plan) addNestedWithdrawal(nested, parent onchain.TokenAccount, args *sandbox.Args) error {
	if err := p.screen(baseline.AssociatedToken, "recoverNested"); err != nil {
		return err
	}
	own := p.tokenAccountOf(p.Wallet, nested.Mint, nested.Program)
	before, ownIsOpen, ownErr := p.TokenAccount(own.Address)
	parentIsOpen, parentErr := p.Exists(parent.Address)
	mint, _, mintErr := p.Mint(nested.Mint)
	if err := Worst(ownErr, parentErr, mintErr); err != nil {
		return err
	}
	received := nested.Amount - mostTransferFee(mint, nested.Amount)
	amount := received
	if args.Amount != nil && !args.Amount.All {
		if amount = uint64(args.Amount.Amount); amount > received {
			return HoldsTooLittle(nested.Mint, received)
		}
	}
	if !parentIsOpen {
		p.ensureOpen(p.Wallet, p.tokenAccountOf(p.Wallet, parent.Mint, parent.Program))
	}
	if !ownIsOpen {
		p.ensureOpen(p.Wallet, own)
	}
	p.harvestWithheld(nested)
	p.body = append(p.body, baselineCall(baseline.AssociatedToken, "recoverNested",
		addresses(nested.Address, nested.Mint, own.Address, parent.Address, parent.Mint, p.Wallet, nested.Program)))
	if !parentIsOpen && parent.Address != own.Address {
		p.closeTo(parent, p.Wallet)
	}
	after := onchain.TokenAccount{
		Address: own.Address, Program: own.Program, Mint: own.Mint, CloseAuthority: before.CloseAuthority,
		Amount: before.Amount + received, Withheld: nested.Amount - received,
	}
	return p.drawOn(source{TokenAccount: after}, amount, args.Close && !ownIsOpen && amount == received)
}

// mostTransferFee gives the higher of the two fees that a mint keeps, since which one applies depends on the epoch.
func mostTransferFee(mint *onchain.Account, amount uint64) (most uint64) {
	const firstFeeOffset, feeSize, wholeBps = 72, 18, 10_000
	onchain.EachExtension(mint.Data, func(kind uint16, value []byte) {
		for at := firstFeeOffset; kind == extensionTransferFee && at+feeSize <= len(value); at += feeSize {
			limit, bps := binary.LittleEndian.Uint64(value[at+8:]), min(binary.LittleEndian.Uint16(value[at+16:]), wholeBps)
			high, low := bits.Mul64(amount, uint64(bps))
			fee, remainder := bits.Div64(high, low, wholeBps)
			most = max(most, min(fee+min(remainder, 1), limit))
		}
	})
	return most
}
