package fleet

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/sandbox"
)

func readOnly(path string) ([]byte, error) {
	if path != "calm.json" {
		return nil, fs.ErrNotExist
	}
	return []byte(`{"version": 3}`), nil
}

func TestParse_NumberedEntriesAreWrittenOut(t *testing.T) {
	t.Parallel()
	fleet, err := Parse([]byte(`{"rules": {"calm": "calm.json"}, "agents": ["Auditor"], "sandboxes": [
		{"name": "Bot-{nn}", "count": 11, "labels": ["B", "a", "b"], "rules": "calm",
		 "grants": [{"agent": "t{n}", "actions": ["Withdraw", " invoke"]}]},
		{"name": "spare"}]}`), readOnly)
	require.NoError(t, err)
	require.Len(t, fleet.Sandboxes, 12)
	require.Equal(t, Member{
		Name: "bot-02", Labels: []string{"a", "b"}, Rules: fleet.Sandboxes[0].Rules,
		Grants: map[string]sandbox.GrantTerms{"t2": {Actions: []string{"invoke", "withdraw"}}},
	}, fleet.Sandboxes[1])
	require.Equal(t, "calm.json", fleet.Sandboxes[10].Rules.Source)
	require.Equal(t, Member{Name: "spare"}, fleet.Sandboxes[11])
	require.Equal(t, []string{"auditor", "t1", "t2"}, fleet.Agents[:3])
}

func TestParse_ErrorNamesThePlace(t *testing.T) {
	t.Parallel()
	for entries, want := range map[string]string{
		``:                                      "sandboxes: the file lists none",
		"\n" + `{"name": "a", "lables": []}`:    "line 2: sandboxes[0]",
		`{"name": "a"}, {"name": " A "}`:        `sandboxes[1].name: "a" is listed twice`,
		`{"name": "a", "count": 2}`:             "sandboxes[0].name: with a count, put {n}",
		`{"name": "a{n}", "count": null}`:       "sandboxes[0].count: a name with {n}",
		`{"name": "a{n}", "count": 0}`:          "sandboxes[0].count",
		`{"name": "a{n}", "count": 1000000000}`: "at most 20000",
		`{"name": "a", "labels": [""]}`:         "sandboxes[0].labels[0]",
		`{"name": "a", "rules": "wild"}`:        `sandboxes[0].rules: "wild" is neither`,
		"{\"name\": \"a\",\n\"rules\": {\"version\": 3,\n\"program\": []}}":               "sandboxes[0].rules: line 3",
		`{"name": "a", "grants": [{"agent": "t"}]}`:                                       "sandboxes[0].grants[0].actions: list them",
		`{"name": "a", "grants": [{"agent": "t", "actions": ["trade"]}]}`:                 `grants[0].actions: "trade" is not an action`,
		`{"name": "a", "grants": [{"agent": "t", "actions": [], "expiresAt": "7d"}]}`:     "grants[0].expiresAt",
		`{"name": "a", "grants": [{"agent": "t", "actions": []}, {"agent": "T"}]}`:        "grants[1].agent",
		`{"name": "a", "grants": [{"agent": "t", "actions": [], "expiresAt": "1/2/27"}]}`: "is not a time",
	} {
		_, err := Parse([]byte(`{"sandboxes": [`+entries+`]}`), readOnly)
		assert.ErrorContains(t, err, want, entries)
	}
}

func TestReserveKeys_LosesNoKey(t *testing.T) {
	t.Parallel()
	path, session := filepath.Join(t.TempDir(), "keys.json"), &sandbox.Session{OwnerAddress: "owner", Cluster: "chain"}
	agents := []string{"a", "b", "c", "d", "e", "f"}
	given := make([]string, len(agents))
	var runs sync.WaitGroup
	for i, agent := range agents {
		runs.Go(func() {
			keys, err := reserveKeys(path, session, []string{agent})
			assert.NoError(t, err)
			given[i] = keys[agent]
		})
	}
	runs.Wait()
	keys, err := reserveKeys(path, session, agents)
	require.NoError(t, err)
	for i, agent := range agents {
		require.Equal(t, given[i], keys[agent])
	}

	_, err = reserveKeys(path, &sandbox.Session{OwnerAddress: "owner", Cluster: "another"}, agents)
	require.ErrorContains(t, err, "another owner or chain")
	require.NoError(t, os.WriteFile(path, []byte("[1,2,3]"), 0o600))
	_, err = reserveKeys(path, session, agents)
	require.ErrorContains(t, err, "not a keys file")
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, "[1,2,3]", string(kept))
}

func TestParse_ReadsTheDocumentedFile(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../../docs/cli.md")
	require.NoError(t, err)
	_, example, _ := strings.Cut(string(page), "```json")
	example, _, _ = strings.Cut(example, "```")
	fleet, err := Parse([]byte(example), readOnly)
	require.NoError(t, err)
	require.Len(t, fleet.Sandboxes, 2001)
	require.Equal(t, "bot-0001", fleet.Sandboxes[0].Name)
}
