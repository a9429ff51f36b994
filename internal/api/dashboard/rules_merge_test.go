package dashboard

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/testkit/everyrule"
)

func TestRulesForm_EveryKey_IsKept(t *testing.T) {
	t.Parallel()
	rules := everyrule.Rules(t)
	form := newRulesForm(everyrule.Rules(t), testCatalogue)
	form.fill(submitted(t, form))
	read, err := form.rules()
	require.NoError(t, err)
	require.Equal(t, rules, read)
}

func TestMergeRules_AChangeOfAnyKeyOnEitherSide_IsKept(t *testing.T) {
	t.Parallel()
	text := func(value any) string {
		document, err := json.Marshal(value)
		require.NoError(t, err)
		return string(document)
	}
	const payee = "someone else"
	start, other := everyrule.Rules(t), everyrule.Rules(t)
	other.TransferAllowlist = append(other.TransferAllowlist, payee)
	for place, variant := range everyrule.Variants(t) {
		if place == ".TransferAllowlist" {
			continue
		}
		changed := text(variant)
		variant.TransferAllowlist = other.TransferAllowlist
		for _, sides := range [][2]string{{changed, text(other)}, {text(other), changed}} {
			got, err := mergeRules(text(start), sides[0], sides[1])
			require.NoError(t, err)
			require.JSONEq(t, text(variant), string(got), place)
		}
	}
}

func TestMergeRules_BothEditAList_RemovalsAndMyLimitHold(t *testing.T) {
	t.Parallel()
	got, err := mergeRules(
		`{"transferAllowlist": ["a", "b"], "tokens": [{"mint": "x"}], "limits": {"window": {"lamports": "1", "windowSeconds": 1}}}`,
		`{"transferAllowlist": ["a", "b", "c"], "limits": {"window": {"lamports": "2", "windowSeconds": 1}}}`,
		`{"transferAllowlist": ["b"], "tokens": [{"mint": "x"}, {"mint": "y"}], "limits": {"window": {"lamports": "1", "windowSeconds": 9}}}`)
	require.NoError(t, err)
	require.JSONEq(t, `{"transferAllowlist": ["b", "c"], "tokens": [{"mint": "y"}], "limits": {"window": {"lamports": "2", "windowSeconds": 1}}}`, string(got))
}
