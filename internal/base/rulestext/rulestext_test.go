package rulestext_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"paddock/internal/base/rulestext"
	"paddock/sandbox"
)

const document = `{"version": 3, "programs": [], "transferAllowlist": [], "limits": {"window": {"lamports": "1500000000", "windowSeconds": 60}}}`

func subjectOf(member sandbox.RulesSetMember) sandbox.RulesSubject {
	return sandbox.RulesSubject{Cluster: "cluster", Owner: "owner", SandboxID: member.ID, Wallet: member.Wallet}
}

// Stored signatures are checked against this text, so a change to it would stop every sandbox that was signed for.
func TestForSet_TextNeverChanges(t *testing.T) {
	t.Parallel()
	members := []sandbox.RulesSetMember{{ID: "b", Wallet: "wb", Revision: 7}, {ID: "a", Wallet: "wa", Revision: 1}}
	proofs, err := rulestext.Prove(members)
	require.NoError(t, err)
	text, err := rulestext.ForSet(subjectOf(members[0]), proofs[0], document, true)
	require.NoError(t, err)
	require.Equal(t, `Paddock: put these rules in force on a set of sandboxes.

Cluster: cluster
Owner: owner
Sandboxes: 2
Sandboxes SHA-256: c4eda657b23f3003b6e2ea1ea3253cc3ea8f68a21efb5b0703430b040bea1f19
Programs: none
Transfer allowlist: none
Limits:
- limits.perActionLamports: none
- limits.window: 1.5 SOL in 60 s
Rules SHA-256: 4a541e5f7d3f6d4a0a457a16218b94cbeaf5b55fb9b129235228f8a903c0eaa3`, text)
}

func TestCheck_PassesEachMemberOfASetAndNothingElse(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		members := make([]sandbox.RulesSetMember, rapid.IntRange(1, 40).Draw(t, "count"))
		for i := range members {
			members[i] = sandbox.RulesSetMember{ID: fmt.Sprint("id", i), Wallet: fmt.Sprint("wallet", i), Revision: rapid.IntRange(1, 12).Draw(t, "revision")}
		}
		proofs, err := rulestext.Prove(members)
		require.NoError(t, err)
		message, err := rulestext.ForSet(subjectOf(members[0]), proofs[0], document, rapid.Bool().Draw(t, "limits"))
		require.NoError(t, err)

		i := rapid.IntRange(0, len(members)-1).Draw(t, "member")
		subject := subjectOf(members[i])
		signed := sandbox.SignedRules{Revision: members[i].Revision, Document: document, Message: message, Set: &proofs[i]}
		require.NoError(t, rulestext.Check(signed, subject))

		rapid.SampledFrom([]func(){
			func() { subject.SandboxID += "0" }, func() { subject.Wallet += "0" }, func() { subject.Owner += "0" }, func() { subject.Cluster += "0" },
			func() { signed.Revision++ }, func() { signed.Document += " " }, func() { signed.Set = nil },
			func() { signed.Set.Count++ }, func() { signed.Set.Index++ }, func() { signed.Set.Index = -1 },
			func() { signed.Set.Path = append(signed.Set.Path, signed.Set.Root) },
		}).Draw(t, "change")()
		require.Error(t, rulestext.Check(signed, subject))
	})
}
