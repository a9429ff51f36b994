package e2e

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

var fencedBlock = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")

// The page's first shell block installs, its second is `a4 dev`, and the rest go in another
// terminal. Each must exit 0, unless a text block that follows it quotes a refusal's code.
func TestQuickstart_CommandsRunAsWritten(t *testing.T) {
	t.Parallel()
	teststack.NeedMachine(t, true)
	page, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "quickstart.md"))
	require.NoError(t, err)
	var blocks []string
	refusals := map[int]string{}
	for _, block := range fencedBlock.FindAllStringSubmatch(string(page), -1) {
		if block[1] == "sh" {
			blocks = append(blocks, block[2])
		} else if code := regexp.MustCompile(`^\W*(?:\w+\W+)?(sandbox-[a-z-]+)`).FindStringSubmatch(block[2]); code != nil {
			refusals[len(blocks)-1] = code[1]
		}
	}
	require.Greater(t, len(blocks), 2)

	gobin := t.TempDir()
	term := newTerminal(t).with("GOBIN="+gobin, "PATH="+gobin+":"+os.Getenv("PATH"), "A4_DEV_PORT=0", "A4_DEV_SLOT_TIME=100ms")
	install := term.with("CGO_ENABLED=0").command("bash", "-euc", blocks[0]) // as the cached packages were built
	install.Dir = testenv.Root(t)
	installed := term.finish(install)
	require.Zero(t, installed.code, installed)

	term.awaitDev(exec.Command("bash", "-c", "exec "+blocks[1]))

	var script strings.Builder
	for i := 2; i < len(blocks); i++ {
		if code := refusals[i]; code != "" {
			script.WriteString("if said=$({\n" + blocks[i] + "} 2>&1); then exit 1; fi\necho \"$said\" | grep " + code + "\n")
		} else {
			script.WriteString(blocks[i])
		}
	}
	session := term.finish(term.command("bash", "-euxo", "pipefail", "-c", script.String()))
	require.Zero(t, session.code, session)
	require.Regexp(t, `landed +Pump\.fun\.buy`, session.stdout)
}
