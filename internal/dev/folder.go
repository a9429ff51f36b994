package dev

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// The files in a stack's folder that users read.
const (
	InfoFile = "dev.json"
	EnvFile  = "env"
)

const (
	ownerLockFile    = "dev.lock"
	childrenLockFile = "children.lock"
	masterKeyFile    = "master.key"
	ownerFile        = "owner.json"
	demoFile         = "demo.json"
	chainFolder      = "chain"
	postgresFolder   = "postgres"
	redisFolder      = "redis"
	logsFolder       = "logs"

	leftoverTimeout = 30 * time.Second
)

// A folder is a stack's directory, locked against a second stack.
type folder struct {
	dir string
	// owner is released the moment that we die. children is shared with the watchdogs, so after a
	// kill it is released only when all our processes have gone.
	owner, children *os.File
}

func openFolder(ctx context.Context, dir string) (*folder, error) {
	f := &folder{dir: dir}
	if err := f.prepare(); err != nil {
		return nil, fmt.Errorf("use the folder %s: %w", dir, err)
	}
	var err error
	if f.owner, err = lock(f.path(ownerLockFile)); errors.Is(err, syscall.EWOULDBLOCK) {
		pid, _ := os.ReadFile(f.path(ownerLockFile))
		return nil, fmt.Errorf("another a4 dev (process %s) is running on %s: stop it, or choose another --dir", pid, dir)
	} else if err != nil {
		return nil, err
	}
	_ = os.Remove(f.path(InfoFile))
	err = errors.Join(
		os.WriteFile(f.path(ownerLockFile), []byte(strconv.Itoa(os.Getpid())), 0o600),
		os.MkdirAll(f.path(logsFolder), 0o700),
		f.awaitLeftovers(ctx),
	)
	if err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

// prepare keeps a new folder's keys out of git, and a user's own files from being overwritten.
func (f *folder) prepare() error {
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(f.dir)
	if err != nil {
		return err
	}
	if len(entries) == 0 {
		return os.WriteFile(f.path(".gitignore"), []byte("*\n"), 0o600)
	}
	if f.has(ownerLockFile) {
		return nil
	}
	for _, name := range []string{InfoFile, EnvFile, demoFile, chainFolder, postgresFolder, redisFolder} {
		if f.has(name) {
			return fmt.Errorf("it has a %q that a4 dev did not make: choose another --dir", name)
		}
	}
	return nil
}

func (f *folder) has(name string) bool {
	_, err := os.Lstat(f.path(name))
	return err == nil
}

func (f *folder) awaitLeftovers(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, leftoverTimeout)
	defer cancel()
	for {
		if f.children, err = lock(f.path(childrenLockFile)); !errors.Is(err, syscall.EWOULDBLOCK) {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("processes of the last run on %s have not ended: %w", f.dir, ctx.Err())
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func lock(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return file, nil
}

func (f *folder) close() {
	_ = os.Remove(f.path(InfoFile))
	_ = f.children.Close()
	_ = f.owner.Close()
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) logFile(name string) string { return filepath.Join(f.dir, logsFolder, name+".log") }

// write replaces a file in one step, so that neither a reader nor a crash finds half of it.
func (f *folder) write(name string, content []byte) error {
	partial := f.path(name + ".partial")
	if err := os.WriteFile(partial, content, 0o600); err != nil {
		return err
	}
	return os.Rename(partial, f.path(name))
}

func (f *folder) writeJSON(name string, value any) error {
	content, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return f.write(name, append(content, '\n'))
}

// shellWord quotes text for a POSIX shell, unless it needs no quotes.
func shellWord(text string) string {
	plain := func(r rune) bool {
		return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || strings.ContainsRune("-_./:@,+", r)
	}
	if text != "" && strings.TrimFunc(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
