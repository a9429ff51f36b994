package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"paddock/client"
	"paddock/internal/base/names"
	"paddock/sandbox"
)

func tools() []tool {
	return []tool{
		listTool(), selectTool(), statusTool(), rulesTool(), previewTool(), invokeTool(), actionTool(),
		historyTool(), holdingsTool(), quoteTool(), tokenTool(), deriveTool(), readsTool(), findAccountsTool(), readAccountTool(),
	}
}

type paging struct {
	Cursor string `json:"cursor,omitempty" jsonschema:"The nextCursor of the page before."`
	Limit  int    `json:"limit,omitempty" jsonschema:"Items per page, 1 to 100. Default 20."`
}

// size gives a model that asks for too many the most that there can be. The cursor tells it of the rest.
func (p paging) size() int {
	return min(cmp.Or(p.Limit, sandbox.DefaultHistoryLimit), sandbox.MaxHistoryLimit)
}

func listTool() tool {
	type input struct {
		Sandbox string `json:"sandbox,omitempty" jsonschema:"Only sandboxes whose name holds this text, or whose id it is."`
		paging
		detailed
	}
	return newTool("sandbox_list", "List sandboxes",
		"List the sandboxes (wallets) granted to you: id, name, wallet address, status, and the actions that you may ask for. "+
			"The invoke grant covers swap and call too. With only one sandbox, every other tool uses it by default.",
		func(ctx context.Context, who caller, in input) (*sandbox.Page[sandbox.Summary], error) {
			return who.agent.Sandboxes(ctx, sandbox.ListQuery{Search: strings.TrimSpace(in.Sandbox), Cursor: in.Cursor, Limit: in.size()})
		})
}

func selectTool() tool {
	t := newTool("sandbox_select", "Select a sandbox",
		"Choose the sandbox that later calls use when they leave out `sandbox`, and get its status. Needed only when several are granted. "+
			"If other conversations use your key at the same time, pass `sandbox` in each call instead.",
		func(ctx context.Context, who caller, in target) (*sandbox.Detail, error) {
			box, err := who.resolve(ctx, in.named())
			if err != nil {
				return nil, err
			}
			detail, err := box.Status(ctx)
			if err != nil {
				return nil, err
			}
			return detail, who.selection.set(ctx, detail.ID)
		})
	t.definition.Annotations.ReadOnlyHint = false
	return t
}

func statusTool() tool {
	return sandboxTool("sandbox_status", "Sandbox status",
		"Get the sandbox's status (active or paused), its SOL balance in lamports (1 SOL = 1000000000), your profit so far, the actions granted to you, "+
			"and what remains of each spend limit in its rolling window. Check it before spending: a buy needs its amount plus slippage and rent to fit in `remaining`.",
		func(ctx context.Context, box *client.Sandbox, _ target) (*sandbox.Detail, error) {
			return box.Status(ctx)
		})
}

// rulesInput has a detail of its own, which also takes the name of a program or an instruction.
type rulesInput struct {
	Sandbox string `json:"sandbox,omitempty" jsonschema:"The sandbox's id or name. Default: the selected one, or the only one granted."`
	Detail  string `json:"detail,omitempty" jsonschema:"summary gives only the functions, and standard adds the instructions. To list every account too, name one instruction (\"Pump.fun.buy\"), a program (\"Pump.fun\"), or full for all."`
}

func (in rulesInput) named() string { return strings.TrimSpace(in.Sandbox) }

func (in rulesInput) detail(usual Detail) (Detail, error) {
	switch names.Fold(in.Detail) {
	case "":
		return usual, nil
	case string(DetailSummary):
		return DetailSummary, nil
	default:
		return DetailFull, nil
	}
}

// accountsOf is what the API takes as the detail: whose accounts to list, if anyone's.
func (in rulesInput) accountsOf() string {
	if word := names.Fold(in.Detail); word == string(DetailSummary) || word == "standard" {
		return ""
	}
	return in.Detail
}

func rulesTool() tool {
	return sandboxTool("sandbox_rules", "Sandbox rules",
		"Read what the owner's rules allow, before your first action: each program's functions, with an example to pass to sandbox_invoke; "+
			"its instructions, with their argument types and the accounts that you must give; and who may be paid. Anything else is refused. A summary leaves out the instructions.",
		func(ctx context.Context, box *client.Sandbox, in rulesInput) (*sandbox.RulesGuide, error) {
			return box.Rules(ctx, in.accountsOf())
		})
}

