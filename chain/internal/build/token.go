package build

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/fill"
	"paddock/chain/internal/onchain"
	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

// fillBaseline works out what the token programs' instructions leave out.
func (p *plan) fillBaseline(s *baselineStep) error {
	if s.program == baseline.AssociatedToken && s.instruction.Use == baseline.ByAgent {
		return p.fillCreate(s)
	}
	if !baseline.IsTokenProgram(s.program) {
		return nil
	}
	switch s.instruction.Name {
	case "transfer", "transferChecked":
		return p.fillTransfer(s)
	case "closeAccount":
		return p.fillClose(s)
	case "syncNative":
		mint := baseline.WrappedSOL
		if s.program == baseline.Token2022 {
			mint = baseline.WrappedSOL2022
		}
		if own := p.tokenAccountOf(p.Wallet, mint, s.program); s.setDefault("account", own.Address) == own.Address {
			return p.openIfMissing(p.Wallet, own)
		}
	}
	return nil
}

func (p *plan) tokenAccountOf(holder, mint, program solana.PublicKey) fill.TokenAccount {
	return fill.TokenAccount{Address: p.Associated(holder, mint, program), Mint: mint, Program: program}
}

func (p *plan) fillCreate(s *baselineStep) error {
	if err := s.require("mint"); err != nil {
		return err
	}
	program, err := p.ProgramOf("mint", s.accounts["mint"])
	if err != nil {
		if holder := s.accounts["owner"]; p.isPayee(holder) {
			// Whichever program the mint turns out to have, isIdleCreate then needs no further read.
			p.want(p.Associated(holder, s.accounts["mint"], baseline.Token))
			p.want(p.Associated(holder, s.accounts["mint"], baseline.Token2022))
		}
		return err
	}
	s.setDefault("systemProgram", baseline.System)
	account := p.Associated(s.setDefault("owner", p.Wallet), s.accounts["mint"], s.setDefault("tokenProgram", program))
	p.mark(s.setDefault("account", account), true)
	return nil
}

func (p *plan) fillClose(s *baselineStep) error {
	if mint, given := s.accounts["mint"]; given {
		var err error
		if s.program, err = p.ProgramOf("mint", mint); err != nil {
			p.want(p.Associated(p.Wallet, mint, baseline.Token2022)) // If it is that program's, meetExtensions reads it.
			return err
		}
		s.setDefault("account", p.Associated(p.Wallet, mint, s.program))
	} else if address, given := s.accounts["account"]; given && p.Fresh {
		// A first trial has failed, perhaps because the request names the other token program.
		account, isToken, err := p.TokenAccount(address)
		if err != nil {
			return err
		}
		if isToken {
			s.program = account.Program
		}
	}
	s.setDefault("destination", p.Wallet)
	p.mark(s.accounts["account"], false)
	return s.require("account")
}

// fillTransfer finds the source from the mint or the reverse, takes a wallet as the destination,
// and uses the program that owns the mint, whichever of the two the request names.
func (p *plan) fillTransfer(s *baselineStep) error {
	if err := p.findMint(s); err != nil {
		return err
	}
	_, pending := p.Account(s.accounts["destination"])
	mintAccount, mint, err := p.Mint(s.accounts["mint"])
	if err = Worst(err, pending); err != nil {
		return err
	}
	s.program = mintAccount.Owner
	source := s.setDefault("source", p.Associated(p.Wallet, mintAccount.Address, s.program))
	if slices.ContainsFunc(mint.Extensions, func(kind uint16) bool {
		return kind == extensionTransferFee || kind == extensionTransferHook || kind == extensionPausable
	}) {
		s.instruction = baseline.ByID(s.program).Instruction("transferChecked") // Such a mint refuses a plain transfer.
	}
	if s.args["decimals"] == nil {
		s.args["decimals"] = number(uint64(mint.Decimals))
	}
	var amount sandbox.Quantity
	if amount.UnmarshalJSON(s.args["amount"]) == nil && amount.All {
		var held uint64
		held, pending = p.WholeBalance(source, mintAccount.Address)
		s.args["amount"] = number(held)
	}
	s.holder = s.accounts["destination"]
	s.accounts["destination"], err = p.receivingAccount(s.accounts["destination"], mintAccount)
	return Worst(err, pending)
}

