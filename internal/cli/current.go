package cli

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/wording"
	"paddock/sandbox"
)

// choiceFile holds the id of the sandbox chosen for its folder.
const choiceFile = ".a4-sandbox"

// chosen gives the id or name of the sandbox that the flag, the variable or the folder names, if any does.
func (a *app) chosen() (string, error) {
	if name := a.setting(a.sandboxFlag, "A4_SANDBOX"); name != "" {
		return name, nil
	}
	text, err := a.readFile(choiceFile)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	a.choseByFolder = true
	return strings.TrimSpace(string(text)), err
}

// currentName gives the id or name of the sandbox to act on.
func (a *app) currentName(ctx context.Context) (string, error) {
	if name, err := a.chosen(); name != "" || err != nil {
		return name, err
	}
	page, err := a.sandboxPage(ctx, sandbox.ListQuery{Limit: 2})
	switch {
	case err != nil:
		return "", err
	case len(page.Items) == 1:
		return page.Items[0].ID, nil
	case len(page.Items) > 1:
		return "", sandbox.Refuse(sandbox.CodeSelectionRequired, "There are several sandboxes, and none is chosen.").
			WithHint("Pass --sandbox, or choose one for this folder with `a4 sandbox use NAME`. `a4 sandbox list` shows them.")
	case a.actsAsOwner():
		return "", sandbox.Refuse(sandbox.CodeNotFound, "You have no sandbox yet.").WithHint("Make one with `a4 owner create NAME`.")
	default:
		return "", sandbox.Refuse(sandbox.CodeNoneGranted, "No sandbox is granted to this agent.").WithHint("Ask the owner to run `a4 owner grant`.")
	}
}

func (a *app) sandboxPage(ctx context.Context, query sandbox.ListQuery) (*sandbox.Page[sandbox.Summary], error) {
	if a.actsAsOwner() {
		owner, err := a.owner()
		if err != nil {
			return nil, err
		}
		return owner.Sandboxes(ctx, query)
	}
	agent, err := a.agent()
	if err != nil {
		return nil, err
	}
	return agent.Sandboxes(ctx, query)
}

func (a *app) allSandboxes(ctx context.Context, query sandbox.ListQuery) ([]sandbox.Summary, error) {
	query.Limit = sandbox.MaxListLimit
	return collect(func(cursor string) (*sandbox.Page[sandbox.Summary], error) {
		query.Cursor = cursor
		return a.sandboxPage(ctx, query)
	})
}

func collect[T any](page func(cursor string) (*sandbox.Page[T], error)) ([]T, error) {
	all := []T{}
	for item, err := range client.All(page) {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}

func (a *app) handle(name string) (*client.Sandbox, error) {
	if a.actsAsOwner() {
		owner, err := a.owner()
		if err != nil {
			return nil, err
		}
		return owner.Sandbox(name).Sandbox, nil
	}
	agent, err := a.agent()
	if err != nil {
		return nil, err
	}
	return agent.Sandbox(name), nil
}

func (a *app) current(ctx context.Context) (*client.Sandbox, error) {
	name, err := a.currentName(ctx)
	if err != nil {
		return nil, err
	}
	return a.handle(name)
}

// onSandbox makes the body of a command that works on the current sandbox.
func (a *app) onSandbox(run func(ctx context.Context, box *client.Sandbox, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		box, err := a.current(cmd.Context())
		if err != nil {
			return err
		}
		return run(cmd.Context(), box, args)
	}
}

// onOwned is onSandbox for the owner's own operations.
func (a *app) onOwned(run func(ctx context.Context, box *client.OwnedSandbox, args []string) error) func(*cobra.Command, []string) error {
	return a.asOwner(func(ctx context.Context, owner *client.Owner, args []string) error {
		name, err := a.currentName(ctx)
		if err != nil {
			return err
		}
		return run(ctx, owner.Sandbox(name), args)
	})
}

func (a *app) completeSandbox(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
	defer cancel()
	a.ownerOnly = strings.HasPrefix(cmd.CommandPath(), "a4 owner")
	var found []cobra.Completion
	if page, err := a.sandboxPage(ctx, sandbox.ListQuery{Search: typed, Limit: sandbox.MaxListLimit}); err == nil {
		for _, box := range page.Items {
			found = append(found, wording.Safe(box.Name))
		}
	}
	return found, cobra.ShellCompDirectiveNoFileComp
}
