package keys_test

import (
	"context"
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/process"
	"paddock/internal/keys"
	"paddock/internal/testkit/testenv"
)

const rootToken = "root-token-of-this-test"

// startVault runs a real Vault behind TLS, and gives its settings and its command line.
func startVault(t *testing.T) (keys.Vault, func(args ...string) string) {
	t.Helper()
	binary, dir := testenv.Need(t, "vault"), t.TempDir()
	port, err := process.FreePort()
	require.NoError(t, err)
	vault := keys.Vault{Address: "https://" + process.Loopback(port), CAFile: filepath.Join(dir, "vault-ca.pem")}
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(binary, args...)
		cmd.Env = []string{"HOME=" + dir, "VAULT_ADDR=" + vault.Address, "VAULT_CACERT=" + vault.CAFile, "VAULT_TOKEN=" + rootToken}
		return cmd
	}
	server := process.New(process.Spec{
		Name: "vault", LogFile: filepath.Join(dir, "vault.log"),
		Command: func() *exec.Cmd {
			cmd := command("server", "-dev-tls", "-dev-tls-cert-dir="+dir, "-dev-no-store-token",
				"-dev-root-token-id="+rootToken, "-dev-listen-address="+process.Loopback(port))
			cmd.Env = cmd.Env[:1]
			return cmd
		},
		Ready: func(context.Context, int) error { return command("token", "lookup").Run() },
	})
	require.NoError(t, server.Start(t.Context()))
	t.Cleanup(server.Kill)
	return vault, func(args ...string) string {
		output, err := command(args...).CombinedOutput()
		require.NoError(t, err, string(output))
		return strings.TrimSpace(string(output))
	}
}

func TestLoad_FromARealVault(t *testing.T) {
	t.Parallel()
	vault, cli := startVault(t)
	cli("secrets", "enable", "transit")
	cli("write", "-f", "transit/keys/paddock")
	cli("policy", "write", "paddock", fileWith(t, `path "transit/decrypt/paddock" { capabilities = ["update"] }`))
	token := cli("token", "create", "-policy=paddock", "-field=token")
	vault.Key, vault.TokenFile = "paddock", fileWith(t, token+"\r\n")
	wrap := func(plain string) string {
		return fileWith(t, cli("write", "-field=ciphertext", "transit/encrypt/paddock", "plaintext="+base64.StdEncoding.EncodeToString([]byte(plain))))
	}
	wrapped := wrap(masterHex + "\n")

	t.Run("an existing key keeps its wallets, through a rotation of the transit key", func(t *testing.T) {
		cli("write", "-f", "transit/keys/paddock/rotate")
		ring, err := keys.Load(t.Context(), keys.Source{File: wrapped, Vault: vault})
		require.NoError(t, err)
		assert.Equal(t, pinnedFingerprint, ring.Fingerprint())
	})

	t.Run("a key that Vault makes", func(t *testing.T) {
		source := keys.Source{File: filepath.Join(t.TempDir(), "master.key"), Vault: vault}
		require.ErrorContains(t, keys.GenerateWrapped(t.Context(), source), "permission denied")
		source.Vault.TokenFile, source.Vault.Token, source.Vault.Key = "", rootToken, "transit/paddock"
		require.NoError(t, keys.GenerateWrapped(t.Context(), source))
		content, err := os.ReadFile(source.File)
		require.NoError(t, err)
		assert.Regexp(t, `^vault:v\d:`, string(content))
		_, err = keys.Load(t.Context(), source)
		require.NoError(t, err)
	})

	for want, spoil := range map[string]func(*keys.Source){
		"permission denied":           func(s *keys.Source) { s.Vault.Key = "another" },
		"HTTP 403":                    func(s *keys.Source) { s.Vault.TokenFile = fileWith(t, token+"x") },
		"certificate":                 func(s *keys.Source) { s.Vault.CAFile = "" },
		"HTTP 400":                    func(s *keys.Source) { s.File = fileWith(t, "vault:v1:AAAA") },
		"does not hold a master key":  func(s *keys.Source) { s.File = wrap("a password") },
		"does not hold a wrapped key": func(s *keys.Source) { s.File = fileWith(t, masterHex) },
	} {
		source := keys.Source{File: wrapped, Vault: vault}
		spoil(&source)
		_, err := keys.Load(t.Context(), source)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), token)
	}
}
