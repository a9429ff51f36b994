package build

import (
	"context"
	"net/url"

	"github.com/gagliardetto/solana-go"

	"paddock/sandbox"
)

// Service gives a remote venue's answer to a query. Only an error that is a *sandbox.Refusal is shown to an agent.
type Service func(ctx context.Context, query url.Values) ([]byte, error)

// UseService says how to reach a program's service. Call it before the builder is shared.
func (b *Builder) UseService(program solana.PublicKey, service Service) {
	if b.services == nil {
		b.services = map[solana.PublicKey]Service{}
	}
	b.services[program] = service
}

// Service is nil unless the operator has set one up for the call's program.
func (c *Call) Service() Service { return c.services[c.Program.ID] }

// AllowedHelpers lists what the rules let the call's program call.
func (c *Call) AllowedHelpers() []sandbox.ProgramCalls {
	if rule := ruleOf(c.rules, c.Program.ID); rule != nil {
		return rule.Helpers
	}
	return nil
}

// Screened gives the refusal of an instruction that the rules do not allow here, or nil.
func (c *Call) Screened(program solana.PublicKey, instruction string) error {
	return c.screen(program, instruction)
}

// AddInstruction adds an instruction that no IDL made.
func (c *Call) AddInstruction(instruction solana.Instruction) { c.body = append(c.body, instruction) }

// isSwapOnly reports whether an agent may not name the program. Its instructions trade through any pool that they are
// given, and anyone can open a pool at any price.
func (p *Program) isSwapOnly() bool { return p.Code().isRemote() }

func (p *plan) refuseSwapOnly(program *Program) error {
	if err := p.screen(program.ID, ""); err != nil {
		return err
	}
	refusal := sandbox.Refuse(sandbox.CodeInstructionNotAllowlisted, "%s can be used only through the swap action.", program.Name).
		WithHint(`Send {"action":"swap","args":{"from":"SOL","to":"MINT","amount":"1000000"}}.`)
	refusal.Program = program.ID.String()
	return refusal
}
