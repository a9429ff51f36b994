package fill

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/gagliardetto/solana-go"
)

// Value is what a rule gives: the bytes of one field or address, of each element of an array, or nothing.
type Value [][]byte

// nullAddress is what some programs store for "no account" in place of zeros.
var nullAddress = solana.MustPublicKeyFromBase58("nu11111111111111111111111111111111111111111")

func isSet(item []byte) bool {
	return slices.ContainsFunc(item, func(b byte) bool { return b != 0 }) && !bytes.Equal(item, nullAddress[:])
}

// IsSet reports whether the value holds anything but false, zero or a null address.
func (v Value) IsSet() bool { return slices.ContainsFunc(v, isSet) }

// Address gives the value as one address.
func (v Value) Address() (solana.PublicKey, bool) {
	if len(v) != 1 || len(v[0]) != solana.PublicKeyLength {
		return solana.PublicKey{}, false
	}
	return solana.PublicKey(v[0]), true
}

// Addresses gives the addresses in the value that are set.
func (v Value) Addresses() []solana.PublicKey {
	var addresses []solana.PublicKey
	for _, item := range v {
		if len(item) == solana.PublicKeyLength && isSet(item) {
			addresses = append(addresses, solana.PublicKey(item))
		}
	}
	return addresses
}

func littleEndian(number uint64) []byte { return binary.LittleEndian.AppendUint64(nil, number) }
