package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"paddock/chain/rpc"
	"paddock/client"
	"paddock/internal/cli/fleet"
	"paddock/internal/wording"
	"paddock/sandbox"
)

type fundResult struct {
	result
	WalletAddress string         `json:"walletAddress"`
	Lamports      sandbox.Amount `json:"lamports"`
	Signature     string         `json:"signature,omitempty"`
}

func (a *app) fundCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "fund [SANDBOX...]", Short: "Send SOL from your wallet, through an RPC node of your own",
		Example:           "  a4 owner fund trader --sol 2\n  a4 owner fund --label bots --to-balance 0.5SOL",
		ValidArgsFunction: a.completeSandbox,
	}
	targets := a.targetFlags(cmd)
	each := solFlags(cmd, "to send to each sandbox")
	toBalance := parsedFlag(cmd, "to-balance", "top each sandbox up to this `amount`: lamports, or SOL as in 0.5 or 2SOL", parseBalance)
	rpcURL := cmd.Flags().String("rpc-url", "", "a Solana RPC node's `URL` (A4_RPC_URL)")
	minPrice := cmd.Flags().String("min-unit-price", "", "least `micro-lamports` a compute unit to offer; 100000 on mainnet and 0 elsewhere if unset (A4_MIN_UNIT_PRICE)")
	dryRun := cmd.Flags().Bool("dry-run", false, "show what would be sent, and send nothing")
	var yes bool
	yesFlag(cmd, &yes)
	cmd.MarkFlagsOneRequired("lamports", "sol", "to-balance")
	cmd.MarkFlagsMutuallyExclusive("lamports", "sol", "to-balance")
	cmd.RunE = a.asOwner(func(ctx context.Context, owner *client.Owner, args []string) error {
		amount := pick(toBalance.set, toBalance.value, each().Amount)
		if amount == 0 {
			return usagef("give an amount above zero")
		}
		if a.ownerKey == nil {
			return sandbox.Refuse(sandbox.CodeUnauthorized, "Funding spends from the owner's wallet, which a token cannot do.").
				WithHint("Give --owner-keypair, or send SOL to the sandbox's address from any wallet.")
		}
		funder := fleet.Funder{Key: a.ownerKey}
		if text := a.setting(*minPrice, "A4_MIN_UNIT_PRICE"); text != "" {
			price, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64)
			if err != nil {
				return usagef("--min-unit-price: %.40q is not a whole number of micro-lamports", text)
			}
			funder.MinUnitPrice = &price
		}
		node, err := a.ownNode(ctx, owner, *rpcURL)
		if err != nil {
			return err
		}
		defer node.Close()
		boxes, err := targets.list(ctx, args)
		if err != nil {
			return err
		}
		funder.Node = node
		fundings, total, err := funder.Plan(ctx, boxes, amount, toBalance.set)
		if err != nil {
			return err
		}
		if total > 0 && !*dryRun {
			if err := a.confirm(ctx, yes, fmt.Sprintf("Send %s to %s?", wording.SOL(total), pick(len(boxes) == 1, boxes[0].Name, sandboxes(len(boxes))+", in all"))); err != nil {
				return err
			}
			progress := a.newProgress()
			funder.Send(ctx, fundings, progress.update)
			a.recordFundings(ctx, owner, fundings, progress)
		}
		return a.printFundings(fundings, *dryRun)
	})
	return cmd
}

// recordFundings puts the transfers into history and the books. A failure is only a delay, and must not look like a failed transfer.
func (a *app) recordFundings(ctx context.Context, owner *client.Owner, fundings []*fleet.Funding, progress *progress) {
	var signatures []string
	for _, funding := range fundings {
		if funding.Err == nil && funding.Signature != "" && !slices.Contains(signatures, funding.Signature) {
			signatures = append(signatures, funding.Signature)
		}
	}
	err := cmp.Or(fleet.Each(ctx, "Recording deposits", len(signatures), fleet.Parallelism, progress.update, func(ctx context.Context, i int) error {
		_, err := owner.RecordDeposit(ctx, signatures[i])
		return err
	})...)
	if progress.clear(); err != nil {
		a.notef("The SOL was sent, and will show in history once the indexer finds it. Recording it now failed: %s", err.Error())
	}
}

// ownNode connects to one node, which the proof of an expiry needs, and only if it is on the server's chain.
func (a *app) ownNode(ctx context.Context, owner *client.Owner, flag string) (*rpc.Client, error) {
	url, _, _ := strings.Cut(a.setting(flag, "A4_RPC_URL"), ",")
	if url == "" {
		return nil, usagef("funding is a transfer from your own wallet: set --rpc-url or A4_RPC_URL to a Solana RPC node")
	}
	session, err := owner.Session(ctx)
	if err != nil {
		return nil, err
	}
	node, err := rpc.New(rpc.Config{URLs: []string{strings.TrimSpace(url)}, GenesisHash: session.Cluster, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, usagef("--rpc-url: %w", err)
	}
	return node, nil
}

func (a *app) printFundings(fundings []*fleet.Funding, dryRun bool) error {
	results, rows, errs := make([]fundResult, len(fundings)), make([][]any, len(fundings)), make([]error, len(fundings))
	for i, funding := range fundings {
		errs[i] = funding.Err
		results[i] = fundResult{newResult(funding.Sandbox, funding.Err), funding.Sandbox.WalletAddress, funding.Lamports, funding.Signature}
		var text any = pick(dryRun, "would get ", "got ") + wording.SOL(funding.Lamports)
		switch {
		case errors.Is(funding.Err, fleet.ErrFundingUnknown):
			text = tinted{"unknown: " + funding.Err.Error(), yellow}
		case funding.Err != nil:
			text, results[i].Lamports = results[i].failure(), 0
		case funding.Lamports == 0:
			text = "already has that much"
		}
		rows[i] = []any{funding.Sandbox.Name, text, funding.Signature}
	}
	return errors.Join(a.print(pageOf(results), func() { a.table("", rows) }), overall(errs))
}
