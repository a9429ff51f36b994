package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/wording"
	"paddock/sandbox"
)

func (a *app) ownerTokenCommand() *cobra.Command {
	list := &cobra.Command{Use: "list", Short: "List the tokens that are not revoked", Args: cobra.NoArgs, RunE: a.asOwner(a.listOwnerTokens)}
	revoke := &cobra.Command{
		Use: "revoke NAME", Short: "End a token; the agents and grants that its holder made stay", Args: cobra.ExactArgs(1),
		RunE: a.asOwner(func(ctx context.Context, owner *client.Owner, args []string) error {
			if strings.HasPrefix(strings.TrimSpace(args[0]), "a4t_") {
				return usagef("give the token's name, not the token; `a4 owner token list` shows the names")
			}
			if err := owner.RevokeToken(ctx, args[0]); err != nil {
				return err
			}
			return a.print(map[string]bool{"revoked": true}, func() { a.linef("Revoked the token %s.", args[0]) })
		}),
	}
	return group("token", "Let others act for you within a role", a.createOwnerTokenCommand(), list, revoke)
}

func (a *app) createOwnerTokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "create NAME", Short: "Create a token with a role, and show it once", Args: cobra.ExactArgs(1),
		Example: "  a4 owner token create on-call --role guardian --label desk-a --expires 30d",
	}
	role := cmd.Flags().String("role", "", "its `role`: a viewer reads; a guardian also stops things; a manager also creates, grants, resumes and withdraws to you")
	labels := wordsFlag(cmd, "label", "keep it to the sandboxes with this `label`; repeat it for those that have several")
	expires := parsedFlag(cmd, "expires", "when it ends: a `time`, a date (UTC), or a length such as 12h or 30d (default never)", parseExpiry)
	_ = cmd.MarkFlagRequired("role")
	completeWith(cmd, "role", string(sandbox.RoleViewer), string(sandbox.RoleGuardian), string(sandbox.RoleManager))
	cmd.RunE = a.asOwner(func(ctx context.Context, owner *client.Owner, args []string) error {
		spec := sandbox.OwnerTokenSpec{
			Name: args[0], Role: sandbox.Role(strings.ToLower(strings.TrimSpace(*role))), Labels: *labels, ExpiresAt: pick(expires.value.IsZero(), nil, &expires.value),
		}
		switch {
		case !sandbox.RoleManager.Covers(spec.Role):
			return usagef("--role: %.40q is not viewer, guardian or manager", *role)
		case a.sandboxFlag != "":
			return usagef("a token is kept to labels, not to a sandbox: label the sandbox, and give --label")
		}
		token, err := owner.CreateToken(ctx, spec)
		if err != nil {
			return err
		}
		return a.print(token, func() {
			a.linef("The token of %s, %s, is shown only now:\n\n  export A4_OWNER_TOKEN=%s", token.Name, wording.TokenTerms(token.OwnerTokenSpec), token.Token)
		})
	})
	return cmd
}

func (a *app) listOwnerTokens(ctx context.Context, owner *client.Owner, _ []string) error {
	tokens, err := owner.Tokens(ctx)
	if err != nil {
		return err
	}
	rows := [][]any{{"NAME", "ROLE", "LABELS", "CREATED (UTC)", "EXPIRES (UTC)"}}
	for _, token := range tokens {
		end := wording.Never
		if token.ExpiresAt != nil {
			end = timestamp(*token.ExpiresAt)
		}
		rows = append(rows, []any{token.Name, string(token.Role), listOr(token.Labels, "any"), timestamp(token.CreatedAt), end})
	}
	return a.print(pageOf(tokens), func() { a.tableOr(rows, "No tokens. `a4 owner token create NAME --role ROLE` makes one.") })
}

// needOwner refuses the holder of a token before a command has done or written anything.
func (a *app) needOwner(ctx context.Context, owner *client.Owner, what string) error {
	if a.ownerKey != nil {
		return nil
	}
	session, err := owner.Session(ctx)
	if err != nil || session.Holder == nil {
		return err
	}
	return sandbox.Refuse(sandbox.CodeUnauthorized, "%s is for the owner alone, and %q is a %s's token.", what, session.Holder.Name, session.Role).
		WithHint("Give --owner-keypair. For a wallet on another machine, start with `a4 owner sign-in`.")
}
