package fleet

import (
	"context"
	"maps"
	"slices"

	"paddock/client"
	"paddock/sandbox"
)

// withoutArchived gives the fleet less what the owner has archived, which no file brings back, and notes that in the plan.
func (p *Plan) withoutArchived(ctx context.Context, owner *client.Owner, fleet *Fleet) (*Fleet, error) {
	boxes, agents := map[string]bool{}, map[string]bool{}
	for box, err := range client.All(func(cursor string) (*sandbox.Page[sandbox.Summary], error) {
		return owner.Sandboxes(ctx, sandbox.ListQuery{Cursor: cursor, Limit: sandbox.MaxListLimit, Archived: true})
	}) {
		if err != nil {
			return nil, err
		}
		boxes[box.Name] = true
	}
	for agent, err := range client.All(func(cursor string) (*sandbox.Page[sandbox.Agent], error) {
		return owner.ArchivedAgents(ctx, cursor, sandbox.MaxListLimit)
	}) {
		if err != nil {
			return nil, err
		}
		agents[agent.Name] = true
	}
	live := *fleet
	live.Sandboxes, live.Agents = nil, nil
	for _, name := range fleet.Agents {
		if agents[name] {
			p.ArchivedAgents = append(p.ArchivedAgents, name)
		} else {
			live.Agents = append(live.Agents, name)
		}
	}
	for _, member := range fleet.Sandboxes {
		switch {
		case boxes[member.Name] && member.Archived:
			p.Unchanged++
		case boxes[member.Name]:
			p.Archived = append(p.Archived, member.Name)
		default:
			member.Grants = maps.Clone(member.Grants)
			maps.DeleteFunc(member.Grants, func(agent string, _ sandbox.GrantTerms) bool { return agents[agent] })
			if holder := p.session.Holder; holder != nil && member.Labels != nil {
				// The server gives a token's labels to whatever it creates.
				member.Labels = slices.Compact(slices.Sorted(slices.Values(slices.Concat(member.Labels, holder.Labels))))
			}
			live.Sandboxes = append(live.Sandboxes, member)
		}
	}
	return &live, nil
}
