package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMain_WrongUsage_SaysWhatToType(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"sandbox buy MINT":                       "a4: give --lamports or --sol\n",
		"sandbox buy MINT --sol 1 --lamports 1":  "a4: --lamports and --sol cannot go together\n",
		"sandbox accounts --type Global":         "a4: --program and --type go together\n",
		"owner grant bot":                        "a4: give --actions\n",
		"sandbox invoke":                         "the form is: a4 sandbox invoke FILE [flags]\n",
		"owner withdraw --all":                   "a4: give --lamports or --sol or --mint or --token-account\n",
		"owner withdraw --all --sol 1 --preview": "a4: --preview is for one sandbox",
	} {
		var stderr strings.Builder
		env := Env{Stdin: strings.NewReader(""), Stdout: &stderr, Stderr: &stderr, Getenv: func(string) string { return "" }, Dir: t.TempDir()}
		require.Equal(t, exitUsage, Main(t.Context(), strings.Fields(line), env), line)
		require.Contains(t, stderr.String(), want)
	}
}
