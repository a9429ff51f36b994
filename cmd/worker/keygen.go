package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"paddock/internal/keys"
	"paddock/internal/service"
)

func keygenCommand() *cobra.Command {
	var settings service.MasterKey
	command := &cobra.Command{
		Use:   "keygen [FILE]",
		Short: "Write a new master key; with --vault-key, one that Vault has wrapped",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			if len(args) == 1 {
				if err := command.Flags().Set("master-key-file", args[0]); err != nil {
					return err
				}
			}
			if err := service.ReadEnvironment(command.Flags()); err != nil {
				return err
			}
			source := settings.Source()
			if source.Vault.Key == "" {
				err = keys.Generate(source.File)
			} else {
				err = keys.GenerateWrapped(command.Context(), source)
			}
			if err != nil {
				return service.Failure(service.BlameKey(err))
			}
			_, err = fmt.Fprintf(command.OutOrStdout(), "Wrote %s. Back it up now: without it, every sandbox's funds are lost.\n", source.File)
			return err
		},
	}
	settings.Bind(command.Flags())
	service.Require(command.Flags(), "master-key-file")
	service.DescribeVariables(command.Flags())
	return command
}
