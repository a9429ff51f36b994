package operations

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/metrics"
)

var update = flag.Bool("update", false, "rewrite the generated tables in docs/")

func helpOf(t *testing.T, service string) string {
	code, help := runToExit(t, nil, service, "--help")
	require.Zero(t, code, help)
	return help
}

// documented gives the code block of docs/operations.md that starts with that text.
func documented(t *testing.T, start string) string {
	_, rest, found := strings.Cut(readFile(t, inRepository(t, "docs/operations.md")), "\n"+start)
	require.True(t, found, start)
	block, _, _ := strings.Cut(rest, "```")
	return start + block
}

// checkGenerated compares the part of a page between its generated markers with what the code gives.
func checkGenerated(t *testing.T, page, want string) {
	const begin, end = "<!-- generated: go test ./e2e/operations -run Docs -update -->\n", "<!-- end generated -->\n"
	path := inRepository(t, page)
	head, rest, _ := strings.Cut(readFile(t, path), begin)
	got, tail, found := strings.Cut(rest, end)
	require.True(t, found, "%s has no generated part", page)
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(head+begin+want+end+tail), 0o600))
		return
	}
	assert.Equal(t, want, got, "run: go test ./e2e/operations -run Docs -update")
}

func TestDocs_Metrics_MatchTheCode(t *testing.T) {
	t.Parallel()
	table := "| Metric | Type | Labels | Meaning |\n|---|---|---|---|\n"
	for _, entry := range metrics.New().Catalog() {
		table += fmt.Sprintf("| `%s` | %s | %s | %s |\n", entry.Name, entry.Type, strings.Join(entry.Labels, ", "), entry.Help)
	}
	checkGenerated(t, "docs/monitoring.md", table)
}

var flagLine = regexp.MustCompile(`(?m)^ +--\S+(?: \S+)? {2,}(.*) \[(A4_\w+)\](?: \(default "?(.*?)"?\))?$`)

type setting struct {
	variable, meaning string
	services          []string
	defaults          []string
}

func TestDocs_Configuration_MatchesTheFlags(t *testing.T) {
	t.Parallel()
	var settings []*setting
	for _, service := range services {
		for _, line := range flagLine.FindAllStringSubmatch(helpOf(t, service), -1) {
			i := slices.IndexFunc(settings, func(s *setting) bool { return s.variable == line[2] })
			if i < 0 {
				i, settings = len(settings), append(settings, &setting{variable: line[2], meaning: line[1]})
			}
			settings[i].services = append(settings[i].services, service)
			if line[3] != "" {
				settings[i].defaults = append(settings[i].defaults, "`"+line[3]+"`")
			}
		}
	}
	require.NotEmpty(t, settings)
	slices.SortStableFunc(settings, func(a, b *setting) int { return len(b.services) - len(a.services) })
	table := "| Variable | Services | Default | Meaning |\n|---|---|---|---|\n"
	for _, s := range settings {
		fallback, users := strings.Join(slices.Compact(s.defaults), ", "), strings.Join(s.services, ", ")
		meaning, required := strings.CutSuffix(s.meaning, "; required")
		if required {
			fallback = "**required**"
		}
		if len(s.services) == len(services) {
			users = "all"
		}
		table += fmt.Sprintf("| `%s` | %s | %s | %s |\n", s.variable, users, fallback, meaning)
	}
	checkGenerated(t, "docs/configuration.md", table)
}

func TestDocs_ForOperators_NameOnlyWhatExists(t *testing.T) {
	t.Parallel()
	known := ""
	for _, entry := range metrics.New().Catalog() {
		known += entry.Name + "\n"
	}
	for _, service := range services {
		known += helpOf(t, service)
	}
	for _, page := range []string{"operations", "monitoring"} {
		for _, name := range regexp.MustCompile(`\bA4_[A-Z0-9_]+|\bpaddock_[a-z_]+`).FindAllString(readFile(t, inRepository(t, "docs/"+page+".md")), -1) {
			assert.Regexp(t, `\b`+name+`\b`, known, "docs/%s.md", page)
		}
	}
}
