package guard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/guard/internal/replay"
	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

// This file words refusals. Nothing in it decides one.

const (
	authorityHint = "No rules allow handing over control. Move value with a transfer to the owner or the allowlist."
	exitHint      = "That call passes only in an exit: an action that does nothing but sell tokens which the sandbox holds, on the coin's " +
		"own curve or canonical pool or in one of the rules' markets, with the proceeds to the sandbox."
	worstCaseHint = "What counts is the most that the arguments allow (a buy's maximum cost, say), with any rent that the action could pay."
)

// refuseStep makes a refusal that names a step's program and instruction.
func refuseStep(s *scene, step *replay.Step, code sandbox.Code, format string, args ...any) *sandbox.Refusal {
	refusal := sandbox.Refuse(code, format, args...)
	refusal.Program, refusal.Instruction = step.Program.String(), instructionName(s, step)
	return refusal
}

func instructionName(s *scene, step *replay.Step) string {
	switch p := s.frame(step).policy; {
	case p != nil:
		return p.Name
	case step.Op != nil:
		return step.Op.Name
	case step.Unreadable != "":
		return step.Unreadable
	}
	return s.guard.registry.InstructionName(step.Program, step.Data)
}

// describe names a step for a sentence: "Token.transfer beneath Pump.fun.buy".
func describe(s *scene, step *replay.Step) string {
	text := s.guard.programName(step.Program)
	if name := instructionName(s, step); name != "" {
		text += "." + name
	}
	if step.Parent != nil {
		text += " beneath " + describe(s, step.Root)
	}
	return text
}

func (g *Guard) programName(id solana.PublicKey) string {
	if program, ok := g.registry.ByID(id); ok {
		return program.Name
	}
	return id.String()
}

func instructionHint(s *scene, step *replay.Step) string {
	switch f := s.frame(step); {
	case step.Parent != nil && s.frame(step.Parent).kind == frameEvent:
		return "An event makes no calls, so this is not the instruction that it looks like. Use another."
	case f.kind == frameUnlistedHelper:
		return "The rules do not list that instruction among the helpers of " + f.permit.policy.Name + ". The owner may need to sign them again."
	case f.kind == frameProgram && f.permit.isExit(f.policy):
		return exitHint
	case f.kind == frameProgram:
		return f.permit.hint()
	case f.kind == frameBaseline && step.Parent == nil:
		return s.guard.baselineHint(step.Base)
	}
	return "No rules allow a program to make that call. Use an instruction, or accounts, that do not need it."
}

// misdirected refuses a step for what it does to an address, and says why if that is a token account.
func misdirected(s *scene, step *replay.Step, address solana.PublicKey, verb string) *sandbox.Refusal {
	refusal := refuseStep(s, step, sandbox.CodeDestinationNotAllowed, "%s %s %s, which the rules do not allow.", describe(s, step), verb, address)
	refusal.Destination, refusal.Hint = address.String(), destinationHint(s)
	switch account := s.At(address, step); {
	case account == nil || !account.IsToken:
	case s.partyAt(account.Owner) == partyStranger:
		refusal.Message += fmt.Sprintf(" It is a token account of %s.", account.Owner)
	case s.holderOf(account) == partyStranger:
		refusal.Message += " It is not an associated token account, so someone else may own it by the time that the action lands."
		refusal.Hint = fmt.Sprintf("Use the associated token account, %s.", associatedAddress(account.Owner, account.TokenProgram, account.Mint))
	}
	return refusal
}

func misdirectedFlow(s *scene, flow *replay.Flow) *sandbox.Refusal {
	to := flow.To
	refusal := misdirected(s, flow.Step, to.Address, "sends "+quantity(flow.Amount, assetName(flow.Asset))+" to")
	refusal.Attempted = new(flow.Amount)
	if flow.Asset != replay.SOL {
		refusal.Mint = flow.Asset.String()
	}
	switch {
	case !to.IsToken && s.isWrappedAddress(to.Address):
		refusal.Message += " That wrapped SOL account is not open."
		refusal.Hint = "Open it first in the same action, with Associated Token's createIdempotent."
	case !to.IsToken || s.holderOf(to) == partyStranger:
	case to.IsWrappedSOL():
		refusal.Message += " No syncNative follows, so the lamports would be stranded if the account were closed first."
		refusal.Hint = "Call the token program's syncNative on that account after the payment."
	default:
		refusal.Message += " Of all token accounts, only those of wrapped SOL take lamports."
		refusal.Hint = fmt.Sprintf("Send the SOL to the account's owner, %s.", to.Owner)
	}
	return refusal
}

func destinationHint(s *scene) string {
	const shown = 5
	if s.withdrawal {
		return fmt.Sprintf("A withdrawal pays only the owner, %s.", s.guard.owner)
	}
	hint := fmt.Sprintf("Value may go to the sandbox (%s) or its owner (%s)", s.guard.wallet, s.guard.owner)
	if list := s.guard.rules.TransferAllowlist; len(list) > 0 {
		hint += ", or to the allowlist: " + strings.Join(list[:min(len(list), shown)], ", ")
		if len(list) > shown {
			hint += fmt.Sprintf(" and %d more", len(list)-shown)
		}
	}
	return hint + ". Only the owner can allow another address."
}

func feeHint(most, baseFee sandbox.Amount) string {
	if baseFee > most {
		return fmt.Sprintf("The base fee alone is %d lamports, so nothing passes until the owner raises limits.maxNetworkFeeLamports.", baseFee)
	}
	return fmt.Sprintf("That leaves at most %d lamports above the base fee. Lower computeUnitPriceMicroLamports, or leave it out for a price that fits.", most-baseFee)
}

func (g *Guard) listedTokensHint() string {
	if g.buysNothing() {
		return "The rules list no token. Only the owner can add one."
	}
	return "Use a mint from the rules' tokens. Only the owner can add one."
}

func marketsHint(markets []solana.PublicKey) string {
	if len(markets) == 0 {
		return "The rules allow no market. Only the owner can add one."
	}
	return "The rules allow these markets: " + strings.Join(solana.PublicKeySlice(markets).ToBase58(), ", ") + ". Only the owner can add one."
}

// fundsHint is for a wallet with too little SOL. One that cannot pay a fee cannot sell or withdraw less either.
func fundsHint(s *scene, lacksFee bool) string {
	topUp := fmt.Sprintf("ask the owner to send SOL to %s.", s.guard.wallet)
	if s.guard.forOwner {
		topUp = fmt.Sprintf("send SOL to %s.", s.guard.wallet)
	}
	movesTokens := slices.ContainsFunc(s.Steps, func(step *replay.Step) bool {
		return step.Program == baseline.Token || step.Program == baseline.Token2022 || step.Program == baseline.AssociatedToken
	})
	switch {
	case lacksFee:
		return "The wallet cannot pay even the fee: " + topUp
	case s.withdrawal && movesTokens:
		return "A token withdrawal needs SOL for its fee and rent: " + topUp
	case s.withdrawal:
		return `Withdraw less, or set lamports to "all", which takes everything but the fee.`
	}
	return "Spend less, sell a token if the sandbox holds one, or " + topUp
}

func assetName(asset solana.PublicKey) string {
	if asset == replay.SOL {
		return sandbox.SOL
	}
	return asset.String()
}

func quantity(amount sandbox.Amount, mint string) string {
	if mint == sandbox.SOL {
		return fmt.Sprintf("%d lamports", amount)
	}
	return fmt.Sprintf("%d units of %s", amount, mint)
}
