package store

import (
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"paddock/sandbox"
)

// carriedColumns go unchanged with a signed action, from actions to history and back.
const carriedColumns = `id, sandbox_id, agent_id, created_at, deadline, started_at, signed_at, program_set, rules_revision,
	owner_address, action, idempotency_key, signature, pipeline, worst_case, warnings, request`

// A refusal costs its sender nothing, and even a revoked agent can cause one. So these bound what each one stores.
const (
	maxRefusedRequestBytes = 4096
	// maxRefusedOutlineBytes is of the outline once it is packed.
	maxRefusedOutlineBytes = 1024
	maxRefusalTextBytes    = 1024
	maxRefusalNameBytes    = 128
	// maxRefusalListBytes is for the logs, and again for the missing accounts.
	maxRefusalListBytes = 2048
)

// rejectSQL records as rejected the rows of a query named refused. Each has the columns of actions, and also
// refusal, refusal_tags (an array's literal), refused_started_at and refused_pipeline. What is too large is left out.
var rejectSQL = func() string {
	fits := `coalesce(octet_length(request::text), 0) <= ` + strconv.Itoa(maxRefusedRequestBytes)
	return `
		INSERT INTO history (id, sandbox_id, agent_id, created_at, deadline, owner_address, action, idempotency_key, status,
			refusal, started_at, pipeline, tags, request, warnings, effects)
		SELECT id, sandbox_id, agent_id, created_at, deadline, owner_address, action, idempotency_key, 'rejected',
			refusal, refused_started_at, nullif(refused_pipeline, ''), ` + mergedTags("tags", "refusal_tags") + `,
			CASE WHEN ` + fits + ` THEN request END,
			CASE WHEN NOT ` + fits + ` THEN json_build_array(
				format('The request had %s bytes, which is too many to keep for a refusal.', octet_length(request::text))) END,
			CASE WHEN octet_length(effects) <= ` + strconv.Itoa(maxRefusedOutlineBytes) + ` THEN effects END
		FROM refused`
}()

// deleteQueuedSQL is a query for rejectSQL that gives one refusal, a parameter, to each queued action that meets a condition.
func deleteQueuedSQL(condition, refusal string) string {
	return `DELETE FROM actions WHERE status = 'queued' AND ` + condition + `
		RETURNING *, ` + refusal + `::json refusal, '{}' refusal_tags, NULL::timestamptz refused_started_at, '' refused_pipeline`
}

// refusalJSON is a refusal as its action keeps it. The refused action holds its key, so a retry needs a new one.
func refusalJSON(actionID uuid.UUID, refusal *sandbox.Refusal) []byte {
	if refusal == nil {
		return nil
	}
	recorded := *refusal
	recorded.ActionID = actionID.String()
	if recorded.Retryable {
		recorded.RetryWith = sandbox.RetryNewKey
	}
	recorded.Message, recorded.Hint = clipped(recorded.Message, maxRefusalTextBytes), clipped(recorded.Hint, maxRefusalTextBytes)
	for _, name := range []*string{&recorded.Program, &recorded.Instruction, &recorded.Mint, &recorded.Destination} {
		*name = clipped(*name, maxRefusalNameBytes)
	}
	recorded.Logs, recorded.MissingAccounts = lastLines(recorded.Logs), lastLines(recorded.MissingAccounts)
	return jsonOrNull(&recorded)
}

func refusalTags(refusal *sandbox.Refusal) string {
	var tags tagSet
	tags.addRefusal(refusal)
	return tags.literal()
}

func clipped(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// lastLines keeps the end of a list, which in a program's logs is where the error stands.
func lastLines(lines []string) []string {
	var kept []string
	room := maxRefusalListBytes
	for _, line := range slices.Backward(lines) {
		line = clipped(line, maxRefusalTextBytes)
		if room -= len(line) + len(`"",`); room < 0 {
			break
		}
		kept = append(kept, line)
	}
	slices.Reverse(kept)
	return kept
}
