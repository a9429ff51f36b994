package sandbox

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"paddock/internal/base/names"
	"paddock/internal/base/strictjson"
)

// What one action may hold.
const (
	MaxActionBytes  = 64 << 10
	MaxInstructions = 32
	MaxComputeUnits = 1_400_000
)

// The transaction formats that an action can ask for.
const (
	FormatV0 = "v0"
	FormatV1 = "v1"
)

var actionExamples = map[string]string{
	ActionInvoke: `{"action":"invoke","args":{"instructions":[{"program":"System","instruction":"transfer",` +
		`"args":{"lamports":"1000000"},"accounts":{"to":"<address>"}}]}}`,
	ActionCall:     `{"action":"call","args":{"program":"Pump.fun","function":"buy","input":{"mint":"<mint>","lamports":"100000000"}}}`,
	ActionSwap:     `{"action":"swap","args":{"from":"SOL","to":"<mint>","amount":"100000000","slippageBps":100}}`,
	ActionWithdraw: `{"action":"withdraw","args":{"lamports":"500000000"}}`,
}

// ParseAction reads a request. What is not an action at all is refused as CodeRequestInvalid,
// and an action with the wrong arguments as CodeIntentInvalid. The error is always a *Refusal.
func ParseAction(body []byte) (*Action, error) {
	if len(body) > MaxActionBytes {
		return nil, Refuse(CodeRequestInvalid, "The request is %d bytes; the most is %d.", len(body), MaxActionBytes).
			WithHint("Split the work over several actions.")
	}
	var request struct {
		Action          string  `json:"action"`
		ValidForSeconds *Amount `json:"validForSeconds"`
		Args            Args    `json:"args"`
	}
	err := strictjson.Decode(body, &request)
	action := &Action{Action: names.Fold(request.Action), ValidForSeconds: DefaultValidForSeconds, Args: request.Args}
	example, known := actionExamples[action.Action]
	if err != nil {
		return nil, Refuse(CodeRequestInvalid, "The request cannot be read: %v.", err).
			WithHint("Send JSON such as %s", cmp.Or(example, actionExamples[ActionInvoke]))
	}
	if !known {
		return nil, Refuse(CodeRequestInvalid, "There is no action %.40q.", request.Action).
			WithHint(`Set "action" to swap, call, invoke or withdraw, as in %s`, actionExamples[ActionWithdraw])
	}
	// A withdrawal that names a receiver, above all, must be told that it has no such key.
	if key := action.Args.swapKey(); key != "" && action.Action != ActionSwap {
		return nil, Refuse(CodeRequestInvalid, "The %s action takes no args.%s.", action.Action, key).WithHint("Send JSON such as %s", example)
	}
	if seconds := request.ValidForSeconds; seconds != nil {
		if *seconds < 1 || *seconds > MaxValidForSeconds {
			return nil, Refuse(CodeRequestInvalid, "validForSeconds is %d; it must be from 1 to %d.", *seconds, MaxValidForSeconds).
				WithHint("Leave it out for %d seconds.", DefaultValidForSeconds)
		}
		action.ValidForSeconds = int(*seconds)
	}
	action.Args.TransactionFormat = names.Fold(action.Args.TransactionFormat)
	action.Args.From, action.Args.To = swapSide(action.Args.From), swapSide(action.Args.To)
	if problem := action.problem(); problem != "" {
		return nil, Refuse(CodeIntentInvalid, "%s.", problem).WithHint("Follow this example: %s", example)
	}
	return action, nil
}

// problem says what is wrong with the arguments, or is empty.
func (a *Action) problem() string {
	args := &a.Args
	if key := args.keyOfOtherAction(a.Action); key != "" {
		return fmt.Sprintf("The %s action takes no args.%s", a.Action, key)
	}
	if !slices.Contains([]string{"", FormatV0, FormatV1}, args.TransactionFormat) {
		return fmt.Sprintf("args.transactionFormat is %.20q; it must be v0 or v1", args.TransactionFormat)
	}
	if args.ComputeUnitLimit > MaxComputeUnits {
		return fmt.Sprintf("args.computeUnitLimit is %d; the most is %d", args.ComputeUnitLimit, MaxComputeUnits)
	}
	switch a.Action {
	case ActionInvoke:
		return args.invokeProblem()
	case ActionCall:
		return cmp.Or(missing("args.program", args.Program), missing("args.function", args.Function))
	case ActionSwap:
		return args.swapProblem()
	default:
		return args.withdrawProblem()
	}
}

func (a *Args) keyOfOtherAction(action string) string {
	for _, key := range [...]struct {
		name, action string
		set          bool
	}{
		{"instructions", ActionInvoke, a.Instructions != nil},
		{"program", ActionCall, a.Program != ""},
		{"function", ActionCall, a.Function != ""},
		{"input", ActionCall, a.Input != nil},
		{"lamports", ActionWithdraw, a.Lamports != nil},
		{"mint", ActionWithdraw, a.Mint != ""},
		{"tokenAccount", ActionWithdraw, a.TokenAccount != ""},
		{"amount", ActionWithdraw, a.Amount != nil && action != ActionSwap},
		{"close", ActionWithdraw, a.Close},
	} {
		if key.set && key.action != action {
			return key.name
		}
	}
	return ""
}

func (a *Args) invokeProblem() string {
	if len(a.Instructions) < 1 || len(a.Instructions) > MaxInstructions {
		return fmt.Sprintf("args.instructions holds %d instructions; it must hold 1 to %d", len(a.Instructions), MaxInstructions)
	}
	for i := range a.Instructions {
		request := &a.Instructions[i]
		if problem := cmp.Or(missing("program", request.Program), missing("instruction", request.Instruction)); problem != "" {
			return fmt.Sprintf("args.instructions[%d].%s", i, problem)
		}
	}
	return ""
}

func (a *Args) withdrawProblem() string {
	token := a.Mint != "" || a.TokenAccount != ""
	quantity := cmp.Or(a.Lamports, a.Amount)
	switch {
	case token && a.Lamports != nil:
		return "A withdrawal moves SOL (args.lamports) or a token (args.mint and args.amount), not both"
	case !token && (a.Amount != nil || a.Close):
		return "args.amount and args.close belong to a token withdrawal; SOL is counted in args.lamports"
	case token && a.Amount == nil && !a.Close:
		return `args.amount is missing: give raw token units or "all"`
	case !token && a.Lamports == nil:
		return `args.lamports is missing: give an amount or "all"`
	case quantity != nil && *quantity == Quantity{} && !a.Close:
		return "A withdrawal of 0 would only pay a fee"
	}
	return ""
}

func missing(key, value string) string {
	if strings.TrimSpace(value) == "" {
		return key + " is missing"
	}
	return ""
}
