package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"

	"paddock/internal/base/acting"
	"paddock/sandbox"
	"paddock/store"
)

// by names the least role that may call an owner's route. A route that names none is open to the owner's session alone.
func (r route) by(least sandbox.Role) route {
	r.role = least
	return r
}

// keepingToLabels says that the handler shows and changes nothing outside the labels of the caller's token.
// A route with a sandbox in its path does so by itself. Any other is refused to a token that has labels.
func (r route) keepingToLabels() route {
	r.keepsToLabels = true
	return r
}

func (r route) openToLabelledTokens() bool {
	return r.keepsToLabels || strings.Contains(r.pattern, "{sandbox}")
}

// checkRole decides whether an owner's session or token may call the route.
func (r route) checkRole(req *request) error {
	if err := req.need(cmp.Or(r.role, sandbox.RoleOwner), "This"); err != nil {
		return err
	}
	if len(req.scope()) > 0 && !r.openToLabelledTokens() {
		return forbidden("This concerns the whole fleet, and the token %q is kept to the labels %q.", req.Token.Name, req.scope()).
			hinting("Use a token without labels, or the owner's wallet.")
	}
	return nil
}

// role is the caller's. An agent has none.
func (r *request) role() sandbox.Role {
	switch {
	case !r.byOwner():
		return ""
	case r.Token != nil:
		return r.Token.Role
	}
	return sandbox.RoleOwner
}

// need refuses a caller below a role. what starts a sentence, such as "Lifting a loss stop".
func (r *request) need(least sandbox.Role, what string) error {
	switch {
	case r.role().Covers(least):
		return nil
	case r.Token == nil:
		return forbidden("%s is not for an agent.", what).hinting("Ask the owner.")
	case least == sandbox.RoleOwner:
		return forbidden("%s is for the owner alone, and %q is a %s's token.", what, r.Token.Name, r.Token.Role).
			hinting("Sign in with the owner's wallet.")
	}
	return forbidden("%s needs a %s, and %q is a %s's token.", what, least, r.Token.Name, r.Token.Role).
		hinting("Ask the owner, or someone with a " + string(least) + "'s token.")
}

// scope gives the labels that a sandbox must all have for the caller to reach it.
func (r *request) scope() []string {
	if r.Token == nil {
		return nil
	}
	return r.Token.Labels
}

// labelFilter is parseLabels for labels that choose among sandboxes. It adds those of the caller's token.
func labelFilter(ctx context.Context, texts []string) ([]string, error) {
	labels, err := parseLabels(texts)
	if err != nil {
		return nil, err
	}
	labels = append(labels, acting.Labels(ctx)...)
	slices.Sort(labels)
	return slices.Compact(labels), nil
}

// checkGrantable keeps an agent to the labels of the token that made it. That token's holder knows its key, and could
// otherwise take a name to which someone later grants another sandbox.
func (s *Server) checkGrantable(ctx context.Context, agent sandbox.Agent, id uuid.UUID, box store.Sandbox) error {
	if agent.Archived {
		return isArchived("agent", agent.Name)
	}
	keptTo, err := s.ownerStore.AgentKeptTo(ctx, id)
	if err != nil || !slices.ContainsFunc(keptTo, func(label string) bool { return !slices.Contains(box.Labels, label) }) {
		return err
	}
	return forbidden("The agent %q was created with a token that is kept to the labels %q, and %q lacks them.", agent.Name, keptTo, box.Name).
		hinting("That token's holder knows the agent's key. Replace it with a4 owner agent rotate, and then grant.")
}

// warnOfMakers is for sandboxes that are about to get their first rules, without which they can spend nothing. A manager
// chooses a new sandbox's labels, and so its budgets: this is where the owner agrees to them.
func (s *Server) warnOfMakers(ctx context.Context, boxes ...store.Sandbox) (warnings []string, err error) {
	boxes = slices.DeleteFunc(slices.Clone(boxes), func(box store.Sandbox) bool { return box.RulesRevision > 0 })
	if len(boxes) == 0 {
		return nil, nil
	}
	makers, err := s.ownerStore.Makers(ctx, mapped(boxes, idOf))
	for _, box := range boxes {
		if maker, made := makers[box.ID]; made {
			warnings = appendNew(warnings, []string{
				fmt.Sprintf("The token %q created the sandbox with the labels %q, which decide the budgets that cover it.", maker, box.Labels),
			})
		}
	}
	return warnings, err
}

// forbidden refuses a caller who is known, and may not do this.
func forbidden(format string, args ...any) *httpRefusal {
	return withStatus(http.StatusForbidden, sandbox.Refuse(sandbox.CodeUnauthorized, format, args...))
}

func (r *httpRefusal) hinting(hint string) *httpRefusal {
	r.Hint = hint
	return r
}
