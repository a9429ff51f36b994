package guard

import (
	"bytes"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/guard/internal/replay"
	"paddock/internal/base/baseline"
	"paddock/internal/base/policy"
	"paddock/sandbox"
)

// scene is a replayed trace, with each call's standing under the rules. It never changes once made.
type scene struct {
	*replay.Replay
	guard      *Guard
	trace      *chain.Trace
	withdrawal bool
	// frames has one entry for each of the replay's steps.
	frames []frame
	// tip is in neither the steps nor the flows.
	tip chain.Tip
}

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
	// frameForeign is a call that nothing allows. It is the zero value on purpose.
	frameForeign frameKind = iota
	frameBaseline
	frameProgram
	frameHelper
	frameUnlistedHelper
	frameEvent
	// frameHook is a Token-2022 transfer hook beneath a transfer that the action itself makes, with every call
	// below it. The token program hands a hook the transfer's authority, which is the wallet, without its signature.
	frameHook
)

// eventTag starts the call by which an Anchor program emits an event to itself.
var eventTag = []byte{0xe4, 0x45, 0xa5, 0x2e, 0x51, 0xcb, 0x9a, 0x1d}

func newScene(g *Guard, trace *chain.Trace, withdrawal bool) *scene {
	s := &scene{Replay: replay.Of(g.withoutAssertions(trace), g.wallet), guard: g, trace: trace, withdrawal: withdrawal || g.forOwner}
	s.setTipAside()
	s.frames = make([]frame, len(s.Steps))
	for i, step := range s.Steps {
		s.frames[i] = s.place(step)
	}
	return s
}

// place gives a step's frame. Its caller's is known already, since steps are in the order that they started.
func (s *scene) place(step *replay.Step) frame {
	if step.Base != nil {
		return frame{kind: frameBaseline}
	}
	var caller frame
	if step.Parent != nil {
		caller = s.frame(step.Parent)
		if caller.kind == frameHook || s.mayCallHook(step.Parent) {
			return frame{kind: frameHook}
		}
	}
	own := s.guard.permits[step.Program]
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
	if own == nil {
		return frame{kind: frameForeign}
	}
	placed := frame{kind: frameProgram, permit: own}
	if step.Unreadable == "" {
		placed.policy = own.policy.Match(step.Data)
	}
	// The one call of a program that a withdrawal may make is the owner's, to reclaim the wallet's rent.
	if s.withdrawal && (!s.guard.forOwner || !slices.Contains(own.instructions, placed.policy)) {
		return frame{kind: frameForeign}
	}
	return placed
}

// mayCallHook is false for a program's transfer, whose authority need not be the wallet: the wallet's signature could
// then reach the hook among its extra accounts. An owner's withdrawal has no such transfer with the wallet in it.
func (s *scene) mayCallHook(step *replay.Step) bool {
	return step.Is(baseline.Token2022, baseline.TransferChecked) &&
		(s.guard.forOwner || (step.Parent == nil && step.Named("authority") == s.guard.wallet))
}

func (s *scene) frame(step *replay.Step) frame { return s.frames[step.Index] }

func (s *scene) failed() bool { return s.trace.Err != nil }

// fee is what the wallet pays to have the transaction carried: the network fee, if it is the payer, and the tip.
func (s *scene) fee() sandbox.Amount {
	if len(s.trace.Keys) == 0 || s.trace.Keys[0].Address != s.guard.wallet {
		return s.tip.Lamports
	}
	return sandbox.Amount(s.trace.Fee).Plus(s.tip.Lamports)
}

// priorityFee is all of the fee but the base fee.
func (s *scene) priorityFee() sandbox.Amount {
	return min(s.fee(), sandbox.Amount(s.trace.PriorityFee).Plus(s.tip.Lamports))
}

// role picks one list of roles from an instruction's policy.
type role func(*policy.Instruction) []policy.Ref

func protocolRole(p *policy.Instruction) []policy.Ref { return p.Protocol }
func refundedRole(p *policy.Instruction) []policy.Ref { return p.RefundedRent }

// hasRole reports whether the step, or a call above it, gives an address the role.
func (s *scene) hasRole(step *replay.Step, address solana.PublicKey, refs role) bool {
	for ; step != nil; step = step.Parent {
		if p := s.frame(step).policy; p != nil && policy.Covers(refs(p), step.Accounts, step.Data, address) {
			return true
		}
	}
	return false
}

// callerOf gives the nearest call that has a policy, from the step upwards, or nil.
func (s *scene) callerOf(step *replay.Step) *replay.Step {
	for step != nil && s.frame(step).policy == nil {
		step = step.Parent
	}
	return step
}

// moves reports whether a top-level call moves value into or out of an account.
func (s *scene) moves(root *replay.Step, account *replay.Account) bool {
	return account != nil && slices.ContainsFunc(s.Flows, func(flow replay.Flow) bool { return flow.Step.Root == root && flow.Touches(account) })
}
