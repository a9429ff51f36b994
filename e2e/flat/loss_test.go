package flat

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/database"
	"paddock/internal/books"
	"paddock/internal/books/losses"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/internal/webhooks"
	"paddock/sandbox"
)

const lossRules = `, "limits": {"loss": {"lamports": "50000000", "windowSeconds": 3600}}`

// check does at once what the indexers do every few seconds.
func check(t *testing.T, stack *teststack.Stack) {
	require.NoError(t, losses.New(stack.Deps).Check(teststack.Context(t)))
}

// lose has a sandbox buy a coin that another trader then dumps, and sell it for a little over half of the price.
func lose(t *testing.T, stack *teststack.Stack, box *teststack.Sandbox, lamports uint64) {
	coin := newCoin(t, stack)
	require.NoError(t, stack.Chain.Buy(coin, 3e14))
	box.Land(t, teststack.Buy(coin, lamports))
	act(t, stack, teststack.SellAll(coin))
	box.Land(t, teststack.SellAll(coin))
}

func lossLeft(t *testing.T, box *teststack.Sandbox, meter sandbox.Meter) sandbox.LimitStatus {
	limits := status(t, box).Limits
	at := slices.IndexFunc(limits, func(limit sandbox.LimitStatus) bool { return limit.Meter == meter })
	require.GreaterOrEqual(t, at, 0, "%+v", limits)
	return limits[at]
}

func TestLossLimit_Passed_KeepsToExitsUntilTheOwnerResumes(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	box := stack.NewSandbox(t, rulesWith(lossRules), sol)
	events := make(chan webhooks.Payload, 16)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var payload webhooks.Payload
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&payload))
		events <- payload
	}))
	defer receiver.Close()
	must(box.Owner.CreateWebhook(ctx, sandbox.WebhookSpec{URL: receiver.URL, Events: []string{"loss.exceeded"}}))(t)

	lose(t, stack, box, sol/20)
	check(t, stack)
	box.Land(t, teststack.Withdraw(sol/4))
	assert.InDelta(t, sol/40, uint64(lossLeft(t, box, "loss").Used), float64(sol/200), "a withdrawal is no loss")
	require.Equal(t, sandbox.StateActive, status(t, box).Status)

	lose(t, stack, box, sol/10)

	select {
	case event := <-events:
		assert.Equal(t, box.ID, event.Data.SandboxID)
		assert.Contains(t, event.Data.Reason, "0.05 SOL in 1h")
	case <-ctx.Done():
		t.Fatal("no webhook came")
	}
	stopped := status(t, box)
	assert.True(t, stopped.ExitsOnly)
	assert.NotEmpty(t, stopped.LossStop)
	box.Refused(t, teststack.Transfer(box.Owner.Address, 1), sandbox.CodePaused)

	must(box.Owner.Resume(ctx, all))(t)
	check(t, stack)
	assert.Equal(t, sandbox.StateActive, status(t, box).Status, "the resume forgave the loss")
	assert.Len(t, logOf(t, box, "sandbox.loss-stop"), 1, "two indexers stop it once")
	assert.Zero(t, lossLeft(t, box, "loss").Used)

	lose(t, stack, box, sol/5)
	check(t, stack)
	assert.NotEmpty(t, status(t, box).LossStop)
}

func TestLossStop_NoSequenceOfATokensCalls_LiftsIt(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	box := stack.NewSandbox(t, rulesWith(""), sol)
	other := box.Owner.NewSandbox(t, rulesWith(""), 0)
	manager := box.Owner.As(t, sandbox.RoleManager)
	lose(t, stack, box, sol/5)
	must(manager.Pause(ctx, all))(t)
	must(box.Owned.SetRules(ctx, []byte(rulesWith(strings.Replace(lossRules, "loss", "LOSS", 1)))))(t)

	check(t, stack)

	require.NotEmpty(t, status(t, box).LossStop)
	assert.False(t, status(t, box).ExitsOnly, "a loss limit never loosens a full pause")
	must(box.Owned.SetRules(ctx, []byte(rulesWith(""))))(t)
	changes := must(manager.Resume(ctx, all))(t)
	assert.Equal(t, []bool{false, true}, []bool{changes[0].Changed, changes[1].Changed})
	assert.Equal(t, sandbox.StateActive, status(t, other).Status)
	calls := []func() sandbox.Code{
		func() sandbox.Code { return codeOf(manager.Pause(ctx, only(box))) },
		func() sandbox.Code { return codeOf(manager.PauseExitsOnly(ctx, only(box))) },
		func() sandbox.Code { return codeOf(manager.EnsureSandboxes(ctx, []sandbox.Spec{{Name: box.Name}})) },
	}
	for _, first := range calls {
		for _, second := range calls {
			require.Equal(t, [2]sandbox.Code{"<nil>", "<nil>"}, [2]sandbox.Code{first(), second()})
			require.Equal(t, sandbox.CodeUnauthorized, codeOf(manager.Resume(ctx, only(box))))
			require.NotEmpty(t, status(t, box).LossStop)
		}
	}
}

