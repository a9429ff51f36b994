package dev

import (
	"context"
	"fmt"

	"paddock/client"
	"paddock/sandbox"
)

// SandboxSpec describes a sandbox that is ready for an agent.
type SandboxSpec struct {
	Name string
	// Rules is a rules file. If it is empty, none are signed.
	Rules string
	// The agent gets invoke and withdraw. Its key comes from sandbox.NewAgentKey.
	AgentName, AgentKey string
}

// Provision creates a sandbox, waits for its wallet, signs its rules and grants its agent, all
// through the API. It does not fund the wallet. It is safe to repeat.
func Provision(ctx context.Context, owner *client.Owner, spec SandboxSpec) (*sandbox.Detail, error) {
	if _, err := owner.EnsureSandboxes(ctx, []sandbox.Spec{{Name: spec.Name}}); err != nil {
		return nil, fmt.Errorf("create sandbox %s: %w", spec.Name, err)
	}
	owned := owner.Sandbox(spec.Name)
	detail, err := owned.WaitProvisioned(ctx)
	if err != nil {
		return nil, fmt.Errorf("wait for a worker to give sandbox %s its wallet: %w", spec.Name, err)
	}
	if spec.Rules != "" && detail.RulesRevision == 0 {
		signed, err := owned.SetRules(ctx, []byte(spec.Rules))
		if err != nil {
			return nil, fmt.Errorf("sign the rules of sandbox %s: %w", spec.Name, err)
		}
		detail.RulesRevision = signed.Revision
	}
	if _, err := owner.CreateAgent(ctx, sandbox.AgentSpec{Name: spec.AgentName, Key: spec.AgentKey}); err != nil {
		return nil, fmt.Errorf("create agent %s: %w", spec.AgentName, err)
	}
	terms := sandbox.GrantTerms{Actions: []string{sandbox.ActionInvoke, sandbox.ActionWithdraw}}
	if _, err := owned.Grant(ctx, spec.AgentName, terms); err != nil {
		return nil, fmt.Errorf("grant sandbox %s to agent %s: %w", spec.Name, spec.AgentName, err)
	}
	return detail, nil
}
