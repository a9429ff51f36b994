package wording

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/baseline"
	"paddock/internal/base/lighthouse"
	"paddock/sandbox"
)

// Summary names what an action did, without the set-up around it.
func Summary(record *sandbox.Record) string {
	what := InstructionNames(record.Instructions)
	switch {
	case record.Source == sandbox.SourceFile:
		return strings.TrimSpace("unconfirmed import " + what)
	case IsDeposit(record):
		return "deposit" + parties(" from ", record.Senders)
	case record.Action == sandbox.ActionWithdraw || what == "":
		return record.Action
	case record.Action == sandbox.ActionExternal:
		return record.Action + " " + what + parties(" to ", record.Recipients)
	default:
		return what + parties(" to ", record.Recipients)
	}
}

// IsDeposit reports whether a transaction from outside Paddock added to the wallet and took nothing from it.
func IsDeposit(record *sandbox.Record) bool {
	if record.Action != sandbox.ActionExternal || record.SolDelta == nil || record.SolDelta.Negative ||
		(record.OutflowLamports != nil && *record.OutflowLamports > 0) ||
		slices.ContainsFunc(record.TokenDeltas, func(token sandbox.TokenDelta) bool { return token.Delta.Negative }) {
		return false
	}
	return record.SolDelta.Magnitude > 0 || len(record.TokenDeltas) > 0
}

func parties(lead string, addresses []string) string {
	switch len(addresses) {
	case 0:
		return ""
	case 1:
		return lead + Short(addresses[0])
	default:
		return lead + Short(addresses[0]) + " and others"
	}
}

func InstructionNames(instructions []sandbox.Instruction) string {
	var names []string
	best := 0
	for _, instruction := range instructions {
		if weight := interest(instruction); weight > best {
			best, names = weight, []string{CallName(instruction)}
		} else if weight == best {
			names = append(names, CallName(instruction))
		}
	}
	return tally(names)
}

// interest ranks a program's own calls above the baseline's, and those above what Paddock adds to every transaction.
func interest(instruction sandbox.Instruction) int {
	id, err := solana.PublicKeyFromBase58(instruction.Program)
	if err != nil || (baseline.ByID(id) == nil && id != lighthouse.ID) {
		return 3
	}
	switch id {
	case solana.ComputeBudget, lighthouse.ID:
		return 0
	case solana.MemoProgramID:
		return 1
	default:
		return 2
	}
}

func CallName(instruction sandbox.Instruction) string {
	return strings.TrimSuffix(cmp.Or(instruction.ProgramName, Short(instruction.Program))+"."+instruction.Name, ".")
}

func EventNames(events []sandbox.Event) string {
	names := make([]string, len(events))
	for i, event := range events {
		names[i] = cmp.Or(event.Name, "undecoded")
	}
	return tally(names)
}

// FeePaid is the network fee that came out of the wallet. It is nil until the landing is read, and where less than
// the fee left the wallet, as for a deposit, whose sender pays.
func FeePaid(effects *sandbox.Effects) *sandbox.Amount {
	fee, outflow := effects.NetworkFeeLamports, effects.OutflowLamports
	if fee != nil && outflow != nil && *outflow < *fee {
		return nil
	}
	return fee
}
