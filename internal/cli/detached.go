package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/gagliardetto/solana-go"
	"github.com/spf13/cobra"

	"paddock/internal/base/ownersig"
	"paddock/sandbox"
)

// detached lets the owner sign on another machine. One run writes the text out. A second makes the same text again,
// and takes the signature.
type detached struct {
	app                   *app
	messageOut, signature string
	envelope              bool
	// next says what to do with the signature, for a command that is not simply run again.
	next string
	// changed says what had to be done before the text could be written, if anything.
	changed string
}

func (a *app) detachedFlags(cmd *cobra.Command) *detached {
	d := &detached{app: a}
	cmd.Flags().StringVar(&d.messageOut, "message-out", "", "write the text to sign to this `file`, or - for standard output, and stop")
	cmd.Flags().BoolVar(&d.envelope, "envelope", false, "with --message-out, write the bytes of Solana's off-chain message envelope")
	cmd.Flags().StringVar(&d.signature, "signature", "", "the owner's `signature` of that text, or a file that holds it")
	cmd.MarkFlagsMutuallyExclusive("message-out", "signature")
	return d
}

// inUse reports whether the signature is made elsewhere. Its maker has then agreed already, and need not be asked.
func (d *detached) inUse() bool { return d.messageOut != "" || d.signature != "" }

// sign gives the owner's signature of text, in base58: the one that was brought back, or else the keypair's.
// Under --message-out it writes the text, prints the command's whole result, and gives no signature.
func (d *detached) sign(owner, text string) (signature string, err error) {
	address, err := solana.PublicKeyFromBase58(owner)
	switch {
	case err != nil:
		return "", fmt.Errorf("the owner %.50q is not an address", owner)
	case d.messageOut != "":
		return "", d.writeOut(address, text)
	case d.envelope:
		return "", usagef("--envelope goes with --message-out")
	case d.signature != "":
		return d.takeBack(address, text)
	case d.app.ownerKey == nil:
		return "", errNoWallet()
	case d.app.ownerKey.PublicKey() != address:
		return "", fmt.Errorf("not signing: the text is for another owner, %s", address)
	}
	made, err := d.app.ownerKey.Sign([]byte(text))
	return made.String(), err
}

func errNoWallet() error {
	return sandbox.Refuse(sandbox.CodeUnauthorized, "Only the owner's wallet can sign this.").
		WithHint("Give --owner-keypair. For a wallet on another machine, use --message-out FILE and then --signature.")
}

func (d *detached) writeOut(owner solana.PublicKey, text string) error {
	a, content := d.app, []byte(text)
	if d.envelope {
		if content = ownersig.Envelope(owner, text); content == nil {
			return fmt.Errorf("the text has %d bytes, which is more than an envelope holds", len(text))
		}
	}
	if d.messageOut != "-" {
		if err := os.WriteFile(a.path(d.messageOut), content, 0o600); err != nil {
			return err
		}
	} else if d.envelope {
		return usagef("an envelope is not text: give --message-out a file")
	}
	return a.print(map[string]string{"owner": owner.String(), "message": text}, func() {
		if d.messageOut == "-" {
			a.write(text)
			return
		}
		a.linef("Wrote the text to %s. %s", d.messageOut, cmp.Or(d.changed, "Nothing is changed yet."))
		a.linef("Have %s sign it, then %s", owner, cmp.Or(d.next, "run this again with --signature in place of --message-out."))
	})
}

func (d *detached) takeBack(owner solana.PublicKey, text string) (string, error) {
	signature, ok := ownersig.Parse(d.signature)
	if !ok {
		content, err := d.app.readFile(d.signature)
		if err != nil {
			// The value is not repeated in full, nor the error that holds it: it may be a key pasted by mistake.
			return "", usagef("--signature: %.12q... is neither 64 bytes in base58, hex or base64, nor a file that can be read", d.signature)
		}
		if signature, ok = ownersig.Parse(string(content)); !ok {
			return "", fmt.Errorf("%s does not hold a signature: 64 bytes in base58, hex or base64", d.signature)
		}
	}
	if !ownersig.Verify(owner, text, signature.String()) {
		return "", errors.New("the signature is not " + owner.String() + "'s over this text: another wallet signed, " +
			"or what the text covers has changed since it was written out; write it out again, with the same flags")
	}
	return signature.String(), nil
}
