package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"paddock/client"
	"paddock/sandbox"
)

// provisionWait is how long a new sandbox may take to get its wallet.
const provisionWait = 2 * time.Minute

// ErrNoWallet is a sandbox that no worker has provisioned in time.
var ErrNoWallet = errors.New("the sandbox has no wallet yet; check that a worker is running")

// Apply carries out the plan. New agents' keys are on disk at keysPath before the server hears of them. A sandbox that
// fails has its Error set and does not stop the others; Apply then returns the first such error. It is safe to plan and
// apply again after any failure.
func (p *Plan) Apply(ctx context.Context, owner *client.Owner, keysPath string, progress Progress) error {
	if err := p.setBudgets(ctx, owner); err != nil {
		return err
	}
	if err := p.createAgents(ctx, owner, keysPath, progress); err != nil {
		return err
	}
	if err := p.createTokens(ctx, owner, keysPath); err != nil {
		return err
	}
	if err := ensureSandboxes(ctx, owner, p.Changes); err != nil {
		return err
	}
	deadline := time.Now().Add(provisionWait)
	var first error
	for i, err := range Each(ctx, "Setting up sandboxes", len(p.Changes), Parallelism, progress, func(ctx context.Context, i int) error {
		if p.Changes[i].ExitsOnly {
			if err := keepToExits(ctx, owner, p.Changes[i].id); err != nil {
				return err
			}
		}
		return p.Changes[i].apply(ctx, owner.Sandbox(p.Changes[i].id), deadline)
	}) {
		if err == nil {
			continue
		}
		p.Changes[i].Error = err.Error()
		if first == nil {
			first = fmt.Errorf("sandbox %s: %w", p.Changes[i].Name, err)
		}
	}
	return cmp.Or(first, p.liquidate(ctx, owner))
}

func (p *Plan) createAgents(ctx context.Context, owner *client.Owner, keysPath string, progress Progress) error {
	if len(p.NewAgents) == 0 {
		return nil
	}
	keys, err := reserveKeys(keysPath, p.session, p.NewAgents)
	if err != nil {
		return fmt.Errorf("keep the new agents' keys in %s: %w", keysPath, err)
	}
	for i, err := range Each(ctx, "Creating agents", len(p.NewAgents), Parallelism, progress, func(ctx context.Context, i int) error {
		_, err := owner.CreateAgent(ctx, sandbox.AgentSpec{Name: p.NewAgents[i], Key: keys[p.NewAgents[i]]})
		return err
	}) {
		if err != nil {
			return fmt.Errorf("agent %s: %w", p.NewAgents[i], err)
		}
	}
	return nil
}

func ensureSandboxes(ctx context.Context, owner *client.Owner, all []*Change) error {
	var specs []sandbox.Spec
	var changes []*Change
	for _, change := range all {
		if change.Create || change.Labels != nil {
			specs, changes = append(specs, sandbox.Spec{Name: change.Name, Labels: change.Labels}), append(changes, change)
		}
	}
	ensured, err := owner.EnsureSandboxes(ctx, specs)
	if err != nil {
		return err
	}
	ids := map[string]string{}
	for _, box := range ensured {
		ids[box.Name] = box.ID
	}
	for _, change := range changes {
		change.id = ids[change.Name]
	}
	return nil
}

// apply revokes, then signs, then grants, so that no agent ever holds the sandbox under rules that were not meant for it.
func (c *Change) apply(ctx context.Context, box *client.OwnedSandbox, deadline time.Time) error {
	if c.Archive {
		_, err := box.Archive(ctx, false)
		return err
	}
	if err := c.revoke(ctx, box); err != nil {
		return err
	}
	if c.unsigned {
		return errAnotherSignature
	}
	if c.rules != nil {
		if err := c.draftRules(ctx, box, deadline); err != nil {
			return err
		}
		if _, err := box.SignRules(ctx, c.rules.Text, c.draft); err != nil {
			return err
		}
	}
	for agent, terms := range c.Grant {
		if _, err := box.Grant(ctx, agent, terms); err != nil {
			return err
		}
	}
	return nil
}

func (c *Change) revoke(ctx context.Context, box *client.OwnedSandbox) error {
	for _, agent := range c.Revoke {
		if err := box.Revoke(ctx, agent); err != nil {
			return err
		}
	}
	return nil
}

func (c *Change) draftRules(ctx context.Context, box *client.OwnedSandbox, deadline time.Time) (err error) {
	if c.draft == nil {
		// The wallet is nearly always there by now, and asking first would read the chain for each sandbox.
		if c.draft, err = box.DraftRules(ctx, c.rules.Text); err != nil {
			if _, err := WaitForWallet(ctx, box, max(time.Until(deadline), time.Second)); err != nil {
				return err
			}
			if c.draft, err = box.DraftRules(ctx, c.rules.Text); err != nil {
				return err
			}
		}
	}
	return nil
}

// WaitForWallet waits a while for a sandbox to be provisioned.
func WaitForWallet(ctx context.Context, box *client.OwnedSandbox, patience time.Duration) (*sandbox.Detail, error) {
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	detail, err := box.WaitProvisioned(waiting)
	if err != nil && waiting.Err() != nil && ctx.Err() == nil {
		return nil, ErrNoWallet
	}
	return detail, err
}
