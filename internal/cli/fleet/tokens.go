package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"paddock/client"
	"paddock/sandbox"
)

type tokenEntry struct {
	Name      string   `json:"name"`
	Role      string   `json:"role"`
	Labels    []string `json:"labels"`
	ExpiresAt string   `json:"expiresAt"`
}

// token returns errors that start with the key at fault.
func (p *parser) token(e tokenEntry) (err error) {
	spec := sandbox.OwnerTokenSpec{Role: sandbox.Role(strings.ToLower(strings.TrimSpace(e.Role)))}
	if spec.Name, err = sandbox.NormalizeName(e.Name); err != nil {
		return fmt.Errorf("name: %w", err)
	}
	if slices.ContainsFunc(p.fleet.Tokens, func(other sandbox.OwnerTokenSpec) bool { return other.Name == spec.Name }) {
		return fmt.Errorf("name: %q is listed twice", spec.Name)
	}
	if !sandbox.RoleManager.Covers(spec.Role) {
		return fmt.Errorf("role: %.40q is not viewer, guardian or manager", e.Role)
	}
	if spec.Labels, err = parseLabels(e.Labels); err != nil {
		return err
	}
	if spec.ExpiresAt, err = parseExpiresAt(e.ExpiresAt); err != nil {
		return err
	}
	p.fleet.Tokens = append(p.fleet.Tokens, spec)
	return nil
}

// TokenChange is a token that is created, with a new secret.
type TokenChange struct {
	sandbox.OwnerTokenSpec
	// Replaces is set if a token of that name has other terms. It is revoked first.
	Replaces bool `json:"replaces,omitempty"`
}

// planTokens passes over a token whose time has passed, so that a file with one can still be applied.
func planTokens(ctx context.Context, owner *client.Owner, wanted []sandbox.OwnerTokenSpec) (changes []TokenChange, err error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	existing, err := owner.Tokens(ctx)
	if err != nil {
		return nil, fmt.Errorf("tokens: %w", err)
	}
	for _, spec := range wanted {
		at := slices.IndexFunc(existing, func(token sandbox.OwnerToken) bool { return token.Name == spec.Name })
		lapsed := spec.ExpiresAt != nil && spec.ExpiresAt.Before(time.Now())
		if !lapsed && (at < 0 || !sameTerms(spec, existing[at].OwnerTokenSpec)) {
			changes = append(changes, TokenChange{OwnerTokenSpec: spec, Replaces: at >= 0})
		}
	}
	return changes, nil
}

func sameTerms(a, b sandbox.OwnerTokenSpec) bool {
	return a.Role == b.Role && sameSet(a.Labels, b.Labels) && sameTime(a.ExpiresAt, b.ExpiresAt)
}

func (p *Plan) createTokens(ctx context.Context, owner *client.Owner, keysPath string) error {
	if len(p.Tokens) == 0 {
		return nil
	}
	keep := func(change func(*keysFile)) error {
		if _, err := updateKeys(keysPath, p.session, change); err != nil {
			return fmt.Errorf("keep the new tokens in %s: %w", keysPath, err)
		}
		return nil
	}
	// The server makes a token's secret, so the file is tried before there is one to lose.
	if err := keep(func(*keysFile) {}); err != nil {
		return err
	}
	for _, change := range p.Tokens {
		if change.Replaces {
			if err := owner.RevokeToken(ctx, change.Name); err != nil {
				return fmt.Errorf("token %s: %w", change.Name, err)
			}
		}
		token, err := owner.CreateToken(ctx, change.OwnerTokenSpec)
		if err != nil {
			return fmt.Errorf("token %s: %w", change.Name, err)
		}
		if err := keep(func(file *keysFile) { file.Tokens[token.Name] = token.Token }); err != nil {
			return errors.Join(err, owner.RevokeToken(context.WithoutCancel(ctx), token.ID))
		}
	}
	return nil
}
