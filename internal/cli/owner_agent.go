package cli

import (
	"context"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/sandbox"
)

func (a *app) agentCommand() *cobra.Command {
	create := &cobra.Command{
		Use: "create NAME", Short: "Create an agent, and show its key once", Args: cobra.ExactArgs(1),
		RunE: a.asOwner(func(ctx context.Context, owner *client.Owner, args []string) error {
			return a.printKey(owner.CreateAgent(ctx, sandbox.AgentSpec{Name: args[0]}))
		}),
	}
	rotate := &cobra.Command{
		Use: "rotate AGENT", Short: "Replace an agent's key; the old one stops working and its grants stay", Args: cobra.ExactArgs(1),
		RunE: a.asOwner(func(ctx context.Context, owner *client.Owner, args []string) error {
			return a.printKey(owner.RotateKey(ctx, args[0], sandbox.KeySpec{}))
		}),
	}
	list := &cobra.Command{Use: "list", Short: "List your agents", Args: cobra.NoArgs}
	archived := list.Flags().Bool("archived", false, "list the archived agents, which are otherwise left out")
	list.RunE = a.asOwner(func(ctx context.Context, owner *client.Owner, _ []string) error {
		return a.listAgents(ctx, owner, *archived)
	})
	return group("agent", "Create agents and manage their keys", create, list, rotate)
}

func (a *app) printKey(agent *sandbox.Agent, err error) error {
	if err != nil {
		return err
	}
	return a.print(agent, func() {
		a.linef("The key of agent %s is shown only now:\n\n  export A4_API_KEY=%s", agent.Name, agent.Key)
	})
}

func (a *app) listAgents(ctx context.Context, owner *client.Owner, archived bool) error {
	all, err := collect(func(cursor string) (*sandbox.Page[sandbox.Agent], error) {
		return pick(archived, owner.ArchivedAgents, owner.Agents)(ctx, cursor, sandbox.MaxListLimit)
	})
	if err != nil {
		return err
	}
	rows := [][]any{{"NAME", "ID", "CREATED (UTC)"}}
	for _, agent := range all {
		rows = append(rows, []any{agent.Name, agent.ID, timestamp(agent.CreatedAt)})
	}
	return a.print(pageOf(all), func() { a.tableOr(rows, "No agents. `a4 owner agent create NAME` makes one.") })
}
