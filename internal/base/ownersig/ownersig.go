// Package ownersig checks an owner's signature over a text. A wallet signs either the text itself or, as a Ledger must,
// the text inside Solana's off-chain message envelope.
package ownersig

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"
)

// signingDomain starts every envelope. No transaction, and no UTF-8 text, starts with its first byte.
const signingDomain = "\xffsolana offchain"

// The formats that an envelope of version 0 can name.
const (
	formatASCII byte = iota
	formatShortUTF8
	formatLongUTF8
)

const (
	headerBytes = 85
	// shortBytes is the most that an envelope in one of the two short formats holds, with its header.
	shortBytes = 1232
	// maxSignatureLength is checked first, since decoding base58 takes quadratic time.
	maxSignatureLength = 88
)

// Verify reports whether signature, in base58, is the owner's over text, plain or in an envelope.
func Verify(owner solana.PublicKey, text, signature string) bool {
	if len(signature) > maxSignatureLength || text == "" {
		return false
	}
	decoded, err := solana.SignatureFromBase58(signature)
	if err != nil {
		return false
	}
	signs := func(message []byte) bool { return ed25519.Verify(owner[:], message, decoded[:]) }
	return signs([]byte(text)) || slices.ContainsFunc(envelopes(owner, text), signs)
}

// Envelope wraps a text for its one signer: version 0, with an application domain of zeros.
// It gives nil for a text that is too long for an envelope.
func Envelope(signer solana.PublicKey, text string) []byte {
	switch {
	case len(text) > math.MaxUint16-headerBytes:
		return nil
	case len(text) > shortBytes-headerBytes:
		return withSigner(signer, formatLongUTF8, text)
	case strings.ContainsFunc(text, func(c rune) bool { return c < ' ' || c > '~' }):
		return withSigner(signer, formatShortUTF8, text)
	}
	return withSigner(signer, formatASCII, text)
}

// envelopes lists each way in which signers wrap a text. They disagree on which format a text with line breaks has.
// The format changes nothing of what the text says, so any is taken.
func envelopes(signer solana.PublicKey, text string) [][]byte {
	all := [][]byte{slices.Concat([]byte(signingDomain), []byte{1, 1}, signer[:], []byte(text))} // Version 1.
	if len(text) <= math.MaxUint16 {
		for _, format := range []byte{formatShortUTF8, formatASCII, formatLongUTF8} {
			all = append(all, withSigner(signer, format, text), withoutSigner(format, text))
		}
	}
	return all
}

// withSigner is version 0 as specified, which the Ledger app reads.
func withSigner(signer solana.PublicKey, format byte, text string) []byte {
	var applicationDomain [32]byte
	return slices.Concat([]byte(signingDomain), []byte{0}, applicationDomain[:], []byte{format, 1}, signer[:], sized(text))
}

// withoutSigner is the earlier, 20-byte header of version 0, which solana sign-offchain-message writes.
func withoutSigner(format byte, text string) []byte {
	return slices.Concat([]byte(signingDomain), []byte{0, format}, sized(text))
}

func sized(text string) []byte {
	return append(binary.LittleEndian.AppendUint16(nil, uint16(len(text))), text...)
}

// Unwrap gives the text of an envelope that Envelope made.
func Unwrap(envelope []byte) (string, error) {
	const signerAt = headerBytes - 2 - solana.PublicKeyLength
	if len(envelope) > headerBytes {
		signer, text := solana.PublicKeyFromBytes(envelope[signerAt:headerBytes-2]), string(envelope[headerBytes:])
		if bytes.Equal(envelope, Envelope(signer, text)) {
			return text, nil
		}
	}
	return "", errors.New("the envelope is damaged, or another program wrote it")
}

// Parse reads a signature in the forms in which wallets and their tools print one: base58, hex or base64.
func Parse(text string) (solana.Signature, bool) {
	const longest = 2 + 2*solana.SignatureLength
	if text = strings.Trim(strings.TrimSpace(text), `"`); len(text) > longest {
		return solana.Signature{}, false
	}
	if signature, err := solana.SignatureFromBase58(text); err == nil {
		return signature, true
	}
	decoded, err := hex.DecodeString(strings.TrimPrefix(strings.ToLower(text), "0x"))
	if err != nil {
		decoded, err = base64.StdEncoding.DecodeString(text)
	}
	if err != nil || len(decoded) != solana.SignatureLength {
		return solana.Signature{}, false
	}
	return solana.SignatureFromBytes(decoded), true
}
