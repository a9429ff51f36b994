package jobs

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"paddock/internal/base/priority"
	"paddock/sandbox"
	"paddock/store"
)

func (in *Intake) parse(who store.Principal, submission Submission) *request {
	req := &request{who: who, tier: priority.Action, maxWait: submission.MaxWait, row: store.NewAction{ID: uuid.Must(uuid.NewV7()), Access: accessOf(who, submission.SandboxID), KeyHash: submission.KeyHash, IdempotencyKey: submission.IdempotencyKey}}
	row, identity := &req.row, submission.Body
	action, err := sandbox.ParseAction(submission.Body)
	if err == nil {
		row.Request, err = json.Marshal(action)
	}
	if err != nil {
		row.Refusal = asRequestRefusal(err)
		row.Action, row.Request = salvage(submission.Body)
	} else {
		req.action, identity = action, row.Request
		row.Action, row.Outline = action.Action, in.deps.Registry.Outline(action)
		row.ValidFor, row.Lease = time.Duration(action.ValidForSeconds)*time.Second, lease
		row.DefaultDeadline = leavesDeadlineOut(action, submission.Body)
		req.tier = tierOf(in.deps.Registry, who, action, &row.Outline)
	}
	hash := sha256.Sum256(identity)
	row.RequestHash = hash[:]

	if key := row.IdempotencyKey; !utf8.ValidString(key) || utf8.RuneCountInString(key) > maxKeyLength || strings.ContainsFunc(key, unicode.IsControl) {
		req.action, row.IdempotencyKey = nil, ""
		row.Refusal = sandbox.Refuse(sandbox.CodeRequestInvalid, "The idempotency key is not 1 to %d printable characters.", maxKeyLength).
			WithHint("A UUID makes a good key.")
	}
	return req
}

func asRequestRefusal(err error) *sandbox.Refusal {
	if refusal, refused := errors.AsType[*sandbox.Refusal](err); refused {
		return refusal
	}
	return sandbox.Refuse(sandbox.CodeRequestInvalid, "The request is not an action: %v.", err).WithHint("The sandbox's rules show an example of each.")
}

// salvage keeps what can be told of a malformed request, so that the owner sees what was tried.
func salvage(body []byte) (action string, request json.RawMessage) {
	action = "invalid"
	if len(body) > maxMalformedBytes || !utf8.Valid(body) || !json.Valid(body) {
		return action, nil
	}
	var named struct{ Action string }
	if json.Unmarshal(body, &named) == nil && slices.Contains([]string{sandbox.ActionInvoke, sandbox.ActionCall, sandbox.ActionSwap, sandbox.ActionWithdraw}, named.Action) {
		action = named.Action
	}
	return action, body
}
