package client

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"paddock/sandbox"
)

// OwnedSandbox is an owner's handle on one sandbox. It reads all that an agent's can, and withdraws with Act.
type OwnedSandbox struct {
	*Sandbox
	owner    *Owner
	idOrName string
}

// WaitProvisioned waits until a worker has given the sandbox its wallet address.
func (s *OwnedSandbox) WaitProvisioned(ctx context.Context) (*sandbox.Detail, error) {
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		detail, err := s.Status(ctx)
		if err != nil || detail.WalletAddress != "" {
			return detail, err
		}
		if err := sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}

// SetLabels replaces the sandbox's labels.
func (s *OwnedSandbox) SetLabels(ctx context.Context, labels ...string) (*sandbox.Summary, error) {
	body := sandbox.LabelSet{Labels: append([]string{}, labels...)}
	return call[sandbox.Summary](ctx, s.t, request{method: http.MethodPut, path: s.path + "/labels", body: body})
}

// Grant lets the agent with this id or name use the sandbox, replacing any terms that it had.
func (s *OwnedSandbox) Grant(ctx context.Context, agent string, terms sandbox.GrantTerms) (*sandbox.Grant, error) {
	terms.Actions = append([]string{}, terms.Actions...)
	return call[sandbox.Grant](ctx, s.t, request{method: http.MethodPut, path: s.path + "/grants" + segment(agent), body: terms})
}

// Revoke ends an agent's grant, if it has one. Once it returns, nothing more is signed for that agent.
func (s *OwnedSandbox) Revoke(ctx context.Context, agent string) error {
	_, err := call[struct{}](ctx, s.t, request{method: http.MethodDelete, path: s.path + "/grants" + segment(agent)})
	return err
}

// Sweep returns every token, the rent of token accounts and then all SOL to the owner, and lists what it could not.
func (s *OwnedSandbox) Sweep(ctx context.Context, options ActOptions) (*sandbox.Sweep, error) {
	key := cmp.Or(options.IdempotencyKey, NewIdempotencyKey())
	if err := checkKey(key); err != nil {
		return nil, err
	}
	for wait := waiter(options.Wait); ; {
		r := request{method: http.MethodPost, path: s.path + "/sweep", idempotencyKey: key, wait: wait()}
		r.query = params("wait", r.wait.String())
		sweep, err := call[sandbox.Sweep](ctx, s.t, r)
		if err != nil || sweep.Done || wait() == 0 {
			return sweep, err
		}
		if err := sleep(ctx, firstBackoff); err != nil {
			return nil, err
		}
	}
}
