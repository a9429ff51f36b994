// Package client is the Go client of Paddock's API.
//
// An agent uses a [Client], made from its API key. An owner uses an [Owner], made from its wallet's key. Each hands out
// a handle on one sandbox, by id or name. All are safe for concurrent use.
//
// When the server says no, the error is a [*sandbox.Refusal]; find it with errors.As. Requests that are safe to repeat
// are retried through lost connections, rate limits and restarts of the server. An action is retried under the one
// idempotency key, so it runs at most once. If its outcome is still not known, the error is an [*UnknownOutcomeError].
package client
