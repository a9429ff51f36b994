// Package render writes transactions and accounts as the validator's JSON-RPC does, without reflection.
package render

import (
	"encoding/base64"
	"math/big"
	"strconv"
	"strings"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/base58"
)

// JSON is a document being written.
type JSON []byte

// S appends literal JSON.
func (j *JSON) S(literal string) *JSON { *j = append(*j, literal...); return j }

// U appends a number.
func (j *JSON) U(v uint64) *JSON { *j = strconv.AppendUint(*j, v, 10); return j }

// I appends a number.
func (j *JSON) I(v int) *JSON { *j = strconv.AppendInt(*j, int64(v), 10); return j }

// Bool appends true or false.
func (j *JSON) Bool(v bool) *JSON { *j = strconv.AppendBool(*j, v); return j }

// Key appends an address or a hash.
func (j *JSON) Key(key [32]byte) *JSON {
	*j = base58.AppendEncode32(*j.S(`"`), &key)
	return j.S(`"`)
}

// Signature appends a signature.
func (j *JSON) Signature(signature [64]byte) *JSON {
	*j = base58.AppendEncode64(*j.S(`"`), &signature)
	return j.S(`"`)
}

// Text appends UTF-8 text as a string.
func (j *JSON) Text(text []byte) *JSON {
	const hex = "0123456789abcdef"
	out := append(*j, '"')
	for _, c := range text {
		switch {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c < ' ':
			out = append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		default:
			out = append(out, c)
		}
	}
	*j = out
	return j.S(`"`)
}

// Base64 appends data as the pair of its text and "base64".
func (j *JSON) Base64(data []byte) *JSON {
	*j = base64.StdEncoding.AppendEncode(*j.S(`["`), data)
	return j.S(`","base64"]`)
}

// Base58 appends data as a string. math/big divides by words, so it is far faster on events than a byte-wise encoder.
func (j *JSON) Base58(data []byte) *JSON {
	const (
		bigDigits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUV"
		alphabet  = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
	)
	j.S(`"`)
	for ; len(data) > 0 && data[0] == 0; data = data[1:] {
		j.S("1")
	}
	if len(data) > 0 {
		for _, digit := range new(big.Int).SetBytes(data).Append(nil, len(alphabet)) {
			*j = append(*j, alphabet[strings.IndexByte(bigDigits, digit)])
		}
	}
	return j.S(`"`)
}

// List appends an array, calling each to write an item.
func List[T any](j *JSON, items []T, each func(i int, item T)) *JSON {
	j.S("[")
	for i, item := range items {
		if i > 0 {
			j.S(",")
		}
		each(i, item)
	}
	return j.S("]")
}

// Keys appends an array of addresses.
func (j *JSON) Keys(keys []solana.PublicKey) *JSON {
	return List(j, keys, func(_ int, key solana.PublicKey) { j.Key(key) })
}

func (j *JSON) positions(positions []byte) *JSON {
	return List(j, positions, func(_ int, position byte) { j.I(int(position)) })
}

// TokenAmount appends an amount in its raw and its displayed forms.
func (j *JSON) TokenAmount(amount uint64, decimals uint8) *JSON {
	shown := strconv.FormatUint(amount, 10)
	j.S(`{"amount":"`).S(shown).S(`","decimals":`).I(int(decimals))
	if places := int(decimals); places > 0 {
		shown = strings.Repeat("0", max(places+1-len(shown), 0)) + shown
		shown = strings.TrimSuffix(strings.TrimRight(shown[:len(shown)-places]+"."+shown[len(shown)-places:], "0"), ".")
	}
	j.S(`,"uiAmount":`).S(shown)
	if !strings.Contains(shown, ".") {
		j.S(".0")
	}
	return j.S(`,"uiAmountString":"`).S(shown).S(`"}`)
}
