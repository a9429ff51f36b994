package fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"paddock/client"
	"paddock/internal/wording"
	"paddock/sandbox"
)

// undoneByGrants warns where a change gives back what the owner has taken away: a revoked grant, an action, or time.
func (s *state) undoneByGrants(ctx context.Context, owner *client.Owner, change *Change) (warnings []string, err error) {
	for _, agent := range slices.Sorted(maps.Keys(change.Grant)) {
		wanted := change.Grant[agent]
		if was, has := s.grants[change.Name][agent]; has {
			warnings = append(warnings, widened(agent, was, wanted)...)
			continue
		}
		if change.Create || !s.agents[agent] {
			continue
		}
		// The list of grants leaves revoked ones out, so only the log tells them from new ones.
		for event, err := range client.All(func(cursor string) (*sandbox.Page[sandbox.OwnerEvent], error) {
			return owner.Log(ctx, sandbox.LogQuery{Sandbox: change.id, Cursor: cursor, Limit: sandbox.MaxListLimit})
		}) {
			if err != nil {
				return nil, err
			}
			if event.Operation == "grant.revoke" && event.AgentName == agent {
				warnings = append(warnings, fmt.Sprintf("Restores the grant of %s, which was revoked on %s. Take it out of the file to leave it revoked.",
					agent, wording.Moment(event.CreatedAt)))
				break
			}
		}
	}
	return warnings, nil
}

func widened(agent string, was, wanted sandbox.GrantTerms) (warnings []string) {
	for _, action := range wanted.Actions {
		if !slices.Contains(was.Actions, action) {
			warnings = append(warnings, fmt.Sprintf("Adds %s to the grant of %s.", action, agent))
		}
	}
	if was.ExpiresAt != nil && (wanted.ExpiresAt == nil || wanted.ExpiresAt.After(*was.ExpiresAt)) {
		warnings = append(warnings, fmt.Sprintf("The grant of %s was good %s, and will last %s.", agent, wording.GrantEnd(was), wording.GrantEnd(wanted)))
	}
	return warnings
}
