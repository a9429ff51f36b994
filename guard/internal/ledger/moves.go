package ledger

import (
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/sandbox"
)

func (s *Step) amount() sandbox.Amount { return sandbox.Amount(s.Args[0].Number) }

func (l *Ledger) system(step *Step) {
	switch step.Op.Name {
	case "transfer", "withdrawFromNonce":
		l.pay(step, step.Accounts[0], step.Named("to"), step.amount())
	case "transferWithSeed":
		l.pay(step, step.Accounts[0], step.Named("to"), step.amount())
		l.Flows[len(l.Flows)-1].WalletSigned = step.Named("fromBase") == l.wallet
	case "createAccount", "createAccountAllowPrefund":
		l.create(step, step.amount())
	case "createAccountWithSeed":
		l.create(step, sandbox.Amount(step.Args[2].Number))
	case "assign":
		l.current(step.Accounts[0]).Opened = step
	}
}

func (l *Ledger) create(step *Step, lamports sandbox.Amount) {
	l.current(step.Named("newAccount")).Opened = step
	if lamports > 0 {
		l.pay(step, step.Named("from"), step.Named("newAccount"), lamports)
	}
}

func (l *Ledger) pay(step *Step, from, to solana.PublicKey, lamports sandbox.Amount) {
	l.move(Flow{Step: step, From: l.current(from), To: l.current(to), Amount: lamports, WalletSigned: from == l.wallet})
}

func (l *Ledger) token(step *Step) {
	switch step.Op.Name {
	case "transfer", "transferChecked", "transferCheckedWithFee":
		from := l.tokenAccount(step.Named("source"))
		l.move(Flow{
			Step: step, From: from, To: l.tokenAccount(step.Named("destination")), Asset: AssetOf(from.Mint),
			Amount: step.amount(), AsTokens: true, WalletSigned: l.signs(step, "authority"),
		})
	case "mintTo", "mintToChecked":
		l.move(Flow{
			Step: step, To: l.tokenAccount(step.Named("account")), Asset: step.Named("mint"),
			Amount: step.amount(), AsTokens: true, WalletSigned: l.signs(step, "mintAuthority"),
		})
	case "burn", "burnChecked":
		l.move(Flow{
			Step: step, From: l.tokenAccount(step.Named("account")), Asset: step.Named("mint"),
			Amount: step.amount(), AsTokens: true, WalletSigned: l.signs(step, "authority"),
		})
	case "closeAccount":
		closed := l.release(step, "owner", nil)
		closed.Closed, closed.Next = step, &Account{Address: closed.Address, Writable: closed.Writable}
	case "withdrawExcessLamports":
		l.release(step, "authority", nil)
	case "unwrapLamports":
		if step.Args[0].None {
			l.release(step, "authority", nil)
		} else {
			l.release(step, "authority", new(step.amount()))
		}
	case "initializeAccount":
		l.initialize(step, step.Named("owner"))
	case "initializeAccount2", "initializeAccount3":
		l.initialize(step, step.Args[0].Address)
	}
}

// release moves lamports out of a token program's account: an exact amount, or as many as its state allows.
func (l *Ledger) release(step *Step, authority string, exact *sandbox.Amount) *Account {
	from := l.current(step.Accounts[0])
	flow := Flow{Step: step, From: from, To: l.current(step.Named("destination")), WalletSigned: l.signs(step, authority)}
	if exact != nil {
		flow.Amount = *exact
	} else {
		flow.Amount, flow.WholeBalance = from.lamports, true
	}
	l.move(flow)
	return from
}

// signs looks at the authority and at the accounts after it, where a multisig's signers go.
func (l *Ledger) signs(step *Step, authority string) bool {
	return slices.Contains(step.Accounts[step.Op.Position(authority):], l.wallet)
}

func (l *Ledger) initialize(step *Step, owner solana.PublicKey) {
	account := l.current(step.Named("account"))
	if account.IsToken {
		l.gap("the token account %s is opened twice", account.Address)
	}
	account.IsToken, account.Opened = true, step
	account.Mint, account.Owner, account.TokenProgram = step.Named("mint"), owner, step.Program
}

func (l *Ledger) tokenAccount(address solana.PublicKey) *Account {
	account := l.current(address)
	if !account.IsToken {
		l.gap("the token account %s has no balance entry", address)
	}
	return account
}

func (l *Ledger) move(flow Flow) {
	l.Flows = append(l.Flows, flow)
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
