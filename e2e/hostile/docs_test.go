package hostile_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/guard"
	"paddock/internal/testkit/forwarder"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

var titledBlock = regexp.MustCompile("(?s)```json title=\"([^\"]+)\"\n(.*?)```")

// documented gives the files that a page of the docs shows, by their titles.
func documented(page string) map[string]string {
	files := map[string]string{}
	for _, match := range titledBlock.FindAllStringSubmatch(string(must(os.ReadFile(filepath.Join("..", "..", "docs", page)))), -1) {
		files[match[1]] = match[2]
	}
	return files
}

func addDocumentedProgram(dir string) error {
	files, folder := documented("programs.md"), filepath.Join(dir, "piggy-bank")
	err := os.Mkdir(folder, 0o750)
	for _, name := range []string{"idl.json", "policy.json"} {
		err = errors.Join(err, os.WriteFile(filepath.Join(folder, name), []byte(files["programs/piggy-bank/"+name]), 0o600))
	}
	return err
}

func TestDocs_AddingAProgram_WorksAsWritten(t *testing.T) {
	t.Parallel()
	b, files := newBox(t, baselineOnly), documented("programs.md")
	program, ok := b.stack.Registry.Lookup("Piggy Bank")
	require.True(t, ok)
	require.NoError(t, b.chain.AddProgram(program.ID, forwarder.Compile(t, must(os.ReadFile("testdata/piggy_bank.c")))))
	b.refuses(files["deposit.json"], programNamed)

	must(b.Owned.SetRules(teststack.Context(t), []byte(files["rules.json"])))
	b.lands(files["deposit.json"])
	bank, _, err := solana.FindProgramAddress([][]byte{[]byte("bank"), b.Wallet[:]}, program.ID)
	require.NoError(t, err)
	require.Equal(t, 6*sol/10, b.chain.Balance(bank))

	b.refuses(files["deposit.json"], overWindow)
	b.refuses(invoke(named("Piggy Bank", "deposit", arguments{"lamports": sol / 10}, accounts{"bank": b.stranger})), badDestination)
}

func TestDocs_Rules_AreValid(t *testing.T) {
	t.Parallel()
	files := documented("rules.md")
	require.NotEmpty(t, files)
	maps.Copy(files, documented("mainnet.md"))
	for title, text := range files {
		rules, err := sandbox.ParseRules([]byte(text))
		require.NoError(t, err, title)
		_, err = guard.Spell(rules, start(t).Registry)
		require.NoError(t, err, title)
	}
}
