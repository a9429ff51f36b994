package store

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/google/uuid"

	"paddock/internal/base/baseline"
	"paddock/sandbox"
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

// isRoutine picks the programs that every action calls. Tags for them would cost two writes and rule out nothing.
func isRoutine(programID string) bool {
	return programID == memoProgram || programID == computeBudgetProgram
}

var memoProgram, computeBudgetProgram = baseline.Memo.String(), baseline.ComputeBudget.String()

// tagList gathers rows of action_tags.
type tagList struct {
	ids  []uuid.UUID
	tags []string
}

func (l *tagList) add(actionID uuid.UUID, effects *sandbox.Effects) {
	first := len(l.tags)
	add := func(kind, address string) {
		if tag := kind + storableText(address); address != "" && !slices.Contains(l.tags[first:], tag) {
			l.ids, l.tags = append(l.ids, actionID), append(l.tags, tag)
		}
	}
	for _, program := range effects.Programs {
		if !isRoutine(program.ProgramID) {
			add("p", program.ProgramID)
		}
	}
	for _, change := range effects.TokenDeltas {
		add("m", change.Mint)
	}
}

// addTagsSQL takes a tagList's ids and tags.
const addTagsSQL = `
	INSERT INTO action_tags (sandbox_id, owner_address, tag, created_at, action_id)
	SELECT a.sandbox_id, a.owner_address, new.tag, a.created_at, a.id
	FROM unnest($1::uuid[], $2::text[]) new (id, tag), LATERAL (SELECT * FROM actions WHERE id = new.id OFFSET 0) a
	ON CONFLICT DO NOTHING`
