package api

import (
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"paddock/sandbox"
)

// These types only describe actions, so that a generated client can check them. The server reads a [sandbox.Action].
// A test holds the inputs to the venues' own functions.

type actionOptions struct {
	ValidForSeconds int `json:"validForSeconds,omitempty" minimum:"1" maximum:"3600" doc:"Refuse the action if it cannot be signed within this time. Default 60."`
}

type feeOptions struct {
	ComputeUnitLimit              uint32          `json:"computeUnitLimit,omitempty"`
	ComputeUnitPriceMicroLamports *sandbox.Amount `json:"computeUnitPriceMicroLamports,omitempty" nullable:"false"`
	TransactionFormat             string          `json:"transactionFormat,omitempty" enum:"v0,v1"`
}

type buyInput struct {
	Mint        string `json:"mint"`
	Lamports    string `json:"lamports,omitempty" doc:"The SOL to spend, trading fees included."`
	QuoteAmount string `json:"quoteAmount,omitempty" doc:"In place of lamports, for a coin priced in another token."`
	SlippageBps int    `json:"slippageBps,omitempty" minimum:"0" maximum:"10000" doc:"Default 100."`
}

type sellInput struct {
	Mint        string `json:"mint"`
	Amount      string `json:"amount" doc:"Raw token units, or all."`
	SlippageBps int    `json:"slippageBps,omitempty" minimum:"0" maximum:"10000" doc:"Default 100."`
}

type lendingInput struct {
	Amount  string `json:"amount" doc:"Raw token units, or all."`
	Mint    string `json:"mint,omitempty"`
	Market  string `json:"market,omitempty" doc:"With mint. Default: the main market."`
	Reserve string `json:"reserve,omitempty" doc:"In place of mint."`
}

type buyArgs struct {
	Program  string   `json:"program" enum:"Pump.fun,PumpSwap"`
	Function string   `json:"function" enum:"buy"`
	Input    buyInput `json:"input"`
}

type sellArgs struct {
	Program  string    `json:"program" enum:"Pump.fun,PumpSwap"`
	Function string    `json:"function" enum:"sell"`
	Input    sellInput `json:"input"`
}

type lendingArgs struct {
	Program  string       `json:"program" enum:"Kamino Lending"`
	Function string       `json:"function" enum:"deposit,withdraw"`
	Input    lendingInput `json:"input"`
}

type swapArgs struct {
	From        string `json:"from" doc:"A mint, or SOL."`
	To          string `json:"to" doc:"A mint, or SOL."`
	Amount      string `json:"amount" doc:"Lamports or raw token units of from, or all."`
	SlippageBps int    `json:"slippageBps,omitempty" minimum:"0" maximum:"10000" doc:"Default 100, or the rules' maxSlippageBps if that is lower."`
	MinOut      string `json:"minOut,omitempty" doc:"In place of slippageBps: the least to accept, in lamports or raw token units."`
}

type invokeArgs struct {
	Instructions []sandbox.InstructionRequest `json:"instructions" nullable:"false" minItems:"1" maxItems:"32"`
}

type withdrawArgs struct {
	Lamports string `json:"lamports" doc:"An amount, or all."`
}

var actionKinds = []struct {
	schemaName, action string
	args               reflect.Type
}{
	{"SwapAction", sandbox.ActionSwap, reflect.TypeFor[swapArgs]()},
	{"BuyAction", sandbox.ActionCall, reflect.TypeFor[buyArgs]()},
	{"SellAction", sandbox.ActionCall, reflect.TypeFor[sellArgs]()},
	{"LendingAction", sandbox.ActionCall, reflect.TypeFor[lendingArgs]()},
	{"InvokeAction", sandbox.ActionInvoke, reflect.TypeFor[invokeArgs]()},
	{"WithdrawAction", sandbox.ActionWithdraw, reflect.TypeFor[withdrawArgs]()},
}

// describeActions gives the body of a request for an action. The server takes more than TypedAction does, such as other
// spellings and the owner's withdrawals of tokens, so the plain Action stays beside it.
func describeActions(schemas huma.Registry) *huma.Schema {
	const prefix = "#/components/schemas/"
	typed := &huma.Schema{Description: "An agent's action, by kind."}
	for _, kind := range actionKinds {
		args := schemas.Schema(kind.args, true, "")
		for name, property := range huma.SchemaFromType(schemas, reflect.TypeFor[feeOptions]()).Properties {
			schemas.SchemaFromRef(args.Ref).Properties[name] = property
		}
		action := huma.SchemaFromType(schemas, reflect.TypeFor[actionOptions]())
		action.Required = []string{"action", "args"}
		action.Properties["action"], action.Properties["args"] = &huma.Schema{Type: huma.TypeString, Enum: []any{kind.action}}, args
		schemas.Map()[kind.schemaName] = action
		typed.OneOf = append(typed.OneOf, &huma.Schema{Ref: prefix + kind.schemaName})
	}
	schemas.Map()["TypedAction"] = typed
	return &huma.Schema{AnyOf: []*huma.Schema{{Ref: prefix + "TypedAction"}, schemas.Schema(actionType, true, "")}}
}
