package build

import (
	"errors"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/fill"
	"paddock/sandbox"
)

// Invalid refuses an action that cannot be built as it is written.
func Invalid(format string, args ...any) *sandbox.Refusal {
	return sandbox.Refuse(sandbox.CodeIntentInvalid, format, args...)
}

// ForeignSigner refuses an action that needs a signature other than the wallet's.
func ForeignSigner(what string, signer solana.PublicKey) *sandbox.Refusal {
	return sandbox.Refuse(sandbox.CodeForeignSigner, "%s needs a signature from %s, but the sandbox's wallet is the only signer.", what, signer).
		WithHint("Leave signer accounts out: the wallet is filled in.")
}

// Worst gives the first true failure among errors, or else fill.ErrPending if one is that.
// Steps run on past a pending one, so that their reads share a request.
func Worst(errs ...error) error {
	var pending error
	for _, err := range errs {
		if errors.Is(err, fill.ErrPending) {
			pending = err
		} else if err != nil {
			return err
		}
	}
	return pending
}
