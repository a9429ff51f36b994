package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"paddock/internal/wording"
	"paddock/jobs"
	"paddock/sandbox"
	"paddock/store"
)

// termsRoutes set who may act, and within what.
func (s *Server) termsRoutes() {
	handle(s, forOwner("POST /v1/owner/agents", "create-agent", "Create an agent").by(sandbox.RoleManager).keepingToLabels().creating(), s.createAgent)
	handle(s, forOwner("GET /v1/owner/agents", "list-agents", "List the owner's agents").by(sandbox.RoleViewer).keepingToLabels(), s.listAgents)
	handle(s, forOwner("PUT /v1/owner/agents/{agent}/key", "rotate-key", "Replace an agent's key").by(sandbox.RoleManager), s.rotateKey)
	handle(s, forOwner("GET /v1/owner/grants", "list-grants", "List the grants that are not revoked").by(sandbox.RoleViewer).keepingToLabels(), s.listGrants)
	handle(s, forOwner("PUT "+ownerSandboxPath+"/grants/{agent}", "grant", "Let an agent use a sandbox, replacing any terms that it had; invoke can pay the transfer allowlist").by(sandbox.RoleManager), s.grant)
	register(s, forOwner("DELETE "+ownerSandboxPath+"/grants/{agent}", "revoke", "End an agent's grant").by(sandbox.RoleGuardian), s.revoke)
	s.rulesRoutes()
	s.rulesSetRoutes()
	s.tokenRoutes()
	s.archiveRoutes()
}

func chooseKey(given string) (string, error) {
	key := cmp.Or(strings.TrimSpace(given), sandbox.NewAgentKey())
	if !sandbox.IsAgentKey(key) {
		return "", invalid("key: it is not %s and 64 random hex digits.", sandbox.AgentKeyPrefix).WithHint("Leave it out, and the server makes one.")
	}
	return key, nil
}

func (s *Server) createAgent(ctx context.Context, req *request, in *withBody[sandbox.AgentSpec]) (agent sandbox.Agent, err error) {
	name, nameErr := parseName("name", in.Body.Name)
	key, keyErr := chooseKey(in.Body.Key)
	if err := cmp.Or(s.mayCreate(req, "agents"), nameErr, keyErr); err != nil {
		return agent, err
	}
	agent, err = s.store.CreateAgent(ctx, req.Owner, name, hashToken(key))
	if errors.Is(err, store.ErrExists) {
		if taken, _ := s.store.FindAgent(ctx, req.Owner, store.Ref{Name: name}); taken.Archived {
			return agent, isArchived("agent", name)
		}
		return agent, withStatus(http.StatusConflict, invalid("You have an agent named %q already, or the key is in use.", name).
			WithHint("Choose another name, or rotate that agent's key to get a new one."))
	}
	agent.Key = key
	return agent, err
}

type pageInput struct {
	Cursor string `query:"cursor"`
	Limit  int    `query:"limit" default:"100" minimum:"1" maximum:"500"`
}

type agentsInput struct {
	Cursor   string `query:"cursor"`
	Limit    int    `query:"limit" default:"100" minimum:"1" maximum:"500"`
	Archived bool   `query:"archived" doc:"List the archived agents, which are otherwise left out."`
}

func (s *Server) listAgents(ctx context.Context, req *request, in *agentsInput) (page sandbox.Page[sandbox.Agent], err error) {
	after, err := decodeCursor(in.Cursor, 1)
	if err != nil {
		return page, err
	}
	list := s.store.ListAgents
	if in.Archived {
		list = s.ownerStore.ArchivedAgents
	}
	listed, err := list(ctx, req.Owner, after[0], in.Limit+1)
	return pageOf(listed, in.Limit, func(agent sandbox.Agent) []string { return []string{agent.Name} }), err
}

func (s *Server) findAgent(ctx context.Context, owner, idOrName string) (sandbox.Agent, uuid.UUID, error) {
	agent, err := s.store.FindAgent(ctx, owner, parseRef(idOrName))
	if errors.Is(err, store.ErrNotFound) {
		err = notFound("There is no agent %.80q.", idOrName).WithHint("Give the id or name of one of the owner's agents.")
	}
	if err != nil {
		return agent, uuid.Nil, err
	}
	return agent, uuid.MustParse(agent.ID), nil
}

// agentFilter gives the zero id, which filters nothing, for no agent.
func (s *Server) agentFilter(ctx context.Context, owner, idOrName string) (uuid.UUID, error) {
	if idOrName == "" {
		return uuid.Nil, nil
	}
	_, id, err := s.findAgent(ctx, owner, idOrName)
	return id, err
}

type rotateInput struct {
	Agent string `path:"agent" doc:"An agent's id or name."`
	Body  *sandbox.KeySpec
}

