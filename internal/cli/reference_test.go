package cli

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
)

// Run with UPDATE_DOCS=1 to write the table.
func TestReference_MatchesTheCommandTree(t *testing.T) {
	t.Parallel()
	const path, header = "../../docs/cli.md", "| Command | Does | Flags |\n|---|---|---|\n"
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	before, table, found := strings.Cut(string(page), header)
	require.True(t, found)

	want := referenceRows(newApp(Env{}).rootCommand())
	if os.Getenv("UPDATE_DOCS") != "" {
		require.NoError(t, os.WriteFile(path, []byte(before+header+want), 0o600))
		return
	}
	require.Equal(t, want, table, "run this test with UPDATE_DOCS=1")
}

func referenceRows(cmd *cobra.Command) (rows string) {
	for _, child := range cmd.Commands() {
		rows += referenceRows(child)
	}
	if cmd.HasSubCommands() {
		return rows
	}
	var flags []string
	cmd.LocalNonPersistentFlags().VisitAll(func(flag *pflag.Flag) { flags = append(flags, "`--"+flag.Name+"`") })
	return fmt.Sprintf("| `%s %s` | %s | %s |\n", cmd.Parent().CommandPath(), cmd.Use, cmd.Short, strings.Join(flags, " "))
}
