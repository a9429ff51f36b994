package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/gagliardetto/solana-go"
	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/base/ownersig"
	"paddock/sandbox"
)

// challengeForm finds the address and the nonce in a sign-in text, which may be inside an envelope.
var challengeForm = regexp.MustCompile(`(?s)wants you to sign in with your Solana account:\s+(\w+)\s.*\nNonce: (\w+)`)

func (a *app) signInCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "sign-in ADDRESS|FILE", Short: "Sign in with a wallet on another machine, and show the session's token", Args: cobra.ExactArgs(1),
		Example: "  a4 owner sign-in ADDRESS --message-out sign-in.txt\n  a4 owner sign-in sign-in.txt --signature SIGNATURE",
	}
	elsewhere := a.detachedFlags(cmd)
	cmd.MarkFlagsOneRequired("message-out", "signature")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		anonymous, err := client.ResumeOwner(a.apiURL(), "", nil)
		if err != nil {
			return usageError{err}
		}
		if elsewhere.signature == "" {
			return a.startSignIn(cmd.Context(), anonymous, elsewhere, strings.TrimSpace(args[0]))
		}
		return a.finishSignIn(cmd.Context(), anonymous, elsewhere, args[0])
	}
	return cmd
}

func (a *app) startSignIn(ctx context.Context, anonymous *client.Owner, elsewhere *detached, address string) error {
	challenge, err := anonymous.Challenge(ctx, address)
	if err != nil {
		return err
	}
	// A server could otherwise have the wallet sign in to another site, or sign some other text.
	api, _ := url.Parse(a.apiURL())
	defaultPort := pick(api != nil && api.Scheme == "https", ":443", ":80")
	if api == nil || !strings.EqualFold(strings.TrimSuffix(api.Host, defaultPort), strings.TrimSuffix(challenge.Domain, defaultPort)) {
		return fmt.Errorf("not signing in: the server asks for a signature for %.80q; use that address as the API's URL if it is your server", challenge.Domain)
	}
	if found := challengeForm.FindStringSubmatch(challenge.Text()); found == nil || found[1] != address || found[2] != challenge.Nonce {
		return errors.New("not signing in: the server's challenge is not a sign-in message for this wallet")
	}
	elsewhere.next = "within 5 minutes run: a4 owner sign-in " + shellQuote(elsewhere.messageOut) + " --signature SIGNATURE"
	_, err = elsewhere.sign(address, challenge.Text())
	return err
}

func (a *app) finishSignIn(ctx context.Context, anonymous *client.Owner, elsewhere *detached, file string) error {
	text, err := a.readMessage(file)
	if err != nil {
		return fmt.Errorf("with --signature, give the file that --message-out wrote: %w", err)
	}
	found := challengeForm.FindStringSubmatch(text)
	if found == nil {
		return fmt.Errorf("%s does not hold a sign-in message", file)
	}
	signature, err := elsewhere.sign(found[1], text)
	if err != nil {
		return err
	}
	session, err := anonymous.SignIn(ctx, sandbox.SignIn{Address: found[1], Nonce: found[2], Signature: signature})
	if err != nil {
		return err
	}
	return a.print(session, func() {
		a.linef("Signed in as %s until %s UTC. `a4 owner sign-out` ends the session sooner.\n\n  export A4_OWNER_TOKEN=%s",
			session.OwnerAddress, timestamp(session.ExpiresAt), session.Token)
	})
}

// readMessage reads a text that --message-out wrote, plain or in its envelope, and undoes what an editor adds to it.
func (a *app) readMessage(name string) (string, error) {
	if content, err := os.ReadFile(a.path(name)); err == nil && bytes.HasPrefix(content, []byte("\xffsolana offchain")) {
		return ownersig.Unwrap(content)
	}
	content, err := a.readFile(name)
	return strings.TrimSpace(strings.ReplaceAll(string(content), "\r\n", "\n")), err
}

func (a *app) signMessageCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "sign-message FILE", Short: "Sign a text that --message-out wrote; it needs the keypair and no network", Args: cobra.ExactArgs(1)}
	var yes bool
	yesFlag(cmd, &yes)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		text, err := a.readMessage(args[0])
		if err != nil {
			return err
		}
		key, err := a.keypair()
		if err != nil {
			return err
		}
		for line := range strings.Lines(text) {
			a.notef("  %s", strings.TrimSuffix(line, "\n"))
		}
		if err := a.confirm(cmd.Context(), yes, "Sign this text as "+key.PublicKey().String()+"?"); err != nil {
			return err
		}
		signature, err := signInEnvelope(key, text)
		if err != nil {
			return err
		}
		return a.print(map[string]string{"owner": key.PublicKey().String(), "signature": signature.String()}, func() { a.linef("%s", signature) })
	}
	return cmd
}

// signInEnvelope makes sure that whatever the file holds, its signature can never be a transaction's.
func signInEnvelope(key solana.PrivateKey, text string) (solana.Signature, error) {
	envelope := ownersig.Envelope(key.PublicKey(), text)
	if envelope == nil || text == "" {
		return solana.Signature{}, fmt.Errorf("the text has %d bytes; an envelope holds 1 to 65,450", len(text))
	}
	return key.Sign(envelope)
}
