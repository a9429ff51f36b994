package cli

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/gagliardetto/solana-go"
)

func (a *app) readKeypair(path string) (solana.PrivateKey, error) {
	text, err := a.readFile(path)
	if _, isKey := parseKeypair([]byte(path)); err != nil && isKey == nil {
		return nil, usagef("the owner's keypair setting holds a key; it takes the path of a keypair file")
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the owner's keypair: %w; `solana-keygen new -o FILE` makes one", err)
	}
	if err != nil {
		return nil, fmt.Errorf("the owner's keypair: %w", err)
	}
	key, err := parseKeypair(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

// parseKeypair reads the Solana CLI's list of 64 bytes, or the base58 that wallets export. No error repeats any of the text.
func parseKeypair(text []byte) (solana.PrivateKey, error) {
	var key []byte
	var err error
	if trimmed := strings.TrimSpace(string(text)); strings.HasPrefix(trimmed, "[") {
		if key, err = parseByteList(string(text)); err != nil {
			return nil, err
		}
	} else if len(trimmed) > 100 {
		return nil, errNotKeypair
	} else if key, err = solana.PrivateKeyFromBase58(strings.Trim(trimmed, `"`)); err != nil {
		return nil, errNotKeypair
	}
	if len(key) != ed25519.PrivateKeySize {
		return nil, fmt.Errorf("it holds %d bytes; a keypair has %d", len(key), ed25519.PrivateKeySize)
	}
	if !bytes.Equal(ed25519.NewKeyFromSeed(key[:ed25519.SeedSize]), key) {
		return nil, errors.New("the keypair is damaged: its public half does not match its secret half")
	}
	return key, nil
}

var errNotKeypair = errors.New("not a keypair: it should be a JSON list of 64 numbers, as solana-keygen writes, or a secret key in base58")

func parseByteList(text string) ([]byte, error) {
	before, list, _ := strings.Cut(text, "[")
	list, closed := strings.CutSuffix(strings.TrimSpace("["+list), "]")
	if !closed {
		return nil, fmt.Errorf("line %d: the file does not end with ]", 1+strings.Count(before+list, "\n"))
	}
	line := 1 + strings.Count(before, "\n")
	var key []byte
	for item := range strings.SplitSeq(list[1:], ",") {
		digits := strings.TrimSpace(item)
		value, err := strconv.ParseUint(digits, 10, 8)
		if err != nil {
			space, _, _ := strings.Cut(item, digits)
			line += strings.Count(space, "\n")
			return nil, fmt.Errorf("line %d: entry %d is not a number from 0 to 255", line, len(key)+1)
		}
		line += strings.Count(item, "\n")
		key = append(key, byte(value))
	}
	return key, nil
}
