package cli

import (
	"context"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/sandbox"
)

func showLimitsFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("show-limits", false, "sign a longer text, which spells out every limit")
}

// checkSigner refuses, before any work, a run that could not end in the owner's signature. Anyone who reads may write
// the text out. what starts a sentence.
func (d *detached) checkSigner(ctx context.Context, owner *client.Owner, what string) error {
	switch {
	case d.messageOut != "":
		return nil
	case d.envelope:
		return usagef("--envelope goes with --message-out")
	}
	if err := d.app.needOwner(ctx, owner, what); err != nil || d.signature != "" || d.app.ownerKey != nil {
		return err
	}
	return errNoWallet()
}

// signRules puts a rules file in force on the drafts' sandboxes, with one signature. written means that the text went
// to a file instead.
func (d *detached) signRules(ctx context.Context, owner *client.Owner, rules []byte, drafts map[string]*sandbox.RulesDraft, showLimits bool) (written bool, err error) {
	unsigned, err := owner.PrepareRules(rules, drafts, showLimits)
	if err != nil {
		return false, err
	}
	signature, err := d.sign(unsigned.Owner, unsigned.Message)
	if err != nil || signature == "" {
		return err == nil, err
	}
	return false, unsigned.Submit(ctx, signature)
}
