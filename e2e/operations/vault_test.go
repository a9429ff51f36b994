package operations

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
)

// keyFromVault runs the documented commands against a real Vault, and has a worker sign with the key that they wrap.
func keyFromVault(t *testing.T, stack *dev.Stack, box *teststack.Sandbox) {
	vault, dir, address := testenv.Need(t, "vault"), t.TempDir(), freeAddress(t)
	env := []string{
		"HOME=" + dir, "VAULT_ADDR=http://" + address, "VAULT_TOKEN=root", "VAULT_NAMESPACE=", "VAULT_CACERT=",
		"PATH=" + strings.Join([]string{teststack.Binaries(t), filepath.Dir(vault), os.Getenv("PATH")}, ":"),
	}
	server := startServer(t, answersOK("http://"+address+"/v1/sys/health"), env[:1], vault,
		"server", "-dev", "-dev-no-store-token", "-dev-root-token-id=root", "-dev-listen-address="+address)
	testenv.Eventually(t, "Vault to finish its set-up", func() bool { return strings.Contains(readFile(t, server.LogFile()), "Root Token:") })
	writeFile(t, filepath.Join(dir, "master.key"), readFile(t, stack.MasterKeyFile))
	succeed(t, dir, env, "sh", "-ec", documented(t, "vault secrets enable"))
	token := writeFile(t, filepath.Join(dir, "token"), succeed(t, dir, env, vault, "token", "create", "-policy=paddock", "-field=token"))
	settings := []string{"A4_VAULT_ADDR=http://" + address, "A4_VAULT_KEY=paddock", "A4_VAULT_TOKEN_FILE=" + token}

	_, output := runToExit(t, append(append(settingsOf(t, stack), settings...), "A4_MASTER_KEY_FILE="+filepath.Join(dir, "new.wrapped")), dev.Worker)
	assert.Contains(t, output, "not the one that the database's wallets derive from", "the new key unwraps, and is another")

	worker := stack.Workers[0]
	worker.SetEnv(append(settings, "A4_MASTER_KEY_FILE="+filepath.Join(dir, "master.wrapped"))...)
	require.NoError(t, worker.Restart(teststack.Context(t)))
	server.Kill()
	box.Land(t, withdrawal)
	worker.SetEnv("A4_VAULT_KEY=", "A4_MASTER_KEY_FILE="+stack.MasterKeyFile)
}
