package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"paddock/client"
	"paddock/internal/base/strictjson"
	"paddock/sandbox"
)

type tool struct {
	definition *sdk.Tool
	run        func(ctx context.Context, who caller, arguments json.RawMessage) (*sdk.CallToolResult, error)
}

// target is the argument that names a sandbox.
type target struct {
	Sandbox string `json:"sandbox,omitempty" jsonschema:"The sandbox's id or name. Default: the selected one, or the only one granted."`
	detailed
}

func (t target) named() string { return strings.TrimSpace(t.Sandbox) }

// detailed is the other argument that every tool takes.
type detailed struct {
	Detail string `json:"detail,omitempty" jsonschema:"summary for a short answer, or full for every field."`
}

func (d detailed) detail(usual Detail) (Detail, error) {
	if d.Detail == "" {
		return usual, nil
	}
	return ParseDetail(d.Detail)
}

type arguments interface {
	// detail gives the one that was asked for, or else the server's usual one.
	detail(usual Detail) (Detail, error)
}

// newTool reads arguments itself. The SDK's typed tools pass them through float64, which changes a large amount.
func newTool[In arguments, Out any](name, title, description string, run func(context.Context, caller, In) (*Out, error)) tool {
	schema := inputSchema[In]()
	return tool{
		definition: &sdk.Tool{
			Name: name, Title: title, Description: description, InputSchema: schema, OutputSchema: outputSchema[Out](),
			Annotations: &sdk.ToolAnnotations{Title: title, ReadOnlyHint: true, IdempotentHint: true, DestructiveHint: new(false), OpenWorldHint: new(false)},
		},
		run: func(ctx context.Context, who caller, given json.RawMessage) (*sdk.CallToolResult, error) {
			var (
				in  In
				err error
			)
			if len(given) > 0 {
				err = strictjson.Decode(plainArguments(schema, given), &in)
			}
			if err == nil {
				who.detail, err = in.detail(who.detail)
			}
			if err != nil {
				return failure(invalid("The arguments are not valid: %s.", strings.TrimPrefix(err.Error(), "line 1: ")).WithHint("Follow the input schema of %s.", name))
			}
			out, err := run(ctx, who, in)
			if err != nil {
				return result(who.shown(asRefusal(err)), true)
			}
			unsuccessful, canFail := any(out).(interface{ unsuccessful() bool })
			return result(who.shown(out), canFail && unsuccessful.unsuccessful())
		},
	}
}

// sandboxTool is newTool for a tool that works on one sandbox.
func sandboxTool[In interface {
	arguments
	named() string
}, Out any](name, title, description string, run func(context.Context, *client.Sandbox, In) (*Out, error)) tool {
	return newTool(name, title, description, func(ctx context.Context, who caller, in In) (*Out, error) {
		box, err := who.resolve(ctx, in.named())
		if err != nil {
			return nil, err
		}
		return run(ctx, box, in)
	})
}

func invalid(format string, args ...any) *sandbox.Refusal {
	return sandbox.Refuse(sandbox.CodeRequestInvalid, format, args...)
}

func result(value any, isError bool) (*sdk.CallToolResult, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	body := strings.TrimSpace(text.String())
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: body}}, StructuredContent: json.RawMessage(body), IsError: isError}, nil
}

func failure(err error) (*sdk.CallToolResult, error) { return result(asRefusal(err), true) }

// asRefusal gives every error a code and a hint.
func asRefusal(err error) *sandbox.Refusal {
	if unknown, ok := errors.AsType[*client.UnknownOutcomeError](err); ok {
		return sandbox.Refuse(sandbox.CodeAPIUnavailable, "The action may or may not have run: %v.", unknown.Err).
			WithHint("Call sandbox_invoke again with the same idempotencyKey and arguments. That gives its outcome and cannot run it twice; a new key could.")
	}
	if refusal, ok := errors.AsType[*sandbox.Refusal](err); ok {
		return refusal
	}
	return sandbox.Refuse(sandbox.CodeAPIUnavailable, "Paddock could not be reached: %v.", err).WithHint("Make the same call again in a few seconds.")
}