func TestLossLimit_OfABudget_StopsAllItsSandboxesAndNoOthers(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	owner := stack.NewOwner(t)
	first, second, outside := owner.NewSandbox(t, rulesWith(""), sol), owner.NewSandbox(t, rulesWith(""), sol), owner.NewSandbox(t, rulesWith(""), sol)
	must(first.Owned.SetLabels(ctx, "desk"))(t)
	must(second.Owned.SetLabels(ctx, "desk"))(t)
	must(owner.SetBudget(ctx, "desk", sandbox.BudgetTerms{Labels: []string{"desk"}, LossLamports: new(sandbox.Amount(sol * 8 / 100)), WindowSeconds: 3600}))(t)
	lose(t, stack, outside, sol/2)
	lose(t, stack, first, sol/10)
	check(t, stack)
	require.Equal(t, sandbox.StateActive, status(t, first).Status)
	assert.Positive(t, lossLeft(t, second, "loss:desk").Used)

	lose(t, stack, second, sol/10)
	check(t, stack)

	assert.Contains(t, status(t, first).LossStop, `"desk"`)
	assert.True(t, status(t, second).ExitsOnly)
	assert.Equal(t, sandbox.StateActive, status(t, outside).Status)

	must(owner.Resume(ctx, only(first)))(t)
	check(t, stack)
	assert.Equal(t, sandbox.StateActive, status(t, first).Status, "a resume of one holds, whatever the other lost")
	assert.NotEmpty(t, status(t, second).LossStop)
}

func TestLossLimit_AFallInPrice_StopsASandboxThatSoldNothing(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	coin, box := newCoin(t, stack), stack.NewSandbox(t, rulesWith(lossRules), sol)
	require.NoError(t, stack.Chain.Buy(coin, 3e14))
	box.Land(t, teststack.Buy(coin, sol/5))
	check(t, stack)
	require.Equal(t, sandbox.StateActive, status(t, box).Status)

	act(t, stack, teststack.SellAll(coin))
	require.True(t, must(books.New(stack.Deps).Refresh(ctx, []uuid.UUID{uuid.MustParse(box.ID)}, 0))(t))

	testenv.Eventually(t, "the stop", func() bool { return status(t, box).ExitsOnly })
	must(box.Owner.Resume(ctx, all))(t)
	box.Land(t, teststack.SellAll(coin))
	check(t, stack)
	assert.Equal(t, sandbox.StateActive, status(t, box).Status, "selling a forgiven holding is no new loss")
}

func TestLossLimit_APriceThatIsLongStale_CountsAsZero(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	coin, box := newCoin(t, stack), stack.NewSandbox(t, rulesWith(lossRules), sol)
	box.Land(t, teststack.Buy(coin, sol/10))
	// A curve that is complete, and has no pool yet, trades nowhere.
	require.NoError(t, stack.Chain.CompleteCurve(coin))
	check(t, stack)
	require.Equal(t, sandbox.StateActive, status(t, box).Status)

	testenv.Eventually(t, "the stop", func() bool {
		must(database.Of(stack.Store).Exec(ctx, `UPDATE book_positions SET offered_at = now() - $2::interval, opened_at = now() - $2::interval WHERE sandbox_id = $1`,
			box.ID, books.StaleAfter+time.Second))(t)
		return status(t, box).ExitsOnly
	})
}
