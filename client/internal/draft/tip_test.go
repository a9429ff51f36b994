package draft_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/client/internal/draft"
	"paddock/guard"
	"paddock/sandbox"
)

func TestCheck_Tip_MustBeTheFilesOwn(t *testing.T) {
	t.Parallel()
	registry, err := chain.LoadRegistry("")
	require.NoError(t, err)
	files := []string{`{"version": 3}`, `{"version": 3, "limits": {"maxTipLamports": 1000}}`, `{"version": 3, "limits": {"maxTipLamports": 1001}}`}
	for drafted, source := range files {
		rules, err := sandbox.ParseRules([]byte(source))
		require.NoError(t, err)
		document, err := guard.Spell(rules, registry)
		require.NoError(t, err)
		if drafted == 0 {
			require.NotContains(t, document, "maxTipLamports", "rules with no tip spell as they always did")
		}
		for i, file := range files {
			if err := draft.Check([]byte(file), document); i == drafted {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, "differs from the rules file in limits")
			}
		}
	}
}
