package store

import (
	"fmt"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"paddock/sandbox"
)

func (p *pen) setBudget(name string, lamports sandbox.Amount, labels ...string) {
	p.t.Helper()
	require.NoError(p.t, p.SetBudget(p.t.Context(), "owner", name, sandbox.BudgetTerms{Labels: labels, Lamports: &lamports, WindowSeconds: 3600}, name))
}

func (p *pen) label(labels ...string) {
	p.t.Helper()
	_, err := p.EnsureSandboxes(p.t.Context(), "owner", []sandbox.Spec{{Name: p.SandboxID.String(), Labels: labels}})
	require.NoError(p.t, err)
}

func (p *pen) requireBudget(name string, used, reserved sandbox.Amount) {
	p.t.Helper()
	budgets, err := p.Budgets(p.t.Context(), "owner", name)
	require.NoError(p.t, err)
	require.Len(p.t, budgets, 1)
	require.Equal(p.t, [2]sandbox.Amount{used, reserved}, [2]sandbox.Amount{budgets[0].Used, budgets[0].Reserved}, "used and reserved")
}

// signUnderBudgets signs an action for each amount in one batch, and gives what each was shown.
func (p *pen) signUnderBudgets(amounts ...sandbox.Amount) (seen []Locked) {
	p.t.Helper()
	terms, err := p.Terms(p.t.Context(), []Access{p.Access})
	require.NoError(p.t, err)
	candidates := column(amounts, func(sandbox.Amount) Candidate {
		candidate := p.candidate(p.queue(), 0)
		candidate.Budgets = terms[0].Budgets
		return candidate
	})
	require.NoError(p.t, p.Sign(p.t.Context(), candidates, func(i int, locked Locked) *Signing {
		seen = append(seen, locked)
		return signingOf(amounts[i])
	}))
	return seen
}

func TestBudget_ThroughLandingsAndLabels_IsTheSumOfItsSandboxes(t *testing.T) {
	t.Parallel()
	s, ctx := openStore(t), t.Context()
	a, b := newPen(t, s), newPen(t, s)
	a.label("desk")
	a.land(a.landing(a.send(100), 10, 70))
	b.land(b.landing(b.send(9), 10, 9))
	open := a.send(50)

	a.setBudget("desk", 1000, "desk")
	a.setBudget("all", 1000)
	a.requireBudget("desk", 70, 50)
	a.requireBudget("all", 79, 50)

	a.land(a.landing(open, 11, 40))
	a.requireBudget("desk", 110, 0)
	_, err := s.Unland(ctx, a.flight(open))
	require.NoError(t, err)
	a.requireBudget("desk", 70, 50)

	b.label("desk", "other")
	a.requireBudget("desk", 79, 50)
	a.label()
	a.requireBudget("desk", 9, 0)
	_, err = s.Expire(ctx, a.flight(open))
	require.NoError(t, err)
	a.requireBudget("all", 79, 0)

	a.setBudget("desk", 2000, "desk")
	a.requireBudget("desk", 9, 0)
	a.setBudget("desk", 2000)
	a.setBudget("desk", 2000)
	a.requireBudget("desk", 79, 0)
	require.Equal(t, 4, a.count(`owner_log WHERE operation = 'budget.set'`), "a repeat changes nothing")
}

func TestSign_UnderABudget_CountsEverySigningBeforeIt(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	a, b := newPen(t, s), newPen(t, s)
	a.setBudget("all", 1000)

	seen := append(a.signUnderBudgets(1, 20), b.signUnderBudgets(300, 0)...)

	require.Equal(t, []sandbox.Amount{0, 1, 21, 321}, column(seen, func(l Locked) sandbox.Amount { return l.LockedBudgets[0].Reserved }))
}

func TestSign_UnderABudgetThatStaysLocked_GoesOnAndSaysSo(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	p.setBudget("all", 1000)
	frozen, err := p.pool.Begin(t.Context())
	require.NoError(t, err)
	defer func() { _ = frozen.Rollback(t.Context()) }()
	_, err = frozen.Exec(t.Context(), `SET LOCAL idle_in_transaction_session_timeout = 0; SELECT FROM budgets FOR NO KEY UPDATE`)
	require.NoError(t, err)

	seen := p.signUnderBudgets(1)[0]

	require.Len(t, seen.Budgets, 1)
	require.Empty(t, seen.LockedBudgets)
}

func TestSetBudget_PastTheMost_IsRefusedAndStillReplaces(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	p.exec(fmt.Sprintf(`INSERT INTO budgets (id, owner_address, name, labels, lamports, window_seconds, usage_id)
		SELECT gen_random_uuid(), 'owner', n::text, '{}', 1, 1, gen_random_uuid() FROM generate_series(1, %d) n`, sandbox.MaxBudgets))

	require.ErrorIs(t, p.SetBudget(t.Context(), "owner", uuid.NewString(), sandbox.BudgetTerms{WindowSeconds: 1}, ""), ErrTooMany)
	p.setBudget("1", 5)
}
