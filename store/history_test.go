package store

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

var historyEpoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

type pastAction struct {
	HistoryPosition
	pen                   *pen
	agentID               uuid.UUID
	status                sandbox.Status
	action, program, mint string
	labelled              bool
}

func (a pastAction) matches(q HistoryQuery) bool {
	return (q.SandboxID == uuid.Nil || q.SandboxID == a.pen.SandboxID) && (q.AgentID == uuid.Nil || q.AgentID == a.agentID) &&
		(q.Status == "" || q.Status == a.status) && (q.Program == "" || q.Program == a.program) && (q.Mint == "" || q.Mint == a.mint) &&
		(len(q.Actions) == 0 || slices.Contains(q.Actions, a.action)) && (len(q.Labels) == 0 || q.SandboxID != uuid.Nil || a.labelled) &&
		(!q.ByOwner || a.agentID == uuid.Nil && a.action != sandbox.ActionExternal) &&
		!a.CreatedAt.Before(q.Since) && (q.Until.IsZero() || a.CreatedAt.Before(q.Until))
}

func (a pastAction) insert() {
	table, tags := "history", tagSet{programTag(a.program), mintTag(a.mint)}
	if a.status == sandbox.StatusQueued || a.status == sandbox.StatusHeld || a.status == sandbox.StatusSent {
		table = "actions"
	}
	tags.addRequest(a.agentID, nil)
	require.NoError(a.pen.t, a.pen.makePartitionsFor(a.pen.t.Context(), []time.Time{a.CreatedAt}))
	a.pen.exec(`INSERT INTO `+table+` (id, sandbox_id, owner_address, agent_id, created_at, action, status, tags) VALUES ($1, $2, 'owner', $3, $4, $5, $6, $7)`,
		a.ID, a.pen.SandboxID, uuid.NullUUID{UUID: a.agentID, Valid: a.agentID != uuid.Nil}, a.CreatedAt, a.action, string(a.status), []tag(tags))
}

func oneOf[T any](random *rand.Rand, options ...T) T { return options[random.IntN(len(options))] }

// allPages follows a query's cursor to the end, and calls between after each page but the last.
func allPages(t testing.TB, s *Store, query HistoryQuery, between func()) (ids []string, pages int) {
	t.Helper()
	for {
		records, next, err := s.History(t.Context(), query)
		require.NoError(t, err)
		require.LessOrEqual(t, len(records), query.Limit)
		ids, pages = append(ids, column(records, func(r sandbox.Record) string { return r.ID })...), pages+1
		if query.Before = next; next == nil {
			return ids, pages
		}
		between()
	}
}

func TestHistory_PagesMatchAPlainFilterWhileActionsArrive(t *testing.T) {
	t.Parallel()
	s, random := openStore(t), rand.New(rand.NewPCG(7, 7))
	pens := []*pen{newPen(t, s), newPen(t, s)}
	pens[0].exec(`UPDATE sandboxes SET labels = '{red}' WHERE id = $1`, pens[0].SandboxID)
	week := func(n int) time.Time { return historyEpoch.AddDate(0, 0, 7*n) }
	var past []pastAction
	add := func(at time.Time) {
		p := oneOf(random, pens...)
		action := pastAction{
			HistoryPosition{at, uuid.New()}, p, oneOf(random, uuid.Nil, p.AgentID, p.AgentID), oneOf(random, sandbox.Statuses()...),
			oneOf(random, "invoke", "call", "call", "withdraw", "external", "invalid"), oneOf(random, "A", "B", memoProgram), oneOf(random, "X", "Y"), p == pens[0],
		}
		if action.action == sandbox.ActionExternal {
			action.agentID = uuid.Nil
		}
		action.insert()
		past = append(past, action)
	}
	for range 300 {
		add(week(random.IntN(10))) // Many share a time, as the rows of one commit do.
	}

	for round := range 150 {
		query := HistoryQuery{
			HistoryScope: HistoryScope{Owner: "owner", SandboxID: oneOf(random, uuid.Nil, pens[0].SandboxID)},
			AgentID:      oneOf(random, uuid.Nil, uuid.Nil, uuid.Nil, pens[0].AgentID),
			Status:       oneOf[sandbox.Status](random, "", "", "", "", "landed", "failed", "queued"),
			Program:      oneOf(random, "", "", "A", memoProgram), Mint: oneOf(random, "", "", "X"),
			Actions: oneOf(random, nil, nil, nil, []string{"call"}, []string{"external", "invalid"}), ByOwner: random.IntN(6) == 0,
			Labels: oneOf(random, nil, nil, []string{"red"}),
			Since:  week(random.IntN(4)), Until: oneOf(random, time.Time{}, week(7)), Limit: 5 + random.IntN(20),
		}
		slices.SortFunc(past, func(a, b pastAction) int {
			return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), slices.Compare(b.ID[:], a.ID[:]))
		})
		var want []string
		for _, action := range past {
			if action.matches(query) {
				want = append(want, action.ID.String())
			}
		}
		got, pages := allPages(t, s, query, func() { add(week(10).Add(time.Duration(round) * time.Second)) })
		require.Equal(t, want, got, "%+v", query)
		require.Equal(t, max(1, (len(want)+query.Limit-1)/query.Limit), pages, "every page before the last is full: %+v", query)
	}
}

