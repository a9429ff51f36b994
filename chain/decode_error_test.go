package chain_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/internal/base/baseline"
)

func TestRegistry_ErrorText_NamesToken2022sOwnErrors(t *testing.T) {
	t.Parallel()
	registry, err := chain.LoadRegistry("")
	require.NoError(t, err)
	for code, name := range map[int]string{17: "AccountFrozen", 35: "AccountHasWithheldTransferFees", 36: "NoMemo", 37: "NonTransferable", 67: "MintPaused", 68: "PendingBalanceNonZero"} {
		trace := &chain.Trace{Calls: []*chain.Call{{Program: baseline.Token2022}}, Err: json.RawMessage(fmt.Sprintf(`{"InstructionError":[0,{"Custom":%d}]}`, code))}
		require.Equal(t, fmt.Sprintf("instruction 0 (Token-2022) failed: %s (%d)", name, code), registry.ErrorText(trace))
	}
}
