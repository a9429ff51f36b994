package guard

import (
	"bytes"

	"github.com/gagliardetto/solana-go"

	"paddock/guard/internal/ledger"
	"paddock/internal/baseline"
	"paddock/internal/policy"
)

// frame is a call's standing under the rules.
type frame struct {
	kind frameKind
	// permit is the program's own, or for a helper or an event that of the program which it serves.
	permit *permit
	// policy is nil unless the frame is a program's and the instruction has a policy.
	policy *policy.Instruction
}

type frameKind uint8

const (
	frameForeign frameKind = iota
	frameBaseline
	frameProgram
	frameHelper
	frameUnlistedHelper
	frameEvent
	// frameHook is a Token-2022 transfer hook in an owner's withdrawal. The token program gives a hook no signer,
	// and the owner must be able to get such a token out.
	frameHook
)

// eventTag starts the call by which an Anchor program emits an event to itself.
var eventTag = []byte{0xe4, 0x45, 0xa5, 0x2e, 0x51, 0xcb, 0x9a, 0x1d}

func (j *judgement) placeCalls() {
	j.frames = make([]frame, len(j.ledger.Steps))
	for i, step := range j.ledger.Steps {
		j.frames[i] = j.place(step)
	}
}

func (j *judgement) place(step *ledger.Step) frame {
	if step.Base != nil {
		return frame{kind: frameBaseline}
	}
	var caller frame
	if step.Parent != nil {
		caller = j.frames[step.Parent.Index]
		if j.forOwner && (caller.kind == frameHook || step.Parent.Is(baseline.Token2022, "transferChecked")) {
			return frame{kind: frameHook}
		}
	}
	own := j.permits[step.Program]
	if caller.kind == frameProgram || caller.kind == frameHelper {
		if step.Program == step.Parent.Program && bytes.HasPrefix(step.Data, eventTag) {
			return frame{kind: frameEvent, permit: caller.permit}
		}
		switch isHelper, listed := caller.permit.helper(step.Program, step.Data); {
		case listed:
			return frame{kind: frameHelper, permit: caller.permit}
		case isHelper && (own == nil || !own.enabled):
			return frame{kind: frameUnlistedHelper, permit: caller.permit}
		}
	}
	if own == nil || j.withdrawal {
		return frame{kind: frameForeign}
	}
	if step.Unreadable != "" {
		return frame{kind: frameProgram, permit: own}
	}
	return frame{kind: frameProgram, permit: own, policy: own.policy.Match(step.Data)}
}

// role picks one list of roles from an instruction's policy.
type role func(*policy.Instruction) []policy.Ref

func protocolRole(p *policy.Instruction) []policy.Ref { return p.Protocol }
func refundedRole(p *policy.Instruction) []policy.Ref { return p.RefundedRent }

// hasRole reports whether the step, or a call above it, gives an address the role.
func (j *judgement) hasRole(step *ledger.Step, address solana.PublicKey, refs role) bool {
	for ; step != nil; step = step.Parent {
		if p := j.frames[step.Index].policy; p != nil && policy.Covers(refs(p), step.Accounts, step.Data, address) {
			return true
		}
	}
	return false
}

func (j *judgement) instructionName(step *ledger.Step) string {
	switch p := j.frames[step.Index].policy; {
	case p != nil:
		return p.Name
	case step.Op != nil:
		return step.Op.Name
	case step.Unreadable != "":
		return step.Unreadable
	}
	return j.registry.InstructionName(step.Program, step.Data)
}

// describe names a step for a sentence: "Token.transfer beneath Pump.fun.buy".
func (j *judgement) describe(step *ledger.Step) string {
	text := j.programName(step.Program)
	if name := j.instructionName(step); name != "" {
		text += "." + name
	}
	if step.Parent != nil {
		text += " beneath " + j.describe(step.Root)
	}
	return text
}
