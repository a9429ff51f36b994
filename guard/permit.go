package guard

import (
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/internal/base/names"
	"paddock/internal/base/policy"
	"paddock/sandbox"
)

// permit is what may be done with one program: only what both the signed rules and today's registry allow.
// So an upgrade can withdraw an instruction, and cannot add one.
type permit struct {
	policy *policy.Policy
	// enabled is false for a program that the rules reach only as another's exit.
	enabled      bool
	instructions []*policy.Instruction
	exits        []*policy.Instruction
	helpers      []policy.Calls
	markets      []solana.PublicKey
}

func permitsOf(rules *sandbox.Rules, registry *chain.Registry) map[solana.PublicKey]*permit {
	permits := map[solana.PublicKey]*permit{}
	permitFor := func(id solana.PublicKey) *permit {
		if permits[id] == nil {
			permits[id] = &permit{policy: policyOf(registry, id)}
		}
		return permits[id]
	}
	for _, rule := range rules.Programs {
		known := policyOf(registry, addressOrZero(rule.ProgramID))
		// Rules for the built-in Jupiter spell assertOnChain out. Any without it were signed for an operator's policy.
		if !rule.Enabled || known == nil || (takesRoutes(known) && rules.AssertOnChain == nil) {
			continue
		}
		p := permitFor(known.Program)
		p.enabled = true
		p.helpers = append(p.helpers, signedCalls(known.Helpers, rule.Helpers)...)
		for _, instruction := range known.Instructions {
			if hasName(rule.Instructions, instruction.Name) {
				p.instructions = append(p.instructions, instruction)
			}
		}
		for _, market := range rule.Markets {
			p.markets = append(p.markets, addressOrZero(market))
		}
		for _, exits := range signedCalls(known.Exits, rule.Exits) {
			through := permitFor(exits.Program)
			through.helpers = append(through.helpers, signedCalls(through.policy.Helpers, rule.Helpers)...)
			for _, selector := range exits.Instructions {
				through.exits = append(through.exits, through.policy.Instruction(selector.Name))
			}
		}
	}
	return permits
}

// reclaimPermits is what an owner's withdrawal may do with programs: call what only returns the wallet's rent or earnings.
func reclaimPermits(registry *chain.Registry) map[solana.PublicKey]*permit {
	permits := map[solana.PublicKey]*permit{}
	if registry == nil {
		return permits
	}
	for _, program := range registry.Programs() {
		known := program.Policy()
		if known == nil {
			continue
		}
		reclaims := slices.DeleteFunc(slices.Clone(known.Instructions), func(instruction *policy.Instruction) bool { return instruction.Reclaims == nil })
		if len(reclaims) > 0 {
			permits[program.ID] = &permit{policy: known, enabled: true, instructions: reclaims}
		}
	}
	return permits
}

func policyOf(registry *chain.Registry, id solana.PublicKey) *policy.Policy {
	if program, ok := registry.ByID(id); ok {
		return program.Policy()
	}
	return nil
}

// addressOrZero gives the System program, which has no policy, for text that is no address.
func addressOrZero(text string) solana.PublicKey {
	address, _ := solana.PublicKeyFromBase58(text)
	return address
}

func hasName(list []string, name string) bool {
	name = names.Fold(name)
	return slices.ContainsFunc(list, func(listed string) bool { return names.Fold(listed) == name })
}

// signedCalls keeps, of the calls that the registry declares, those that the rules list too.
func signedCalls(declared []policy.Calls, signed []sandbox.ProgramCalls) []policy.Calls {
	var kept []policy.Calls
	for _, calls := range declared {
		i := slices.IndexFunc(signed, func(s sandbox.ProgramCalls) bool { return s.ProgramID == calls.Program.String() })
		if i < 0 {
			continue
		}
		calls.Instructions = slices.DeleteFunc(slices.Clone(calls.Instructions), func(s policy.Selector) bool {
			return !hasName(signed[i].Instructions, s.Name)
		})
		if len(calls.Instructions) > 0 {
			kept = append(kept, calls)
		}
	}
	return kept
}

// helper reports whether a program is one of the permit's helpers, and whether data calls a listed instruction of it.
func (p *permit) helper(program solana.PublicKey, data []byte) (isHelper, listed bool) {
	for _, calls := range p.helpers {
		if calls.Program != program {
			continue
		}
		isHelper = true
		if slices.ContainsFunc(calls.Instructions, func(s policy.Selector) bool { return s.Matches(data) }) {
			return true, true
		}
	}
	return isHelper, false
}

func (p *permit) isExit(instruction *policy.Instruction) bool {
	return instruction != nil && slices.Contains(p.exits, instruction)
}

func (p *permit) hint() string {
	if len(p.instructions) == 0 {
		return "The rules allow no instruction of " + p.policy.Name + " but exits."
	}
	allowed := make([]string, len(p.instructions))
	for i, instruction := range p.instructions {
		allowed[i] = instruction.Name
	}
	return "The rules allow these of " + p.policy.Name + ": " + strings.Join(allowed, ", ") + ". Only the owner can allow more."
}

// keepsExitsOf reports whether p can sell wherever other can.
func (p *permit) keepsExitsOf(other *permit) bool {
	return !other.canSell() || (p.canSell() && p.hasMarketsOf(other))
}

func (p *permit) hasMarketsOf(other *permit) bool {
	return !slices.ContainsFunc(other.markets, func(market solana.PublicKey) bool { return !slices.Contains(p.markets, market) })
}

func (p *permit) canSell() bool {
	sells := func(instruction *policy.Instruction) bool {
		return instruction.Sells != nil || instruction.Swaps != nil
	}
	return p != nil && (slices.ContainsFunc(p.exits, sells) || slices.ContainsFunc(p.instructions, sells))
}

// covers reports whether p allows every market of other, and every instruction of it that spends nothing.
func (p *permit) covers(other *permit) bool {
	return p != nil && p.hasMarketsOf(other) &&
		!slices.ContainsFunc(other.instructions, func(instruction *policy.Instruction) bool {
			return len(instruction.Spends) == 0 && !slices.Contains(p.instructions, instruction)
		})
}
