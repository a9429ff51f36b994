package chain

import (
	"bytes"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

// Tip is a payment to a relay, for carrying a transaction. The zero value is no tip.
type Tip struct {
	Account  solana.PublicKey
	Lamports sandbox.Amount
}

// Tip gives the tip that the wallet offers, whether or not the transaction succeeded.
//
// A tip is known by its place: a transfer from the wallet that follows Paddock's memo and ends the message. [Compile]
// puts the memo after all that a request names, so no request can fill that place, and reading it takes no settings.
func (t *Trace) Tip(wallet solana.PublicKey) Tip {
	if len(t.Calls) < 2 {
		return Tip{}
	}
	memo, last := t.Calls[len(t.Calls)-2], t.Calls[len(t.Calls)-1]
	if memo.Program != baseline.Memo || !bytes.HasPrefix(memo.Data, []byte(baseline.MemoPrefix)) ||
		last.Program != baseline.System || len(last.Accounts) != 2 || len(last.Inner) > 0 {
		return Tip{}
	}
	row, lamports := baseline.ByID(baseline.System).Match(last.Data), paidBy(wallet, last)
	if lamports == 0 || row.Name != baseline.Transfer {
		return Tip{}
	}
	return Tip{Account: last.Accounts[1], Lamports: lamports}
}
