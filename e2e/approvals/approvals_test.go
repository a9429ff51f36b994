package approvals

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestApproval_OfACostlyAction_LandsItOnceHoweverOftenItIsGiven(t *testing.T) {
	t.Parallel()
	box, ctx := newSandbox(t), teststack.Context(t)
	box.Land(t, pay(box, above-fee))
	action := pay(box, above-fee+1)
	assert.True(t, must(box.PreviewJSON(ctx, []byte(action)))(t).NeedsApproval)
	before := stack(t).Chain.Balance(box.Wallet)

	held := hold(t, box, action)

	assert.Empty(t, held.Signature)
	assert.Contains(t, held.Warnings[0], "Waiting for the owner's approval")
	assert.Equal(t, sandbox.Debits{sandbox.SOL: sandbox.Amount(above + 1)}, held.Approval.WorstCase)
	assert.Equal(t, []string{box.Owner.Address.String()}, held.Approval.Expected.Recipients)
	assert.Equal(t, time.Hour, held.Approval.Deadline.Sub(held.CreatedAt))
	again := must(box.ActJSON(ctx, []byte(action), client.ActOptions{IdempotencyKey: held.IdempotencyKey, ReturnHeld: true}))(t)
	assert.True(t, again.Replayed && again.ID == held.ID)

	var approvers sync.WaitGroup
	for range 6 {
		approvers.Go(func() {
			_, err := approve(t, box, held.ID)
			assert.NoError(t, err)
		})
	}
	approvers.Wait()

	landed := outcome(t, box, held.ID)
	assert.Equal(t, sandbox.StatusLanded, landed.Status)
	assert.NotEmpty(t, landed.Approval.Signature)
	assert.Empty(t, landed.Warnings)
	assert.Equal(t, before-above-1, stack(t).Chain.Balance(box.Wallet))
	assert.Equal(t, []string{"action.approve " + box.Owner.Address.String()}, logOf(t, box.Owner, "action."))
	assert.Equal(t, sandbox.CodeRequestInvalid, refused(box.Owner.Deny(ctx, held.ID, "")))
}

func TestApproval_OfABuy_SurvivesAMoveOfThePriceAndTheSaleNeverWaits(t *testing.T) {
	t.Parallel()
	box, chain := newSandbox(t), stack(t).Chain
	mint := must(chain.CreateCoin(localnet.CoinOptions{}))(t)
	held := hold(t, box, teststack.Buy(mint, sol))
	require.NoError(t, chain.Buy(mint, 7e12))

	must(approve(t, box, held.ID))(t)

	bought := outcome(t, box, held.ID)
	require.Equal(t, sandbox.StatusLanded, bought.Status, bought.Error)
	assert.LessOrEqual(t, *bought.OutflowLamports, held.Approval.WorstCase[sandbox.SOL])
	box.Land(t, teststack.SellAll(mint))
	box.Land(t, teststack.Withdraw(5*sol))
}

func TestApproval_OfAnActionThatNowCostsMore_IsRefused(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	held := hold(t, box, pay(box, sol))
	// As if its trial had found it a lamport cheaper.
	execSQL(t, `UPDATE approvals SET worst_case = $2 WHERE action_id = $1`, held.ID, sandbox.Debits{sandbox.SOL: sandbox.Amount(sol + fee - 1)})

	must(approve(t, box, held.ID))(t)

	record := outcome(t, box, held.ID)
	assert.Equal(t, sandbox.CodeApprovalExceeded, record.Code, record.Error)
	assert.Empty(t, record.Signature)
}

func TestHeldActions_ReserveNothing_SoTheLimitsJudgeThemAgain(t *testing.T) {
	t.Parallel()
	box := stack(t).NewSandbox(t, rules("", `, "limits": {"window": {"lamports": "1500000000", "windowSeconds": 3600}}`), 10*sol)
	box.Refused(t, pay(box, 2*sol), sandbox.CodeLimitWindow)
	first, second := hold(t, box, pay(box, sol)), hold(t, box, pay(box, sol))
	assert.Zero(t, must(box.Status(t.Context()))(t).Limits[0].Reserved)

	must(approve(t, box, first.ID))(t)
	must(approve(t, box, second.ID))(t)

	assert.ElementsMatch(t, []sandbox.Code{"", sandbox.CodeLimitWindow}, []sandbox.Code{outcome(t, box, first.ID).Code, outcome(t, box, second.ID).Code})
}

func TestApprovalWindow_AgainstAnAmountInRacingParts_HoldsTheRestUpToTheCap(t *testing.T) {
	t.Parallel()
	const part, fit, extra = above / 2, 4, 3
	box := stack(t).NewSandbox(t, rules(fmt.Sprintf(`, "window": {"lamports": "%d", "windowSeconds": 3600}`, (fit+1)*(part+fee)), ""), 10*sol)
	approved := hold(t, box, pay(box, sol))
	must(approve(t, box, approved.ID))(t)
	outcome(t, box, approved.ID)
	box.Land(t, pay(box, part))

	counts := race(fit+sandbox.MaxHeldActions+extra, func(int) (*sandbox.Record, error) { return ask(t, box, pay(box, part)) })

	assert.Equal(t, map[string]int{"landed": fit, "held": sandbox.MaxHeldActions, string(sandbox.CodeRateLimited): extra}, counts)
	box.Land(t, teststack.Withdraw(sol))
}

// race counts the statuses, and the codes of refusal, of actions that are asked for at once.
func race(count int, act func(i int) (*sandbox.Record, error)) map[string]int {
	var (
		mu      sync.Mutex
		running sync.WaitGroup
	)
	counts := map[string]int{}
	for i := range count {
		running.Go(func() {
			record, err := act(i)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				counts[string(refused(record, err))]++
			} else {
				counts[string(record.Status)]++
			}
		})
	}
	running.Wait()
	return counts
}

