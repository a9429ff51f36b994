package ownersig_test

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/ownersig"
)

const start = "ff736f6c616e61206f6666636861696e"

var noDomain = strings.Repeat("00", 32)

func bytesOf(t *testing.T, text string) []byte {
	decoded, err := hex.DecodeString(text)
	require.NoError(t, err)
	return decoded
}

// The envelopes that name a signer are laid out as @solana/offchain-messages 8.6 encodes them.
func TestVerify_TakesEachEnvelopeOfTheTextAndNoOther(t *testing.T) {
	t.Parallel()
	key := solana.NewWallet().PrivateKey
	owner, stranger := key.PublicKey(), solana.NewWallet().PublicKey()
	signer := hex.EncodeToString(owner[:])
	for signed, want := range map[string]bool{
		"610a62": true,
		start + "00" + noDomain + "0101" + signer + "0300610a62": true,
		start + "00" + noDomain + "0201" + signer + "0300610a62": true,
		start + "0101" + signer + "610a62":                       true,
		start + "00010300610a62":                                 true,

		start + "00" + noDomain + "0101" + hex.EncodeToString(stranger[:]) + "0300610a62": false,
		start + "00" + strings.Repeat("07", 32) + "0101" + signer + "0300610a62":          false,
		start + "00" + noDomain + "0101" + signer + "040021610a62":                        false,
		"00610a62": false,
	} {
		signature, err := key.Sign(bytesOf(t, signed))
		require.NoError(t, err)
		assert.Equal(t, want, ownersig.Verify(owner, "a\nb", signature.String()), signed)
		assert.False(t, ownersig.Verify(stranger, "a\nb", signature.String()), signed)
		assert.False(t, ownersig.Verify(owner, "a\nc", signature.String()), signed)
	}
	assert.Equal(t, bytesOf(t, start+"00"+noDomain+"0001"+signer+"050048656c6c6f"), ownersig.Envelope(owner, "Hello"))
	assert.Nil(t, ownersig.Envelope(owner, strings.Repeat("x", 1<<16)))
}
