package keys

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"paddock/internal/base/textfile"
)

const maxFileSize = 64 << 10

// Source says where the master key is.
type Source struct {
	// File holds the key in hex or base64, or wrapped by Vault's transit engine ("vault:v1:...").
	File string
	// Vault unwraps a wrapped key.
	Vault Vault
}

// Load reads the master key. No error quotes the file's content.
func Load(ctx context.Context, source Source) (*Keyring, error) {
	content, err := readSmall(source.File)
	if err != nil {
		return nil, fmt.Errorf("read the master key: %w", err)
	}
	switch text := compact(content); {
	case strings.HasPrefix(text, wrappedPrefix):
		if content, err = source.Vault.unwrap(ctx, text); err != nil {
			return nil, fmt.Errorf("unwrap the master key: %w", err)
		}
	case source.Vault.Key != "":
		return nil, fmt.Errorf("a Vault key is set, but %s does not hold a wrapped key (%sv1:...)", source.File, wrappedPrefix)
	}
	master, ok := parseMaster(content)
	if !ok {
		return nil, fmt.Errorf("%s does not hold a master key: expected 64 hex digits, or 32 bytes in base64", source.File)
	}
	defer clear(master)
	return New(master)
}

func readSmall(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		// People put a secret where its file's name belongs.
		if _, isKey := parseMaster([]byte(path)); isKey || strings.HasPrefix(path, "hvs.") {
			return nil, errors.New("the setting takes the name of a file, not the secret itself")
		}
		return nil, err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err == nil && len(content) > maxFileSize {
		err = fmt.Errorf("%s is larger than %d bytes", path, maxFileSize)
	}
	return content, err
}

// compact gives a file's text with no byte order mark and no white space, or nothing if it is not text.
func compact(content []byte) string {
	text, err := textfile.Clean(content)
	if err != nil {
		return ""
	}
	return strings.Join(strings.Fields(string(text)), "")
}

func parseMaster(content []byte) ([]byte, bool) {
	text := compact(content)
	for _, decode := range []func(string) ([]byte, error){hex.DecodeString, base64.StdEncoding.DecodeString} {
		if master, err := decode(text); err == nil && len(master) == masterKeySize {
			return master, true
		}
	}
	// Raw bytes are a key; 32 characters of text are a password or half a key.
	binary := !utf8.Valid(content) || bytes.ContainsFunc(content, func(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) })
	return content, len(content) == masterKeySize && binary
}

// Generate writes a new master key to a file that only its owner can read. It never replaces a file.
func Generate(path string) error {
	master := make([]byte, masterKeySize)
	if _, err := rand.Read(master); err != nil {
		return fmt.Errorf("generate a master key: %w", err)
	}
	return writeNew(path, hex.EncodeToString(master))
}

// GenerateWrapped has Vault make a master key, and writes it wrapped. The key itself never reaches this process.
func GenerateWrapped(ctx context.Context, source Source) error {
	wrapped, err := source.Vault.generate(ctx)
	if err != nil {
		return fmt.Errorf("generate a master key: %w", err)
	}
	return writeNew(source.File, wrapped)
}

func writeNew(path, line string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("a master key is never replaced, since its wallets would be lost: %w", err)
	}
	if err != nil {
		return fmt.Errorf("write the master key: %w", err)
	}
	_, err = file.WriteString(line + "\n")
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return fmt.Errorf("write the master key: %w", errors.Join(err, os.Remove(path)))
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync() // Not every file system can.
		_ = dir.Close()
	}
	return nil
}
