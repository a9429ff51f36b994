package build

import (
	"slices"

	"paddock/sandbox"
)

// Outline names the programs and instructions of an action as the request names them, for a record that has no
// transaction to read. A call shows as its function.
func Outline(programs Programs, action *sandbox.Action) sandbox.Effects {
	effects := sandbox.Effects{
		Programs: []sandbox.ProgramRef{}, Instructions: []sandbox.Instruction{},
		Events: []sandbox.Event{}, TokenDeltas: []sandbox.TokenDelta{}, Accounts: []string{},
	}
	for _, request := range outlined(action) {
		ref, name := sandbox.ProgramRef{ProgramID: clip(request.Program)}, clip(request.Instruction)
		if program, ok := programs.Lookup(request.Program); ok {
			ref = sandbox.ProgramRef{ProgramID: program.ID.String(), Name: program.Name}
			name = program.recordedName(name)
		}
		if !slices.Contains(effects.Programs, ref) {
			effects.Programs = append(effects.Programs, ref)
		}
		effects.Instructions = append(effects.Instructions, sandbox.Instruction{Program: ref.ProgramID, ProgramName: ref.Name, Name: name})
	}
	return effects
}

func outlined(action *sandbox.Action) []sandbox.InstructionRequest {
	switch {
	case action == nil:
		return nil
	case action.Action == sandbox.ActionCall:
		return []sandbox.InstructionRequest{{Program: action.Args.Program, Instruction: action.Args.Function}}
	case action.Action == sandbox.ActionSwap:
		return nil // Its venue is chosen when it is built.
	case action.Action == sandbox.ActionWithdraw && action.Args.Lamports != nil:
		return []sandbox.InstructionRequest{{Program: "System", Instruction: "transfer"}}
	case action.Action == sandbox.ActionWithdraw:
		return []sandbox.InstructionRequest{{Program: "Token", Instruction: "transferChecked"}}
	}
	return action.Args.Instructions
}

// recordedName spells a name as the record of a landing would.
func (p *Program) recordedName(name string) string {
	if t, ok := p.target(name); ok && t.recipe != nil {
		return t.recipe.Instruction.Name
	} else if ok {
		return t.name
	}
	if f, ok := p.function(name); ok {
		return f.Name
	}
	return name
}