// findMint reads the mint, when it is left out, from whichever token account is given.
func (p *plan) findMint(s *baselineStep) error {
	for _, name := range []string{"source", "destination"} {
		if address, given := s.accounts[name]; given && s.require("mint") != nil {
			token, ok, err := p.TokenAccount(address)
			if err != nil {
				return err
			}
			if ok {
				s.accounts["mint"] = token.Mint
			}
		}
	}
	return s.require("mint", "destination")
}

// receivingAccount gives the token account that an address stands for: itself, or a wallet's associated account.
func (p *plan) receivingAccount(address solana.PublicKey, mint *onchain.Account) (solana.PublicKey, error) {
	if _, isToken, _ := p.TokenAccount(address); isToken || p.open[address] {
		return address, nil
	}
	holder, account := address, p.known[address]
	for _, known := range addresses(p.Wallet, p.Owner) {
		if p.Associated(known, mint.Address, mint.Owner) == address {
			holder = known
		}
	}
	// Tokens sent to a mint, or to the token account of a token account yet to be made, are lost.
	if account != nil && baseline.IsTokenProgram(account.Owner) || account == nil && holder == address && !address.IsOnCurve() {
		return address, Invalid("The destination %s is neither a token account nor a wallet.", address).
			WithHint("Give the receiver's wallet, or create its token account first.")
	}
	token := p.tokenAccountOf(holder, mint.Address, mint.Owner)
	return token.Address, p.openIfMissing(holder, token)
}

// WholeBalance is what "all" stands for in a token account.
func (p *plan) WholeBalance(account, mint solana.PublicKey) (uint64, error) {
	token, _, err := p.TokenAccount(account)
	if err == nil && token.Amount == 0 {
		err = HoldsTooLittle(mint, 0)
	}
	return token.Amount, err
}

func HoldsTooLittle(mint solana.PublicKey, held uint64) error {
	refusal := sandbox.Refuse(sandbox.CodeInsufficientFunds, "The sandbox has %d of the token %s to use here.", held, mint).
		WithHint("Check its holdings. An action still in flight does not count yet.")
	refusal.Mint = mint.String()
	return refusal
}

func number(n uint64) json.RawMessage { return strconv.AppendUint(nil, n, 10) }

func (p *plan) mark(tokenAccount solana.PublicKey, open bool) {
	if p.open == nil {
		p.open = map[solana.PublicKey]bool{}
	}
	p.open[tokenAccount] = open
}

func (p *plan) openIfMissing(holder solana.PublicKey, token fill.TokenAccount) error {
	if _, touched := p.open[token.Address]; !touched {
		if exists, err := p.Exists(token.Address); exists || err != nil {
			return err
		}
	}
	p.ensureOpen(holder, token)
	return nil
}

// ensureOpen creates a token account ahead of all else, since some programs check which instruction precedes theirs.
// One that an earlier instruction closes is created again in place.
func (p *plan) ensureOpen(holder solana.PublicKey, token fill.TokenAccount) {
	open, touched := p.open[token.Address]
	if open {
		return
	}
	list := &p.setUp
	if touched {
		list = &p.body
	}
	*list = append(*list, baselineCall(baseline.AssociatedToken, "createIdempotent",
		addresses(p.Wallet, token.Address, holder, token.Mint, baseline.System, token.Program)))
	p.mark(token.Address, true)
}

// WithWrappedSOL runs add between wrapping lamports and unwrapping all that is left, if the mint is wrapped SOL.
// The account is created whether or not it exists now, since another action in flight may close it.
func (p *plan) WithWrappedSOL(mint solana.PublicKey, lamports uint64, add func() error) error {
	if mint != baseline.WrappedSOL {
		return add()
	}
	token := p.tokenAccountOf(p.Wallet, mint, baseline.Token)
	p.ensureOpen(p.Wallet, token)
	if lamports > 0 {
		p.body = append(p.body,
			baselineCall(baseline.System, "transfer", addresses(p.Wallet, token.Address), lamports),
			baselineCall(baseline.Token, "syncNative", addresses(token.Address)))
	}
	err := add()
	p.body = append(p.body, baselineCall(baseline.Token, "closeAccount", addresses(token.Address, p.Wallet, p.Wallet)))
	return err
}