func TestHeldAction_WhenItsTermsEnd_IsRejectedAndCannotBeApproved(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		end  func(t *testing.T, box *teststack.Sandbox, id string) error
		code sandbox.Code
	}{
		"denied": {func(t *testing.T, box *teststack.Sandbox, id string) error {
			assert.Contains(t, must(box.Owner.Deny(t.Context(), id, "not\ntoday"))(t).Error, "not today")
			_, err := box.Owner.Deny(t.Context(), id, "")
			return err
		}, sandbox.CodeApprovalDenied},
		"revoked": {func(t *testing.T, box *teststack.Sandbox, _ string) error {
			return box.Owned.Revoke(t.Context(), box.AgentName)
		}, sandbox.CodeGrantMissing},
		"new key": {func(t *testing.T, box *teststack.Sandbox, _ string) error {
			_, err := box.Owner.RotateKey(t.Context(), box.AgentName, sandbox.KeySpec{})
			return err
		}, sandbox.CodeGrantMissing},
		// It may have been approved and have landed since the backup.
		"restored": {func(t *testing.T, box *teststack.Sandbox, _ string) error {
			_, count, err := stack(t).Store.Quarantine(t.Context(), uuid.MustParse(box.ID), "restored", sandbox.Refuse(sandbox.CodePaused, "Restored."))
			assert.Equal(t, 1, count)
			return err
		}, sandbox.CodePaused},
		"new rules": {func(t *testing.T, box *teststack.Sandbox, _ string) error {
			_, err := box.Owned.SetRules(t.Context(), []byte(teststack.BaselineRules))
			return err
		}, sandbox.CodeApprovalVoid},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			box := newSandbox(t)
			held := hold(t, box, pay(box, sol))
			draft := must(box.Owner.DraftApproval(t.Context(), held.ID))(t)

			require.NoError(t, c.end(t, box, held.ID))

			assert.Equal(t, c.code, must(box.Owned.Action(t.Context(), held.ID, 0, false))(t).Code)
			assert.Equal(t, sandbox.CodeRequestInvalid, refused(box.Owner.Approve(t.Context(), draft)))
			assert.Equal(t, 10*sol, stack(t).Chain.Balance(box.Wallet))
		})
	}
}

func TestHeldAction_AtItsOwnValidForSeconds_Lapses(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	named := hold(t, box, strings.Replace(pay(box, sol), "{", `{"validForSeconds": 60, `, 1))
	assert.Equal(t, time.Minute, named.Approval.Deadline.Sub(named.CreatedAt))

	execSQL(t, `WITH moved AS (UPDATE actions SET deadline = now() WHERE id = $1) UPDATE approvals SET deadline = now() WHERE action_id = $1`, named.ID)

	assert.Equal(t, sandbox.CodeApprovalLapsed, outcome(t, box, named.ID).Code)
}

func TestApprove_WithoutTheOwnersSignatureOnThisAction_ChangesNothing(t *testing.T) {
	t.Parallel()
	box, ctx := newSandbox(t), teststack.Context(t)
	held, twin := hold(t, box, pay(box, sol)), hold(t, box, pay(box, sol))
	draft := must(box.Owner.DraftApproval(ctx, held.ID))(t)
	byStranger := must(solana.NewWallet().PrivateKey.Sign([]byte(draft.Message)))(t).String()
	byOwner := must(box.Owner.Key.Sign([]byte(draft.Message)))(t).String()

	assert.Equal(t, sandbox.CodeApprovalVoid, refused(box.Owner.SubmitApproval(ctx, held.ID, byStranger)))
	assert.Equal(t, sandbox.CodeApprovalVoid, refused(box.Owner.SubmitApproval(ctx, twin.ID, byOwner)))
	assert.Equal(t, sandbox.CodeNotFound, refused(stack(t).NewOwner(t).Deny(ctx, held.ID, "")))
	must(box.Owner.Pause(ctx, sandbox.Selection{All: true}))(t)
	assert.Equal(t, sandbox.CodePaused, refused(box.Owner.SubmitApproval(ctx, held.ID, byOwner)))

	assert.Len(t, must(box.Owner.HistoryPage(ctx, sandbox.HistoryQuery{Status: sandbox.StatusHeld}))(t).Items, 2)
}

func TestWorker_GivenAnApprovalThatTheDatabaseAltered_SignsNothing(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	for name, change := range map[string]string{
		"signature":  `UPDATE approvals SET signature = reverse(signature) WHERE action_id = $1`,
		"worst case": `UPDATE approvals SET worst_case = '{"SOL": "9000000000"}' WHERE action_id = $1`,
		"deadline":   `UPDATE actions SET deadline = deadline + interval '1 day' WHERE id = $1`,
		"request":    `UPDATE actions SET request = replace(request::text, '1000000000', '999999999')::json WHERE id = $1`,
	} {
		held := hold(t, box, pay(box, sol))
		signature := must(box.Owner.Key.Sign([]byte(must(box.Owner.DraftApproval(t.Context(), held.ID))(t).Message)))(t)
		execSQL(t, `UPDATE approvals SET signature = $2 WHERE action_id = $1`, held.ID, signature.String())
		execSQL(t, change, held.ID)
		execSQL(t, `UPDATE actions SET status = 'queued', next_attempt_at = now() WHERE id = $1`, held.ID)

		assert.Equal(t, sandbox.CodeApprovalVoid, outcome(t, box, held.ID).Code, name)
	}
	assert.Equal(t, 10*sol, stack(t).Chain.Balance(box.Wallet))
}
