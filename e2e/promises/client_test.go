package promises

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
)

func TestClient_BuildsInAnotherModule_AsTheDocsSay(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(documented(t, "go", `"paddock/client"`)), 0o600))
	box := stack(t).NewSandbox(t, teststack.BaselineRules, teststack.SOL)

	steps := exec.CommandContext(t.Context(), "sh", "-ec", documented(t, "sh", "go mod init"))
	steps.Dir = dir
	steps.Env = append(os.Environ(), "CGO_ENABLED=0", "PADDOCK="+testenv.Root(t), "A4_API_URL="+stack(t).APIURL, "A4_API_KEY="+box.AgentKey)
	output, err := steps.CombinedOutput()
	require.NoError(t, err, string(output))
	require.Contains(t, string(output), box.Name+" "+box.ID)
}

// documented gives the one code block of the docs that is in this language and holds this text.
func documented(t *testing.T, language, text string) string {
	pages, err := filepath.Glob(filepath.Join(testenv.Root(t), "docs", "*.md"))
	require.NoError(t, err)
	codeBlock := regexp.MustCompile("(?s)```" + language + "\n(.*?)```")
	var blocks []string
	for _, page := range pages {
		for _, block := range codeBlock.FindAllStringSubmatch(readFile(t, page), -1) {
			if strings.Contains(block[1], text) {
				blocks = append(blocks, block[1])
			}
		}
	}
	require.Len(t, blocks, 1, "blocks of %s in docs/ that hold %s", language, text)
	return blocks[0]
}
