package cli

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/cli/privatefile"
)

// sessionPath is where the owner's session is kept between runs, since the server limits how often one may sign in.
func (a *app) sessionPath() string {
	cache := a.env.Getenv("XDG_CACHE_HOME")
	if home := a.env.Getenv("HOME"); cache == "" && home != "" {
		cache = filepath.Join(home, ".cache")
	}
	if cache == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(a.apiURL() + " " + a.ownerKey.PublicKey().String()))
	return filepath.Join(cache, "a4", fmt.Sprintf("session-%x", sum[:12]))
}

func (a *app) loadSession() string {
	token, err := os.ReadFile(a.sessionPath())
	if err != nil || strings.ContainsFunc(string(token), func(r rune) bool { return r <= ' ' || r > '~' }) {
		return ""
	}
	return string(token)
}

// keepSession does its best: without the file, the next run signs in again.
func (a *app) keepSession() {
	if a.ownerClient == nil || a.ownerKey == nil || a.sessionPath() == "" {
		return
	}
	if token := a.ownerClient.Token(); token != a.savedToken && os.MkdirAll(filepath.Dir(a.sessionPath()), 0o700) == nil {
		_ = privatefile.Write(a.sessionPath(), []byte(token))
	}
}

func (a *app) signOutCommand() *cobra.Command {
	return &cobra.Command{
		Use: "sign-out", Short: "End the session that a4 keeps between runs", Args: cobra.NoArgs,
		RunE: a.asOwner(func(ctx context.Context, owner *client.Owner, _ []string) error {
			if a.savedToken != "" || a.ownerKey == nil {
				if err := owner.SignOut(ctx); err != nil {
					return err
				}
			}
			if a.savedToken != "" {
				if err := os.Remove(a.sessionPath()); err != nil {
					return err
				}
			}
			a.ownerClient = nil
			return a.print(map[string]bool{"signedOut": true}, func() { a.linef("Signed out.") })
		}),
	}
}
