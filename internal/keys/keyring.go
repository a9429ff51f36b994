// Package keys derives the sandboxes' wallet keys from one master key.
//
// A wallet's Ed25519 seed is HKDF-SHA256 of the master key, with the salt "paddock/keys/v1" and the info "wallet",
// a zero byte, the owner's 32 address bytes, and the sandbox's name. Only the last part varies in length, so no two
// sandboxes share an info. Changing any of this would strand every wallet.
//
// The key that signs the audit log's checkpoints has the info "checkpoint" and a zero byte, so it is no wallet's.
package keys

import (
	"bytes"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/gagliardetto/solana-go"
	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	masterKeySize   = 32
	fingerprintSize = 16
	salt            = "paddock/keys/v1"
	cachedWallets   = 1 << 16
)

// Keyring signs for every sandbox. It is safe for concurrent use.
type Keyring struct {
	fingerprint string
	// The secrets live in a closure, where neither fmt nor any encoder can reach them.
	key           func(wallet) ed25519.PrivateKey
	checkpointKey func() ed25519.PrivateKey
}

type wallet struct {
	owner solana.PublicKey
	name  string
}

// New makes a keyring from a master key of 32 random bytes.
func New(master []byte) (*Keyring, error) {
	if len(master) != masterKeySize {
		return nil, fmt.Errorf("a master key has %d bytes, not %d", masterKeySize, len(master))
	}
	if bytes.Count(master, master[:1]) == masterKeySize {
		return nil, errors.New("the master key is one byte repeated, which anyone could guess")
	}
	root, err := hkdf.Extract(sha256.New, master, []byte(salt))
	if err != nil {
		return nil, fmt.Errorf("derive from the master key: %w", err)
	}
	// Making a key costs as much as a signature, and crypto/ed25519 keeps the expanded form of a key that stays alive.
	cache, err := lru.New[wallet, ed25519.PrivateKey](cachedWallets)
	if err != nil {
		return nil, fmt.Errorf("make the key cache: %w", err)
	}
	checkpointKey := ed25519.NewKeyFromSeed(expand(root, "checkpoint\x00", ed25519.SeedSize))
	return &Keyring{
		checkpointKey: func() ed25519.PrivateKey { return checkpointKey },
		fingerprint:   hex.EncodeToString(expand(root, "fingerprint\x00", fingerprintSize)),
		key: func(w wallet) ed25519.PrivateKey {
			key, ok := cache.Get(w)
			if !ok {
				key = ed25519.NewKeyFromSeed(expand(root, "wallet\x00"+string(w.owner[:])+w.name, ed25519.SeedSize))
				cache.Add(w, key)
			}
			return key
		},
	}, nil
}

func expand(root []byte, info string, size int) []byte {
	derived, err := hkdf.Expand(sha256.New, root, info, size)
	if err != nil {
		panic(err) // Only a size over 8160 bytes fails.
	}
	return derived
}

// Address gives the wallet of an owner's sandbox.
func (k *Keyring) Address(owner solana.PublicKey, name string) solana.PublicKey {
	return solana.PublicKey(k.key(wallet{owner, name})[ed25519.SeedSize:])
}

// Sign signs a message as the wallet of an owner's sandbox.
func (k *Keyring) Sign(owner solana.PublicKey, name string, message []byte) solana.Signature {
	return solana.Signature(ed25519.Sign(k.key(wallet{owner, name}), message))
}

// CheckpointPublicKey gives the key that checks what SignCheckpoint signs.
func (k *Keyring) CheckpointPublicKey() ed25519.PublicKey {
	return k.checkpointKey().Public().(ed25519.PublicKey)
}

// SignCheckpoint signs a checkpoint of the audit log.
func (k *Keyring) SignCheckpoint(text []byte) []byte { return ed25519.Sign(k.checkpointKey(), text) }

// Fingerprint identifies the master key and reveals nothing of it.
func (k *Keyring) Fingerprint() string { return k.fingerprint }

func (k *Keyring) String() string { return "keyring " + k.fingerprint }
