package promises

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"paddock/internal/testkit/testenv"
)

func TestMigrations_KeepTheRelease(t *testing.T) {
	t.Parallel()
	hold(t, "migrations.txt", describeMigrations(t, os.DirFS(filepath.Join(testenv.Root(t), "store", "migrations"))), lostFacts)
}

func describeMigrations(t *testing.T, folder fs.FS) string {
	names, err := fs.Glob(folder, "*.sql")
	require.NoError(t, err)
	var facts []string
	for _, name := range names {
		content, err := fs.ReadFile(folder, name)
		require.NoError(t, err)
		facts = append(facts, fmt.Sprintf("%s has the SHA-256 %x", name, sha256.Sum256(content)))
	}
	return sortedLines(facts)
}

func TestLostFacts_Migrations_FindsAnEditAndPassesANewFile(t *testing.T) {
	t.Parallel()
	original, edited := &fstest.MapFile{Data: []byte("SELECT 1;")}, &fstest.MapFile{Data: []byte("SELECT 1;\n")}
	released := describeMigrations(t, fstest.MapFS{"1.sql": original})
	require.Len(t, lostFacts(t, released, describeMigrations(t, fstest.MapFS{"1.sql": edited})), 1)
	require.Len(t, lostFacts(t, released, describeMigrations(t, fstest.MapFS{"2.sql": original})), 1)
	require.Empty(t, lostFacts(t, released, describeMigrations(t, fstest.MapFS{"1.sql": original, "2.sql": edited})))
}
