package store

import (
	"encoding/json"
	"strings"

	"paddock/sandbox"
	"paddock/store/internal/pack"
)

// jsonOrNull encodes a value for a json column. What cannot be encoded is left empty, which Postgres refuses as a bad row.
func jsonOrNull[T any](value *T) []byte {
	if value == nil {
		return nil
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return []byte{}
	}
	return encoded
}

// jsonUnlessEmpty leaves a json column null for a value with no entries, which then takes no room.
func jsonUnlessEmpty[T sandbox.Debits | []string](value T) []byte {
	if len(value) == 0 {
		return nil
	}
	return jsonOrNull(&value)
}

// storableText replaces what a text column cannot hold.
func storableText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// noAgentSQL is the agent_id under which the owner's idempotency keys are kept.
const noAgentSQL = `'00000000-0000-0000-0000-000000000000'::uuid`

func packEffects(effects *sandbox.Effects) []byte { return pack.Pack(jsonOrNull(effects)) }

// isDecoded reports whether effects have a landing's changes and events. Backfill completes those that do not.
func isDecoded(effects *sandbox.Effects) bool {
	return effects.SolDelta != nil && effects.TokenDeltas != nil && effects.Events != nil
}
