package promises

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var (
	release = flag.Bool("release", false, "store this checkout as the release, if it breaks nothing of the last one")
	stack   = teststack.Shared(teststack.Options{})
)

// hold fails on each break between the release's description in a file and the current one.
func hold(t *testing.T, file, current string, compare func(t *testing.T, released, current string) []string) {
	t.Helper()
	require.NotEmpty(t, current)
	path := filepath.Join("testdata", "release", file)
	accepted := lines(readFile(t, filepath.Join("testdata", "accepted.txt")))
	breaks := without(compare(t, readFile(t, path), current), accepted)
	if len(breaks) > 0 {
		t.Fatalf("These break the release that %s describes:\n%s\nSee \"Promises\" in docs/contributing.md.", path, strings.Join(breaks, "\n"))
	}
	if *release {
		require.NoError(t, os.WriteFile(path, []byte(current), 0o600))
	}
}

// lostFacts compares descriptions that state one fact on each line.
func lostFacts(_ *testing.T, released, current string) (breaks []string) {
	for _, fact := range without(lines(released), lines(current)) {
		breaks = append(breaks, "no longer true: "+fact)
	}
	return breaks
}

func sortedLines(facts []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(facts))), "\n") + "\n"
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
}

func without[T comparable](all, some []T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return slices.Contains(some, item) })
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// An edit changes a sample. It wants a break that holds its text, or with no text, none.
type edit struct{ from, to, want string }

func checkEdits(t *testing.T, sample string, edits []edit, compare func(t *testing.T, released, current string) []string) {
	t.Helper()
	for _, e := range edits {
		require.Contains(t, sample, e.from)
		breaks := compare(t, sample, strings.ReplaceAll(sample, e.from, e.to))
		if e.want == "" {
			require.Empty(t, breaks, "%q became %q", e.from, e.to)
		} else {
			require.Contains(t, strings.Join(breaks, "\n"), e.want, "%q became %q", e.from, e.to)
		}
	}
}
