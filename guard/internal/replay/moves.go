package replay

import (
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

func (s *Step) amount() sandbox.Amount { return sandbox.Amount(s.Args[0].Number) }

func (r *Replay) system(step *Step) {
	switch step.Op.Name {
	case baseline.Transfer, baseline.WithdrawFromNonce:
		r.pay(step, step.Accounts[0], step.Named("to"), step.amount())
	case baseline.TransferWithSeed:
		r.pay(step, step.Accounts[0], step.Named("to"), step.amount())
		r.Flows[len(r.Flows)-1].WalletSigned = step.Named("fromBase") == r.wallet
	case baseline.CreateAccount, baseline.CreateAccountAllowPrefund:
		r.create(step, step.amount())
	case baseline.CreateAccountWithSeed:
		r.create(step, sandbox.Amount(step.Args[2].Number))
	case baseline.Assign:
		r.claim(step, step.Accounts[0])
	}
}

func (r *Replay) claim(step *Step, address solana.PublicKey) {
	account := r.current(address)
	account.Opened, account.Claimed = step, true
}

func (r *Replay) create(step *Step, lamports sandbox.Amount) {
	r.claim(step, step.Named("newAccount"))
	if lamports > 0 {
		r.pay(step, step.Named("from"), step.Named("newAccount"), lamports)
	}
}

func (r *Replay) pay(step *Step, from, to solana.PublicKey, lamports sandbox.Amount) {
	r.move(Flow{Step: step, From: r.current(from), To: r.current(to), Amount: lamports, WalletSigned: from == r.wallet})
}

func (r *Replay) token(step *Step) {
	switch step.Op.Name {
	case baseline.Transfer, baseline.TransferChecked, baseline.TransferCheckedWithFee:
		from := r.tokenAccount(step.Named("source"))
		r.move(Flow{
			Step: step, From: from, To: r.tokenAccount(step.Named("destination")), Asset: AssetOf(from.Mint),
			Amount: step.amount(), AsTokens: true, WalletSigned: r.signs(step, "authority"),
		})
	case baseline.MintTo, baseline.MintToChecked:
		r.move(Flow{
			Step: step, To: r.tokenAccount(step.Named("account")), Asset: step.Named("mint"),
			Amount: step.amount(), AsTokens: true, WalletSigned: r.signs(step, "mintAuthority"),
		})
	case baseline.Burn, baseline.BurnChecked:
		r.move(Flow{
			Step: step, From: r.tokenAccount(step.Named("account")), Asset: step.Named("mint"),
			Amount: step.amount(), AsTokens: true, WalletSigned: r.signs(step, "authority"),
		})
	case baseline.CloseAccount:
		closed := r.release(step, "owner", nil)
		closed.Closed, closed.Next = step, &Account{Address: closed.Address, Writable: closed.Writable}
	case baseline.WithdrawExcessLamports:
		r.release(step, "authority", nil)
	case baseline.UnwrapLamports:
		if step.Args[0].None {
			r.release(step, "authority", nil)
		} else {
			r.release(step, "authority", new(step.amount()))
		}
	case baseline.InitializeAccount:
		r.initialize(step, step.Named("owner"))
	case baseline.InitializeAccount2, baseline.InitializeAccount3:
		r.initialize(step, step.Args[0].Address)
	}
}

// release moves lamports out of a token program's account: an exact amount, or as many as its state allows.
func (r *Replay) release(step *Step, authority string, exact *sandbox.Amount) *Account {
	from := r.current(step.Accounts[0])
	flow := Flow{Step: step, From: from, To: r.current(step.Named("destination")), WalletSigned: r.signs(step, authority)}
	if exact != nil {
		flow.Amount = *exact
	} else {
		flow.Amount, flow.WholeBalance = from.lamports, true
	}
	r.move(flow)
	return from
}

// signs looks at the authority and at the accounts after it, where a multisig's signers go.
func (r *Replay) signs(step *Step, authority string) bool {
	return slices.Contains(step.Accounts[step.Op.Position(authority):], r.wallet)
}

func (r *Replay) initialize(step *Step, owner solana.PublicKey) {
	account := r.current(step.Named("account"))
	if account.IsToken {
		r.gap("the token account %s is opened twice", account.Address)
	}
	account.IsToken, account.Opened = true, step
	account.Mint, account.Owner, account.TokenProgram = step.Named("mint"), owner, step.Program
}

func (r *Replay) tokenAccount(address solana.PublicKey) *Account {
	account := r.current(address)
	if !account.IsToken {
		r.gap("the token account %s has no balance entry", address)
	}
	return account
}

func (r *Replay) move(flow Flow) {
	r.Flows = append(r.Flows, flow)
	if flow.Asset != SOL || flow.From == nil || flow.To == nil {
		return
	}
	// An amount that is only an upper bound must not lower what the source may still hold.
	if !flow.WholeBalance {
		flow.From.lamports = flow.From.lamports.Minus(flow.Amount)
	}
	flow.To.lamports = flow.To.lamports.Plus(flow.Amount)
	flow.To.Received = flow.To.Received.Plus(flow.Amount)
}
