package keys_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"paddock/internal/keys"
)

const (
	masterHex = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"
	// These were computed with OpenSSL. If they change, every deployment loses its wallets.
	pinnedFingerprint = "7d38596dbcb61923c15d7b80c4073531"
	pinnedAddressHex  = "685754d573bf3ffbcd7a577ff3040e60b034e2452ee9be4ba9b3d5cd6d0df38e"
)

var (
	master, _ = hex.DecodeString(masterHex)
	owner     = solana.PublicKeyFromBytes(bytes.Repeat([]byte{7}, 32))
)

func keyring(t *testing.T) *keys.Keyring {
	t.Helper()
	ring, err := keys.New(master)
	require.NoError(t, err)
	return ring
}

func fileWith(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "secret")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestKeyring_Address_NeverChanges(t *testing.T) {
	t.Parallel()
	ring := keyring(t)
	assert.Equal(t, pinnedFingerprint, ring.Fingerprint())
	assert.Equal(t, pinnedAddressHex, hex.EncodeToString(ring.Address(owner, "demo").Bytes()))
}

func TestKeyring_Sign_VerifiesForThatSandboxAlone(t *testing.T) {
	t.Parallel()
	ring := keyring(t)
	rapid.Check(t, func(t *rapid.T) {
		draw := func() (solana.PublicKey, string) {
			return solana.PublicKey{31: rapid.ByteMax(1).Draw(t, "owner")}, rapid.StringMatching(`[aA\x00\x01]{0,2}`).Draw(t, "name")
		}
		ownerA, nameA := draw()
		ownerB, nameB := draw()
		message := rapid.SliceOf(rapid.Byte()).Draw(t, "message")
		verifies := ring.Sign(ownerA, nameA, message).Verify(ring.Address(ownerB, nameB), message)
		require.Equal(t, ownerA == ownerB && nameA == nameB, verifies)
	})
}

func TestKeyring_Printed_ShowsOnlyItsFingerprint(t *testing.T) {
	t.Parallel()
	ring := keyring(t)
	ring.Address(owner, "demo")
	encoded, err := json.Marshal(map[string]any{"keys": ring})
	require.NoError(t, err)
	assert.JSONEq(t, `{"keys": {}}`, string(encoded))
	var logged bytes.Buffer
	slog.New(slog.NewTextHandler(&logged, nil)).Info("", "keys", ring, "copy", *ring)
	for _, shown := range []string{fmt.Sprintf("%v", ring), fmt.Sprintf("%+v", *ring), fmt.Sprintf("%#v", ring), logged.String()} {
		assert.Contains(t, shown, pinnedFingerprint)
		assert.NotRegexp(t, `\[\d+ \d+|0x\w+, 0x|[0-9a-f]{33}`, shown)
	}
}

func TestLoad_AsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	for name, content := range map[string]string{
		"BOM, capitals and CRLF": "\xef\xbb\xbf " + strings.ToUpper(masterHex) + " \r\n",
		"UTF-16":                 "\xff\xfe" + strings.Join(strings.Split(masterHex+"\n", ""), "\x00") + "\x00",
		"wrapped by xxd":         masterHex[:60] + "\n" + masterHex[60:],
		"base64":                 base64.StdEncoding.EncodeToString(master) + "\n",
		"raw":                    string(master),
	} {
		ring, err := keys.Load(t.Context(), keys.Source{File: fileWith(t, content)})
		require.NoError(t, err, name)
		assert.Equal(t, pinnedFingerprint, ring.Fingerprint(), name)
	}
}

func TestLoad_NotAKey(t *testing.T) {
	t.Parallel()
	for _, bad := range []struct{ path, want string }{
		{fileWith(t, ""), "does not hold a master key"},
		{fileWith(t, masterHex[:32]), "does not hold a master key"},
		{fileWith(t, masterHex+"00"), "does not hold a master key"},
		{fileWith(t, strings.Repeat("0", 64)), "anyone could guess"},
		{fileWith(t, strings.Repeat(masterHex, 2000)), "larger than"},
		{fileWith(t, "vault:v1:abc"), "needs Vault's address"},
		{filepath.Join(t.TempDir(), "missing"), "no such file"},
		{t.TempDir(), "is a directory"},
		{masterHex, "not the secret itself"},
	} {
		_, err := keys.Load(t.Context(), keys.Source{File: bad.path})
		require.ErrorContains(t, err, bad.want)
		assert.NotContains(t, err.Error(), masterHex[:16])
	}
}

func TestGenerate_WritesAPrivateFileOnce(t *testing.T) {
	t.Parallel()
	fingerprintOf := func(path string) string {
		ring, err := keys.Load(t.Context(), keys.Source{File: path})
		require.NoError(t, err)
		return ring.Fingerprint()
	}
	first, second := filepath.Join(t.TempDir(), "a"), filepath.Join(t.TempDir(), "b")
	require.NoError(t, keys.Generate(first))
	require.NoError(t, keys.Generate(second))
	before := fingerprintOf(first)
	assert.NotEqual(t, before, fingerprintOf(second))

	require.ErrorIs(t, keys.Generate(first), os.ErrExist)
	assert.Equal(t, before, fingerprintOf(first))
	info, err := os.Stat(first)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}
