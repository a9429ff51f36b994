package reads_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestReader_Guide_AllProgramsFitIn16KB(t *testing.T) {
	t.Parallel()
	box := stack(t).NewSandbox(t, rules(pump+","+pumpSwap+","+kamino, solana.NewWallet().PublicKey()), 0)
	guide := must(box.Rules(teststack.Context(t), ""))
	require.NotEmpty(t, guide.SignedRules.Signature)
	size := len(must(json.Marshal(guide)))
	t.Log(size, "bytes")
	require.Less(t, size, 16_000)
	for _, program := range guide.Programs {
		require.Len(t, program.Functions, 2, program.Name)
	}
}

// detailed names the instructions that list all their accounts.
func detailed(guide *sandbox.RulesGuide) (names []string) {
	for _, program := range slices.Concat(guide.Programs, guide.Baseline) {
		for _, instruction := range program.Instructions {
			if len(instruction.AllAccounts) > 0 {
				names = append(names, program.Name+"."+instruction.Name)
			}
		}
	}
	return names
}

func TestReader_Guide_FollowsTheRulesAndGivesDetailOnRequest(t *testing.T) {
	t.Parallel()
	ctx := teststack.Context(t)
	box := stack(t).NewSandbox(t, rules(strings.Replace(pump, "}", `,"instructions":["buy"]}`, 1)), 0)
	guide := must(box.Rules(ctx, ""))
	require.Equal(t, sandbox.InstructionGuide{
		Name: "buy", Accounts: []string{"mint"}, Args: map[string]string{"amount": "u64", "maxSolCost": "u64", "trackVolume": "bool?", "partialFill": "bool?"},
	}, guide.Programs[0].Instructions[0])
	for _, instruction := range slices.Concat(guide.Programs[0].Instructions[1:], guide.Programs[1].Instructions) {
		require.True(t, instruction.ExitOnly, instruction.Name)
	}
	require.Empty(t, detailed(guide))
	require.Equal(t, []string{"Pump.fun.buy"}, detailed(must(box.Rules(ctx, "pump.fun.BUY"))))
	require.Equal(t, []string{"System.transfer"}, detailed(must(box.Rules(ctx, "system"))))
	full := must(box.Rules(ctx, sandbox.DetailFull))
	require.Len(t, full.Programs[0].Instructions[0].AllAccounts, 18)
	require.Contains(t, detailed(full), "PumpSwap.sell")
}

// An agent that knows only the guide, a coin and its owner can write each trade and each baseline instruction.
func TestReader_Guide_IsEnoughToWriteEachCall(t *testing.T) {
	t.Parallel()
	local, ctx := stack(t).Chain, teststack.Context(t)
	box := stack(t).NewSandbox(t, rules(pump+","+pumpSwap), teststack.SOL)
	coins := map[string]solana.PublicKey{"Pump.fun": must(local.CreateCoin(localnet.CoinOptions{})), "PumpSwap": must(local.CreateCoin(localnet.CoinOptions{}))}
	require.NoError(t, local.Graduate(coins["PumpSwap"]))
	guide := must(box.Rules(ctx, ""))
	for _, program := range slices.Concat(guide.Programs, guide.Baseline) {
		mint := coins["Pump.fun"]
		if own, ok := coins[program.Name]; ok {
			mint = own
		}
		for _, function := range program.Functions {
			function.Example.Args.Input["mint"] = must(json.Marshal(mint))
			box.Land(t, string(must(json.Marshal(function.Example))))
		}
		for _, instruction := range program.Instructions {
			request := sandbox.InstructionRequest{Program: program.Name, Instruction: instruction.Name, Args: map[string]json.RawMessage{}, Accounts: map[string]string{}}
			for name, kind := range instruction.Args {
				if !strings.HasSuffix(kind, "?") {
					request.Args[name] = json.RawMessage(`"1"`)
				}
			}
			for _, name := range instruction.Accounts {
				if request.Accounts[name] = box.Owner.Address.String(); strings.HasSuffix(strings.ToLower(name), "mint") {
					request.Accounts[name] = mint.String()
				}
			}
			_, err := box.Preview(ctx, sandbox.Action{Action: sandbox.ActionInvoke, Args: sandbox.Args{Instructions: []sandbox.InstructionRequest{request}}})
			if refusal, refused := errors.AsType[*sandbox.Refusal](err); refused {
				require.NotEqual(t, "request", refusal.Rule, "%s.%s: %v", program.Name, instruction.Name, refusal)
			} else {
				require.NoError(t, err)
			}
		}
	}
	box.Land(t, string(must(json.Marshal(guide.Withdraw))))
}
