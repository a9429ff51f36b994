package cli

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/sandbox"
)

func (a *app) readsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "reads", Short: "List the programs and addresses that can be read through the sandbox", Args: cobra.NoArgs,
		RunE: a.onSandbox(func(ctx context.Context, box *client.Sandbox, _ []string) error {
			scope, err := box.Reads(ctx)
			if err != nil {
				return err
			}
			return a.print(scope, func() {
				for _, program := range scope.Programs {
					a.linef("%s  %s", program.Name, program.ProgramID)
					var types facts
					for _, kind := range program.AccountTypes {
						types.add(kind.Name, listOr(kind.Filters, "-"))
					}
					a.table("  ", types)
					a.linef("")
				}
				a.linef("Also any mint, the wallet's token accounts, and: %s", strings.Join(scope.Addresses, ", "))
			})
		}),
	}
}

func (a *app) deriveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "derive", Short: "Work out a token account's address, or a program's", Args: cobra.NoArgs,
		Example: "  a4 sandbox derive --mint MINT\n" +
			"  a4 sandbox derive --program Pump.fun --account bondingCurve --with mint=MINT\n" +
			"  a4 sandbox derive --program Pump.fun --seed string:bonding-curve --seed address:MINT",
	}
	var request sandbox.DeriveRequest
	flags := cmd.Flags()
	flags.StringVar(&request.Mint, "mint", "", "derive the token account for this `mint`")
	flags.StringVar(&request.Owner, "owner", "", "the token account's owner, an `address` (default: the sandbox)")
	flags.StringVar(&request.Program, "program", "", "derive an address of this `program`")
	flags.StringVar(&request.Account, "account", "", "the account's `name` in the program's instructions")
	flags.StringVar(&request.Instruction, "instruction", "", "the `instruction` that names the account (default: the first that does)")
	with := flags.StringArray("with", nil, "another account that it depends on, as `NAME=ADDRESS`")
	arguments := flags.StringArray("arg", nil, "an argument that it depends on, as `NAME=VALUE`")
	seeds := flags.StringArray("seed", nil, "a seed, as `TYPE:VALUE`; the type is string, address, hex, or an integer's such as u64")
	cmd.MarkFlagsOneRequired("mint", "program")
	cmd.RunE = a.onSandbox(func(ctx context.Context, box *client.Sandbox, _ []string) error {
		if err := completeDerive(&request, *with, *arguments, *seeds); err != nil {
			return err
		}
		derived, err := box.Derive(ctx, request)
		if err != nil {
			return err
		}
		return a.print(derived, func() { a.linef("%s", derived.Address) })
	})
	return cmd
}

func completeDerive(request *sandbox.DeriveRequest, with, arguments, seeds []string) (err error) {
	if request.Accounts, err = parsePairs("with", with); err != nil {
		return err
	}
	values, err := parsePairs("arg", arguments)
	if err != nil {
		return err
	}
	request.Args = map[string]json.RawMessage{}
	for name, value := range values {
		request.Args[name] = rawJSON(value)
	}
	for _, seed := range seeds {
		kind, value, found := strings.Cut(seed, ":")
		if !found {
			return usagef("--seed %q: write TYPE:VALUE, such as string:%s", seed, seed)
		}
		request.Seeds = append(request.Seeds, sandbox.Seed{Type: strings.ToLower(kind), Value: value})
	}
	return nil
}
