package reads

import (
	"slices"
	"strings"

	"paddock/chain"
	"paddock/guard"
	"paddock/internal/base/baseline"
	"paddock/internal/base/names"
	"paddock/internal/base/policy"
	"paddock/sandbox"
)

var notes = []string{
	"Prefer a function: send its example with your values. Preview any action to see what it would do, or why it is refused.",
	`To use instructions, send {"action":"invoke","args":{"instructions":[{"program":"System","instruction":"transfer",` +
		`"args":{"lamports":"1000000"},"accounts":{"to":"ADDRESS"}}]}} with 1 to 32 of them.`,
	`Give the accounts listed; the rest are filled in, and a missing token account is created. An argument whose type ends in "?" may be left out.`,
	`Amounts are whole lamports or raw token units, as strings. A token transfer's destination may be a wallet, and its amount "all".`,
	"Only the sandbox, its owner and the transfer allowlist can be paid. The wallet is the only signer.",
	"exitOnly instructions pass only in an action that does nothing but sell what the sandbox holds.",
	`Ask with detail "full", or a program's name, or "program.instruction", for every account and its default.`,
}

const swapNote = `To trade, send {"action":"swap","args":{"from":"SOL","to":"MINT","amount":"100000000"}}. A side is a mint or SOL, and the amount may be "all".`

// Guide tells an agent what the rules allow and how to ask for it. The caller adds the signed rules.
// Detail is empty, sandbox.DetailFull, a program, or "program.instruction".
func (r *Reader) Guide(scope Scope, detail string) sandbox.RulesGuide {
	guide := sandbox.RulesGuide{
		Wallet: scope.Wallet.String(), Owner: scope.Owner.String(), Notes: slices.Concat(notes, limitNotes(scope.Rules)), TransferAllowlist: scope.allowlist(),
		Programs: []sandbox.ProgramGuide{},
		Withdraw: &sandbox.Action{Action: sandbox.ActionWithdraw, Args: sandbox.Args{Lamports: &sandbox.Quantity{Amount: 500_000_000}}},
	}
	allowances := r.allowances(scope)
	if slices.ContainsFunc(allowances, (*allowance).trades) {
		guide.Notes = slices.Insert(guide.Notes, 0, swapNote)
	}
	for _, allowed := range allowances {
		guide.Programs = append(guide.Programs, allowed.guide(r.wantsDetail(allowed.program, detail)))
	}
	for _, base := range baseline.Programs {
		var allowed []string
		for _, instruction := range base.Instructions {
			if instruction.Use == baseline.ByAgent {
				allowed = append(allowed, instruction.Name)
			}
		}
		if program, ok := r.registry.ByID(base.ID); ok && len(allowed) > 0 {
			guide.Baseline = append(guide.Baseline, program.Guide(allowed, r.wantsDetail(program, detail)))
		}
	}
	return guide
}

// limitNotes gives the limits in the words that the owner read. The guide lists instructions and addresses by itself.
func limitNotes(rules *sandbox.Rules) (notes []string) {
	if rules == nil {
		return nil
	}
	for _, section := range guard.Describe(rules) {
		var facts []string
		for _, fact := range section.Facts {
			if fact.Text == "" {
				continue
			}
			if len(fact.Items) > 0 {
				fact.Items = []string{"the transferAllowlist"}
			}
			facts = append(facts, fact.Label+": "+fact.String()+".")
		}
		notes = append(notes, section.Title+". "+strings.Join(facts, " "))
	}
	return notes
}

func (r *Reader) wantsDetail(program *chain.Program, detail string) func(instruction string) bool {
	is := func(name string) bool {
		named, _ := r.registry.Lookup(name)
		return named == program
	}
	whole := names.Fold(detail) == sandbox.DetailFull || is(detail)
	dot := strings.LastIndex(detail, ".")
	return func(instruction string) bool {
		return whole || dot > 0 && names.Fold(detail[dot+1:]) == names.Fold(instruction) && is(detail[:dot])
	}
}

// allowance is what the rules allow of one program.
type allowance struct {
	program                *chain.Program
	enabled                bool
	listed, exits, markets []string
}

func (a *allowance) trades() bool {
	return a.enabled && slices.ContainsFunc(a.program.Policy().Instructions, (*policy.Instruction).Trades)
}

// allowances lists the enabled programs, then those that only their exits reach.
func (r *Reader) allowances(scope Scope) []*allowance {
	var all []*allowance
	var exits []sandbox.ProgramCalls
	for _, rule := range scope.enabled() {
		if program, err := r.program(scope, rule.ProgramID); err == nil && program.Policy() != nil {
			rule = withDefaults(rule, program)
			all = append(all, &allowance{program: program, enabled: true, listed: rule.Instructions, markets: rule.Markets})
			exits = append(exits, rule.Exits...)
		}
	}
	for _, exit := range exits {
		program, ok := r.registry.Lookup(exit.ProgramID)
		if !ok {
			continue
		}
		i := slices.IndexFunc(all, func(a *allowance) bool { return a.program == program })
		if i < 0 {
			i, all = len(all), append(all, &allowance{program: program})
		}
		all[i].exits = append(all[i].exits, exit.Instructions...)
	}
	return all
}

// withDefaults serves rules that are not yet spelled out, as signed ones are.
func withDefaults(rule sandbox.ProgramRule, program *chain.Program) sandbox.ProgramRule {
	known := program.Policy()
	if rule.Instructions == nil {
		rule.Instructions = known.Safe
	}
	if rule.Markets == nil {
		rule.Markets = known.Markets
	}
	if rule.Exits == nil {
		for _, exit := range known.Exits {
			calls := sandbox.ProgramCalls{ProgramID: exit.Program.String()}
			for _, instruction := range exit.Instructions {
				calls.Instructions = append(calls.Instructions, instruction.Name)
			}
			rule.Exits = append(rule.Exits, calls)
		}
	}
	return rule
}

func (a *allowance) guide(detail func(string) bool) sandbox.ProgramGuide {
	guide := a.program.Guide(slices.Concat(a.listed, a.exits), detail)
	guide.Markets = slices.Clone(a.markets)
	for i, instruction := range guide.Instructions {
		guide.Instructions[i].ExitOnly = !slices.ContainsFunc(a.listed, func(name string) bool { return names.Fold(name) == names.Fold(instruction.Name) })
	}
	if !a.enabled {
		guide.Functions = nil // The enabled program's own sell function leads here.
	}
	return guide
}
