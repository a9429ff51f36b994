package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"paddock/internal/cli/privatefile"
)

func (a *app) useCommand() *cobra.Command {
	return &cobra.Command{
		Use: "use SANDBOX", Short: "Choose a sandbox for this folder, by id or name", Args: cobra.ExactArgs(1),
		ValidArgsFunction: a.completeSandbox,
		RunE: func(cmd *cobra.Command, args []string) error {
			box, err := a.handle(args[0])
			if err != nil {
				return err
			}
			detail, err := box.Status(cmd.Context())
			if err != nil {
				return err
			}
			if err := privatefile.Write(a.path(choiceFile), []byte(detail.ID+"\n")); err != nil {
				return fmt.Errorf("keep the choice in this folder: %w", err)
			}
			if other := a.setting("", "A4_SANDBOX"); other != "" && !isCalled(detail.Summary, other) {
				a.notef("A4_SANDBOX is set to %s, which overrides this choice until you unset it.", other)
			}
			return a.print(detail.Summary, func() { a.linef("Using %s (%s) in this folder.", detail.Name, detail.ID) })
		},
	}
}