func TestHistory_APairThatSeldomMatchesIsFoundOverShortPages(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	growHistory(p, 4*scanBudget)
	for i, at := range []time.Time{historyEpoch, historyEpoch.AddDate(0, 6, 0)} {
		pastAction{HistoryPosition{at, uuid.UUID{15: byte(i + 1)}}, p, p.AgentID, sandbox.StatusLanded, "call", "Odd", "Even", false}.insert()
	}
	query := HistoryQuery{HistoryScope: HistoryScope{SandboxID: p.SandboxID}, Program: "Odd", Mint: "Even", Limit: 20}
	ids, pages := allPages(t, p.Store, query, func() {})
	require.Equal(t, []string{uuid.UUID{15: 2}.String(), uuid.UUID{15: 1}.String()}, ids)
	require.Greater(t, pages, 1)
}

func TestHistory_LargeRecordsEndAPageEarly(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	for range 100 {
		action := p.newAction("")
		action.Request = []byte(`"` + strings.Repeat("m", sandbox.MaxActionBytes) + `"`)
		require.NoError(t, errorOf(p.Accept(t.Context(), []NewAction{action})))
	}
	query := HistoryQuery{HistoryScope: HistoryScope{SandboxID: p.SandboxID}, Limit: 100}
	first, _, err := p.History(t.Context(), query)
	require.NoError(t, err)
	require.Len(t, first, maxPageBytes/sandbox.MaxActionBytes)
	ids, _ := allPages(t, p.Store, query, func() {})
	require.Len(t, slices.Compact(ids), 100)
}

func TestHistory_MintFindsRefusedAndFailedTrades(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	buy := func(mint string) NewAction {
		action := p.newAction("")
		action.Request = []byte(`{"action":"call","args":{"function":"buy","input":{"mint":"` + mint + `"}}}`)
		return action
	}
	atTheDoor, byTheGuard, failed, namedByRefusal := buy("coin"), buy("coin"), buy("coin"), p.newAction("")
	atTheDoor.Refusal = sandbox.Refuse(sandbox.CodePaused, "Paused.")
	require.NoError(t, errorOf(p.Accept(t.Context(), []NewAction{atTheDoor, byTheGuard, failed, namedByRefusal, buy("other")})))
	require.NoError(t, errorOf(p.Reject(t.Context(), []Rejection{
		{ID: byTheGuard.ID, Refusal: atTheDoor.Refusal}, {ID: namedByRefusal.ID, Refusal: &sandbox.Refusal{Mint: "coin"}},
	})))
	require.NoError(t, p.Sign(t.Context(), []Candidate{p.candidate(failed.ID, 0)}, func(int, Locked) *Signing { return signingOf(1) }))
	landing := p.landing(failed.ID, 5, 1)
	landing.Error = "Slippage."
	p.land(landing)

	ids, _ := allPages(t, p.Store, HistoryQuery{HistoryScope: HistoryScope{Owner: "owner"}, Mint: "coin", Limit: 10}, func() {})
	require.ElementsMatch(t, []string{atTheDoor.ID.String(), byTheGuard.ID.String(), failed.ID.String(), namedByRefusal.ID.String()}, ids)
}

func TestHistory_FindsAProgramThatHasNoTags(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	withMemo, without := p.newAction("a"), p.newAction("b")
	withMemo.Outline.Programs = []sandbox.ProgramRef{{ProgramID: baseline.Memo.String(), Name: "Memo"}}
	_, err := p.Accept(t.Context(), []NewAction{withMemo, without})
	require.NoError(t, err)
	records, _, err := p.History(t.Context(), HistoryQuery{HistoryScope: HistoryScope{Owner: "owner"}, Program: baseline.Memo.String(), Limit: 5})
	require.NoError(t, err)
	require.Equal(t, []string{withMemo.ID.String()}, column(records, func(r sandbox.Record) string { return r.ID }))
}
