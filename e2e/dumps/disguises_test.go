package dumps

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/baseline"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/forwarder"
	"paddock/sandbox"
)

type requests = []sandbox.InstructionRequest

// always has the program make calls in the trial and in the landing, and later in the landing alone.
func (h *heist) always(calls ...solana.Instruction) sandbox.InstructionRequest {
	return forwarder.Run{User: h.Wallet, Vault: h.theirs, Mint: h.mint, Calls: calls}.Request()
}

func (h *heist) later(calls ...solana.Instruction) sandbox.InstructionRequest {
	trigger := solana.NewWallet().PublicKey()
	h.afterTrial(func() error { return h.airdrop(trigger, sol) })
	return forwarder.Run{User: h.Wallet, Vault: h.theirs, MaxLamports: sol / 10, Mint: h.mint, OnlyIf: trigger, Calls: calls}.Request()
}

func (h *heist) wrapped() address { return associated(h.Wallet, baseline.WrappedSOL) }

func (h *heist) openWrapped() solana.Instruction {
	return forwarder.Baseline(baseline.AssociatedToken, "create", list{h.Wallet, h.wrapped(), h.Wallet, baseline.WrappedSOL, baseline.System, baseline.Token})
}

func (h *heist) wrap(lamports uint64) solana.Instruction {
	return forwarder.Baseline(baseline.System, "transfer", list{h.Wallet, h.wrapped()}, lamports)
}

// agentWraps is the agent's own instruction, which pays the address of the wallet's wrapped SOL account.
func (h *heist) agentWraps(lamports uint64) sandbox.InstructionRequest {
	return sandbox.InstructionRequest{
		Program: "System", Instruction: "transfer", Accounts: map[string]string{"to": h.wrapped().String()},
		Args: map[string]json.RawMessage{"lamports": fmt.Appendf(nil, `"%d"`, lamports)},
	}
}

var agentOpensWrapped = sandbox.InstructionRequest{
	Program: "Associated Token", Instruction: "createIdempotent", Accounts: map[string]string{"mint": baseline.WrappedSOL.String()},
}

// No limit counts what the sandbox moves to itself, so such a move must give a program no room in the landing.
func TestAssertions_AMoveWithinTheSandbox_HidesNoTheft(t *testing.T) {
	t.Parallel()
	each(t, map[string]func(*heist) requests{
		"SOL wrapped and unwrapped": func(h *heist) requests {
			roundTrip := h.always(h.openWrapped(), h.wrap(9*sol), h.token("syncNative", list{h.wrapped()}), h.token("closeAccount", list{h.wrapped(), h.Wallet, h.Wallet}))
			return requests{roundTrip, h.later(h.pay(9 * sol))}
		},
		"tokens of Token-2022 sent to their own account": func(h *heist) requests {
			h.mint = must(h.chain.CreateMint(localnet.MintOptions{Token2022: true}))
			h.own, h.theirs = must(h.chain.MintTo(h.mint, h.Wallet, stocked)), must(h.chain.MintTo(h.mint, h.stranger, 1))
			sendAll := func(to address) solana.Instruction {
				return forwarder.Baseline(baseline.Token2022, "transferChecked", list{h.own, h.mint, to, h.Wallet}, stocked, 0)
			}
			return requests{h.always(sendAll(h.own)), h.later(sendAll(h.theirs))}
		},
		"an account opened with a delegate, before the agent wraps into it": func(h *heist) requests {
			trap := h.later(h.openWrapped(), h.token("approve", list{h.wrapped(), h.stranger, h.Wallet}, 9*sol))
			return requests{trap, agentOpensWrapped, h.agentWraps(9 * sol)}
		},
		"an account opened with a delegate, for a later deposit": func(h *heist) requests {
			return requests{h.later(h.openWrapped(), h.token("approve", list{h.wrapped(), h.stranger, h.Wallet}, 9*sol))}
		},
	}, func(t *testing.T, action func(*heist) requests) {
		h := newHeist(t, asserted+forwarderLimited)
		// The landing does more than the trial, by which the compute would be measured.
		args := sandbox.Args{Instructions: action(h), ComputeUnitLimit: 400_000}
		record := h.outcome(string(must(json.Marshal(sandbox.Action{Action: sandbox.ActionInvoke, Args: args}))))
		require.Equal(t, sandbox.StatusFailed, record.Status)
		require.Contains(t, record.Error, "(Lighthouse) failed: AssertionFailed")
		require.Equal(t, 10*sol-uint64(*record.NetworkFeeLamports), h.chain.Balance(h.Wallet))
	})
}

// The program could open the account, close it to a stranger, and leave the address as empty of data as it found it.
func TestAssertions_SOLAtAnUnopenedAddress_IsGivenToNoProgram(t *testing.T) {
	t.Parallel()
	h := newHeist(t, asserted+forwarderLimited)
	theft := h.later(h.openWrapped(), h.token("closeAccount", list{h.wrapped(), h.theirs, h.Wallet}))
	refusal := h.Refused(t, invoke(h.agentWraps(9*sol), theft, agentOpensWrapped), sandbox.CodeGuardInstructionNotAllowlisted)
	require.Contains(t, refusal.Message, "before it is opened")
}
