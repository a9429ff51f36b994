package mcp

import (
	"context"
	"encoding/json"
	"time"

	"paddock/client"
	"paddock/sandbox"
)

const (
	defaultWaitSeconds = 30
	// maxWaitSeconds stays under the minute after which MCP clients commonly give up.
	maxWaitSeconds = 50
)

type actionInput struct {
	target
	Action          actionName `json:"action" jsonschema:"swap is the easy way to trade; call runs a program's function; invoke runs instructions that you list; withdraw sends SOL to the owner."`
	Args            actionArgs `json:"args"`
	ValidForSeconds int        `json:"validForSeconds,omitempty" jsonschema:"Refuse the action if it cannot be signed within this time. Default 60, or 3600 if it is held for approval. At most 3600."`
}

func (in actionInput) body() ([]byte, error) {
	return json.Marshal(struct {
		Action          json.RawMessage `json:"action,omitempty"`
		Args            json.RawMessage `json:"args,omitempty"`
		ValidForSeconds int             `json:"validForSeconds,omitempty"`
	}{in.Action.RawMessage, in.Args.RawMessage, in.ValidForSeconds})
}

func previewTool() tool {
	type input struct {
		actionInput
		IdempotencyKey string `json:"idempotencyKey,omitempty" jsonschema:"Not used, so the same arguments serve both tools."`
	}
	return sandboxTool("sandbox_preview", "Preview an action",
		"Try an action without signing, spending or recording anything. It takes the same action and args as sandbox_invoke, and gives either "+
			"pass: true with the expected SOL and token changes, the fee and the worst-case cost, or the refusal that the action would get.",
		func(ctx context.Context, box *client.Sandbox, in input) (*sandbox.Preview, error) {
			body, err := in.body()
			if err != nil {
				return nil, err
			}
			return box.PreviewJSON(ctx, body)
		})
}

// outcome is a record, with what to do next when it has not landed.
type outcome struct {
	sandbox.Record
	Hint string `json:"hint,omitempty"`
}

func newOutcome(record *sandbox.Record) outcome {
	hints := map[sandbox.Status]string{
		sandbox.StatusQueued: "It is under way and may yet land. Do not send it under a new key: call sandbox_action with this id and waitSeconds.",
		sandbox.StatusHeld: "It is waiting for the owner's approval, and nothing is signed yet. Do not send it again, whole or in parts. " +
			"Tell your user, and later call sandbox_action with this id and waitSeconds.",
		sandbox.StatusFailed:  "It failed on chain, and only the network fee was spent. Read `error`, preview, then try again under a new idempotencyKey.",
		sandbox.StatusExpired: "It never landed and cost nothing. If you still want it, send it under a new idempotencyKey.",
	}
	hints[sandbox.StatusSent] = hints[sandbox.StatusQueued]
	return outcome{*record, hints[record.Status]}
}

// invoked is an outcome that counts as a tool error if the action did not go through.
type invoked struct{ outcome }

func (i *invoked) unsuccessful() bool { return i.Done() && i.Status != sandbox.StatusLanded }

func waitFor(seconds int) time.Duration {
	if seconds <= 0 {
		return client.NoWait
	}
	return time.Duration(min(seconds, maxWaitSeconds)) * time.Second
}

func invokeTool() tool {
	type input struct {
		actionInput
		IdempotencyKey string `json:"idempotencyKey" jsonschema:"A name that you make up for this one action, 1 to 128 characters, never used before in any conversation: a UUID is best. Reuse it only to retry the same action."`
		WaitSeconds    *int   `json:"waitSeconds,omitempty" jsonschema:"How long to wait for the outcome. Default 30, at most 50."`
	}
	t := sandboxTool("sandbox_invoke", "Run an action",
		`Sign and send one action from the sandbox's wallet. It moves real funds and cannot be undone. Amounts are strings: lamports (1 SOL = "1000000000") or a token's raw units.
Buy for 0.1 SOL: {"action":"swap","args":{"from":"SOL","to":"<mint>","amount":"100000000","slippageBps":100},"idempotencyKey":"<new>"}
Sell all of a token: {"action":"swap","args":{"from":"<mint>","to":"SOL","amount":"all"},"idempotencyKey":"<new>"}
Return SOL to the owner: {"action":"withdraw","args":{"lamports":"all"},"idempotencyKey":"<new>"}. Sell first: an empty wallet cannot pay fees.
sandbox_rules has the other functions and instructions. It succeeded when status is "landed"; solDelta (fee included) and tokenDeltas say what changed.
A refusal spends nothing: follow its hint, and give the changed action a new key. After a timeout or a lost answer, repeat the call with the same key, which cannot run it twice. replayed: true means that the key was used before and nothing new ran.`,
		func(ctx context.Context, box *client.Sandbox, in input) (*invoked, error) {
			if in.IdempotencyKey == "" {
				return nil, invalid("idempotencyKey is missing.").WithHint("Make up a new one for this action, such as a UUID, and reuse it only to retry.")
			}
			body, err := in.body()
			if err != nil {
				return nil, err
			}
			wait := defaultWaitSeconds
			if in.WaitSeconds != nil {
				wait = *in.WaitSeconds
			}
			record, err := box.ActJSON(ctx, body, client.ActOptions{IdempotencyKey: in.IdempotencyKey, Wait: waitFor(wait), ReturnHeld: true})
			if err != nil {
				return nil, err
			}
			return &invoked{newOutcome(record)}, nil
		})
	hints := t.definition.Annotations
	hints.ReadOnlyHint, hints.DestructiveHint, hints.OpenWorldHint = false, new(true), new(true)
	return t
}

func actionTool() tool {
	type input struct {
		target
		ID             string `json:"id,omitempty" jsonschema:"The action's id, or a refusal's actionId."`
		IdempotencyKey string `json:"idempotencyKey,omitempty" jsonschema:"The key that you sent it under, in place of the id."`
		WaitSeconds    int    `json:"waitSeconds,omitempty" jsonschema:"How long to wait if it has no outcome yet. Default 0, at most 50."`
		IncludeRaw     bool   `json:"includeRaw,omitempty" jsonschema:"Add the raw transaction, which is large."`
	}
	return sandboxTool("sandbox_action", "Look up an action",
		"Get one action's record, by id or by idempotencyKey. Use it to follow an action that was still queued, held or sent, or to learn whether one ran. "+
			"The final statuses are landed, failed, rejected and expired.",
		func(ctx context.Context, box *client.Sandbox, in input) (*outcome, error) {
			if in.ID == "" && in.IdempotencyKey == "" {
				return nil, invalid("No action is named.").WithHint("Give its id or its idempotencyKey. sandbox_history lists actions.")
			}
			if in.ID == "" {
				found, err := box.ActionByKey(ctx, in.IdempotencyKey)
				if err != nil {
					return nil, err
				}
				in.ID = found.ID
			}
			record, err := box.Action(ctx, in.ID, waitFor(in.WaitSeconds), in.IncludeRaw)
			if err != nil {
				return nil, err
			}
			return new(newOutcome(record)), nil
		})
}
