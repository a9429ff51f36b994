package api

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/sandbox"
)

func TestDescribeActions_TypesEveryFunctionOfEveryVenue(t *testing.T) {
	t.Parallel()
	schemas := newOpenAPI().Components.Schemas
	describeActions(schemas)
	described := map[[2]any][]string{}
	for _, kind := range actionKinds {
		if args := schemas.Schema(kind.args, false, "").Properties; kind.action == sandbox.ActionCall {
			for _, program := range args["program"].Enum {
				for _, function := range args["function"].Enum {
					described[[2]any{program, function}] = slices.Sorted(maps.Keys(schemas.SchemaFromRef(args["input"].Ref).Properties))
				}
			}
		}
	}

	registry, err := chain.LoadRegistry("")
	require.NoError(t, err)
	offered := map[[2]any][]string{}
	for _, program := range registry.Programs() {
		if program.Policy() == nil {
			continue
		}
		for _, function := range program.Guide(program.Policy().Safe, func(string) bool { return false }).Functions {
			offered[[2]any{program.Name, function.Name}] = slices.Sorted(maps.Keys(function.Input))
		}
	}
	require.Equal(t, offered, described)
}
