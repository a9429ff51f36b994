package svm

import (
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"paddock/internal/dev/localnet/internal/usercache"
)

// ErrNoNode says that Node.js or npm is not installed.
var ErrNoNode = errors.New("the local chain needs Node.js 20 or newer, with npm, on the PATH")

//go:embed bridge/bridge.cjs bridge/package.json bridge/package-lock.json
var embedded embed.FS

// install returns the path of the bridge script, with LiteSVM installed beside it.
func install(ctx context.Context, log io.Writer) (string, error) {
	files, err := fs.Sub(embedded, "bridge")
	if err != nil {
		return "", err
	}
	digest := sha256.New()
	for _, name := range []string{"bridge.cjs", "package-lock.json"} {
		content, err := fs.ReadFile(files, name)
		if err != nil {
			return "", err
		}
		digest.Write(content)
	}
	dir, err := usercache.Ensure(ctx, fmt.Sprintf("litesvm-%x", digest.Sum(nil)[:6]), func(dir string) error {
		if err := os.CopyFS(dir, files); err != nil {
			return err
		}
		return installPackages(ctx, dir, log)
	})
	return filepath.Join(dir, "bridge.cjs"), err
}

func installPackages(ctx context.Context, dir string, log io.Writer) error {
	if _, err := exec.LookPath("npm"); err != nil {
		return ErrNoNode
	}
	_, _ = fmt.Fprintf(log, "Installing LiteSVM 1.6.0, the Solana runtime, with npm under %s\n", filepath.Dir(dir))
	npm := exec.CommandContext(ctx, "npm", "ci", "--include=optional", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund")
	npm.Dir = dir
	if out, err := npm.CombinedOutput(); err != nil {
		return fmt.Errorf("install LiteSVM: npm ci: %w\n%s", err, out)
	}
	// npm passes over an optional package that it cannot download, so prove the install before keeping it.
	probe := exec.CommandContext(ctx, "node", filepath.Join(dir, "bridge.cjs"))
	if out, err := probe.CombinedOutput(); err != nil {
		return fmt.Errorf("install LiteSVM: it does not load; check that npm reaches its registry: %w\n%s", err, out)
	}
	return nil
}