func (s *Server) rotateKey(ctx context.Context, req *request, in *rotateInput) (sandbox.Agent, error) {
	agent, id, err := s.findAgent(ctx, req.Owner, in.Agent)
	if err != nil {
		return agent, err
	}
	if agent.Archived {
		return agent, isArchived("agent", agent.Name)
	}
	if agent.Key, err = chooseKey(cmp.Or(in.Body, &sandbox.KeySpec{}).Key); err != nil {
		return agent, err
	}
	refusal := sandbox.Refuse(sandbox.CodeGrantMissing, "The agent's key was rotated before this action was signed.").
		WithHint("Send it again with the new key, under a new idempotency key.")
	dropped, err := s.store.RotateKey(ctx, id, hashToken(agent.Key), refusal)
	if errors.Is(err, store.ErrExists) {
		return agent, withStatus(http.StatusConflict, invalid("key: it is in use.").WithHint("Leave it out, and the server makes one."))
	}
	if len(dropped) > 0 {
		s.feed.Publish(context.WithoutCancel(ctx), mapped(dropped, func(d store.Dropped) jobs.Update {
			s.deps.Metrics.Action(string(sandbox.StatusRejected))
			s.deps.Metrics.Refusal(string(refusal.Code))
			return jobs.Update{SandboxID: d.SandboxID, ActionID: d.ActionID, Status: sandbox.StatusRejected, Done: true}
		})...)
	}
	return agent, err
}

type grantInput struct {
	Agent string `path:"agent" doc:"An agent's id or name."`
	Body  sandbox.GrantTerms
}

func (s *Server) grant(ctx context.Context, req *request, in *grantInput) (*sandbox.Grant, error) {
	terms, err := parseTerms(in.Body)
	if err != nil {
		return nil, err
	}
	agent, agentID, err := s.findAgent(ctx, req.Owner, in.Agent)
	if err != nil {
		return nil, err
	}
	if err := s.checkGrantable(ctx, agent, agentID, req.Sandbox); err != nil {
		return nil, err
	}
	replaced, err := s.store.ListGrants(ctx, store.GrantQuery{Owner: req.Owner, SandboxID: req.Sandbox.ID, AgentID: agentID, Limit: 1})
	if err != nil {
		return nil, err
	}
	var warnings []string
	if len(replaced) > 0 {
		warnings = wording.LostExpiry(replaced[0].GrantTerms, terms)
	}
	grantedAt, err := s.store.SetGrant(ctx, req.Sandbox.ID, agentID, terms)
	if err != nil {
		return nil, err
	}
	s.announce(ctx, req.Sandbox.ID)
	return &sandbox.Grant{
		SandboxID: req.Sandbox.ID.String(), SandboxName: req.Sandbox.Name, AgentID: agent.ID, AgentName: agent.Name,
		GrantTerms: terms, CreatedAt: grantedAt, Warnings: warnings,
	}, nil
}

func parseTerms(given sandbox.GrantTerms) (sandbox.GrantTerms, error) {
	terms := sandbox.GrantTerms{Actions: []string{}}
	for _, text := range given.Actions {
		action := (&sandbox.Action{Action: strings.ToLower(strings.TrimSpace(text))}).Grant()
		if action != sandbox.ActionInvoke && action != sandbox.ActionWithdraw {
			return terms, invalid("actions: %.40q cannot be granted.", text).WithHint("Grant invoke, which covers swap and call, or withdraw, or both.")
		}
		terms.Actions = append(terms.Actions, action)
	}
	slices.Sort(terms.Actions)
	terms.Actions = slices.Compact(terms.Actions)
	if given.ExpiresAt != nil {
		const lastYear = 9999
		terms.ExpiresAt = new(given.ExpiresAt.UTC().Truncate(time.Microsecond))
		if !terms.ExpiresAt.After(time.Now()) || terms.ExpiresAt.Year() > lastYear {
			return terms, invalid("expiresAt: %s is not in the future.", terms.ExpiresAt.Format(time.RFC3339)).WithHint("Give a later time, or none.")
		}
	}
	return terms, nil
}

type revokeInput struct {
	Agent string `path:"agent" doc:"An agent's id or name."`
}

func (s *Server) revoke(ctx context.Context, req *request, in *revokeInput) (*none, error) {
	_, agentID, err := s.findAgent(ctx, req.Owner, in.Agent)
	if err != nil {
		return nil, err
	}
	if err := s.store.RevokeGrant(ctx, req.Sandbox.ID, agentID); err != nil {
		return nil, err
	}
	s.announce(ctx, req.Sandbox.ID)
	return &none{}, nil
}

type grantsInput struct {
	Cursor  string `query:"cursor"`
	Limit   int    `query:"limit" default:"100" minimum:"1" maximum:"500"`
	Sandbox string `query:"sandbox" doc:"A sandbox's id or name."`
	Agent   string `query:"agent" doc:"An agent's id or name."`
}

func (s *Server) listGrants(ctx context.Context, req *request, in *grantsInput) (page sandbox.Page[sandbox.Grant], err error) {
	after, cursorErr := decodeCursor(in.Cursor, 2)
	sandboxID, sandboxErr := s.findSandbox(ctx, req.Owner, in.Sandbox)
	agentID, agentErr := s.agentFilter(ctx, req.Owner, in.Agent)
	if err := cmp.Or(cursorErr, sandboxErr, agentErr); err != nil {
		return page, err
	}
	grants, err := s.store.ListGrants(ctx, store.GrantQuery{
		Owner: req.Owner, SandboxID: sandboxID, AgentID: agentID, AfterSandbox: after[0], AfterAgent: after[1], Limit: in.Limit + 1,
	})
	return pageOf(grants, in.Limit, func(grant sandbox.Grant) []string { return []string{grant.SandboxName, grant.AgentName} }), err
}