func holdingsTool() tool {
	type input struct {
		target
		IncludeRaw bool `json:"includeRaw,omitempty" jsonschema:"Add each position's account data in base64."`
	}
	return sandboxTool("sandbox_holdings", "Sandbox holdings",
		"Get what the sandbox holds now: `sol` in lamports, each token in raw units with its decimals, and positions such as lending deposits. "+
			"A token with acquiredBySandbox can always be sold. To sell everything, swap each such mint for SOL with amount \"all\".",
		func(ctx context.Context, box *client.Sandbox, in input) (*sandbox.Holdings, error) {
			return box.Holdings(ctx, in.IncludeRaw)
		})
}

func deriveTool() tool {
	type input struct {
		target
		Mint        string                     `json:"mint,omitempty" jsonschema:"Derive the associated token account of this mint."`
		Owner       string                     `json:"owner,omitempty" jsonschema:"With mint: whose token account. Default: the sandbox's."`
		Program     string                     `json:"program,omitempty" jsonschema:"Derive an address of this program, by name or id. Needs account or seeds."`
		Seeds       []sandbox.Seed             `json:"seeds,omitempty" jsonschema:"Each has a type (string, address, hex, u8 to u64, i8 to i64) and a value."`
		Account     string                     `json:"account,omitempty" jsonschema:"The account's name in the program's instructions, such as bondingCurve."`
		Instruction string                     `json:"instruction,omitempty" jsonschema:"With account: the instruction that names it."`
		Accounts    map[string]string          `json:"accounts,omitempty" jsonschema:"With account: the addresses that it depends on, by name."`
		Args        map[string]json.RawMessage `json:"args,omitempty" jsonschema:"With account: the arguments that it depends on."`
	}
	return sandboxTool("sandbox_derive", "Derive an address",
		`Work out an address to read with sandbox_read_account. A token account: {"mint":"..."}. `+
			`A program's account by name: {"program":"Pump.fun","account":"bondingCurve","accounts":{"mint":"..."}}. Or from `+"`seeds`"+`. `+
			"Actions fill in such accounts by themselves.",
		func(ctx context.Context, box *client.Sandbox, in input) (*sandbox.Derived, error) {
			return box.Derive(ctx, sandbox.DeriveRequest{
				Mint: in.Mint, Owner: in.Owner, Program: in.Program, Seeds: in.Seeds, Account: in.Account, Instruction: in.Instruction, Accounts: in.Accounts, Args: in.Args,
			})
		})
}

func readsTool() tool {
	return sandboxTool("sandbox_reads", "What can be read",
		"List what you can read from the chain: the programs in the rules, with their account types and the fields that sandbox_find_accounts can match. "+
			"Mints, and the accounts of the sandbox, its owner and its allowlist, are readable too.",
		func(ctx context.Context, box *client.Sandbox, _ target) (*sandbox.ReadScope, error) {
			return box.Reads(ctx)
		})
}

func findAccountsTool() tool {
	type input struct {
		target
		Program string                     `json:"program" jsonschema:"A program from sandbox_reads, by name or id."`
		Type    string                     `json:"type" jsonschema:"One of its account types, such as BondingCurve."`
		Where   map[string]json.RawMessage `json:"where,omitempty" jsonschema:"The exact value that each named field must have."`
		paging
	}
	return sandboxTool("sandbox_find_accounts", "Find accounts",
		"Find a program's accounts of one type, decoded, optionally only those whose fields have given values. sandbox_reads lists the types and fields.",
		func(ctx context.Context, box *client.Sandbox, in input) (*sandbox.Page[sandbox.AccountView], error) {
			where := map[string]string{}
			for field, value := range in.Where {
				text := string(value)
				_ = json.Unmarshal(value, &text) // A number or a boolean stays as it was written.
				where[field] = text
			}
			return box.FindAccounts(ctx, sandbox.AccountQuery{Program: in.Program, Type: in.Type, Where: where, Limit: in.size(), Cursor: in.Cursor})
		})
}

func readAccountTool() tool {
	type input struct {
		target
		Address string `json:"address" jsonschema:"The account's address, in base58."`
	}
	return sandboxTool("sandbox_read_account", "Read an account",
		"Read and decode one account: a mint, a token account of the sandbox, or an account of a program in the rules, such as a coin's bonding curve with its reserves.",
		func(ctx context.Context, box *client.Sandbox, in input) (*sandbox.AccountView, error) {
			return box.Account(ctx, in.Address)
		})
}
