package pack

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestDictionary_NeverChanges(t *testing.T) {
	t.Parallel()
	require.Equal(t, "a28989c9a0a7b5f09d321aa4b5b8ae1d0339c469a594ce3d47c76796623598a8", fmt.Sprintf("%x", sha256.Sum256(dictionary)))
}

func TestUnpack_GivesBackWhatWasPackedOrAnError(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		start := rapid.IntRange(0, len(dictionary)-1).Draw(t, "start")
		value := append(rapid.SliceOf(rapid.Byte()).Draw(t, "own"), dictionary[start:]...)
		packed := Pack(value)
		unpacked, err := Unpack(packed)
		require.NoError(t, err)
		require.Equal(t, value, unpacked)

		packed[len(packed)-1]++
		_, err = Unpack(packed)
		require.Error(t, err)
	})
}
