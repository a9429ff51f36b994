package dashboard

import (
	"fmt"
	"strings"
	"time"

	"paddock/internal/grants"
	"paddock/internal/wording"
	"paddock/sandbox"
)

// grantsShown is how many of an agent's grants the list of agents names.
const grantsShown = 6

type agentRow struct {
	sandbox.Agent
	Grants     []sandbox.Grant
	MoreGrants bool
}

type agentsPage struct {
	Items []agentRow
	Pager pager
}

func (v *visit) showAgents() error {
	agents, err := v.owner.Agents(v.ctx(), v.field("cursor"), pageSize/2)
	if err != nil {
		return err
	}
	page := agentsPage{Pager: v.pagerAt("/agents", agents.NextCursor)}
	for _, agent := range agents.Items {
		grants, err := v.owner.Grants(v.ctx(), sandbox.GrantQuery{Agent: agent.ID, Limit: grantsShown})
		if err != nil {
			return err
		}
		page.Items = append(page.Items, agentRow{Agent: agent, Grants: grants.Items, MoreGrants: grants.NextCursor != ""})
	}
	return v.render("agents", page)
}

func (v *visit) createAgent() error {
	agent, err := v.owner.CreateAgent(v.ctx(), sandbox.AgentSpec{Name: v.field("name")})
	if err != nil {
		return v.again(err, (*visit).showAgents)
	}
	return v.showKey(agent)
}

func (v *visit) rotateKey() error {
	agent, err := v.owner.RotateKey(v.ctx(), v.r.PathValue("agent"), sandbox.KeySpec{})
	if err != nil {
		return v.again(err, (*visit).showAgents)
	}
	return v.showKey(agent)
}

type keyPage struct {
	*sandbox.Agent
	Snippet string
	// SandboxID is the sandbox from whose page the agent was made, if any.
	SandboxID string
}

const mcpSnippet = `{
  "mcpServers": {
    "paddock": {
      "type": "http",
      "url": %q,
      "headers": {
        "Authorization": %q
      }
    }
  }
}`

// showKey answers the write itself, so that the key is in no address, cookie or later page.
func (v *visit) showKey(agent *sandbox.Agent) error {
	snippet := fmt.Sprintf(mcpSnippet, v.Origin()+"/mcp?detail=summary", "Bearer "+agent.Key)
	return v.render("agent_key", keyPage{Agent: agent, Snippet: snippet, SandboxID: v.field("sandbox")})
}

type grantsPage struct {
	Grants []sandbox.Grant
	Agents []sandbox.Agent
	// MoreAgents is true if there are too many agents to choose from a list.
	MoreAgents bool
	Pager      pager
}

// Invoke and Withdraw say what each grant allows.
func (grantsPage) Invoke() string { return wording.InvokeGrant }

func (grantsPage) Withdraw() string { return wording.WithdrawGrant }

func (v *visit) showAgentGrants() error {
	found, err := v.owner.Grants(v.ctx(), sandbox.GrantQuery{Agent: v.r.PathValue("agent"), Cursor: v.field("cursor"), Limit: pageSize})
	if err != nil {
		return err
	}
	return v.render("agent_grants", grantsPage{Grants: found.Items, Pager: v.pagerAt(v.r.URL.Path, found.NextCursor)})
}

func (v *visit) showGrants() error {
	grants, err := v.owner.Grants(v.ctx(), sandbox.GrantQuery{Sandbox: v.Sandbox.ID, Cursor: v.field("cursor"), Limit: pageSize})
	if err != nil {
		return err
	}
	agents, err := v.owner.Agents(v.ctx(), "", sandbox.MaxListLimit)
	if err != nil {
		return err
	}
	if !v.isWrite() {
		v.Form.Set("action", sandbox.ActionInvoke)
	}
	return v.render("grants", grantsPage{
		Grants: grants.Items, Agents: agents.Items, MoreAgents: agents.NextCursor != "", Pager: v.pagerAt(v.Base()+"/agents", grants.NextCursor),
	})
}

func (v *visit) grant() error {
	end, err := v.grantEnd()
	if err != nil {
		return v.again(err, (*visit).showGrants)
	}
	grant, err := v.box.Grant(v.ctx(), v.field("agent"), sandbox.GrantTerms{Actions: v.Form["action"], ExpiresAt: end})
	if err != nil {
		return v.again(err, (*visit).showGrants)
	}
	return v.done(v.Base()+"/agents", grant.AgentName+" can now use this sandbox. The grant lasts "+wording.GrantEnd(grant.GrantTerms)+".")
}

// grantEnd gives nil for a grant with no end.
func (v *visit) grantEnd() (end *time.Time, err error) {
	if v.field("expires") == "" {
		return grants.Expiry(v.ctx(), v.owner, v.Sandbox.ID, v.field("agent"))
	}
	return v.expiry()
}

// expiry reads a form's "Expires after". It gives nil for never, and for an empty field.
func (v *visit) expiry() (end *time.Time, err error) {
	if text := v.field("expires"); text != "" && !strings.EqualFold(text, wording.Never) {
		life, err := sandbox.ParseAge(text)
		if err != nil {
			return nil, invalid("Expires after: %v.", err)
		}
		end = new(time.Now().Add(life))
	}
	return end, nil
}

func (v *visit) revoke() error {
	if err := v.box.Revoke(v.ctx(), v.field("agent")); err != nil {
		return v.again(err, (*visit).showGrants)
	}
	return v.done(v.Base()+"/agents", "Revoked. Nothing more is signed for that agent in this sandbox.")
}
