// Package priority says how urgent a piece of work is, and whose it is. Whoever starts the work puts both on its
// context, and whatever hands out a scarce thing, such as RPC calls, reads them there.
package priority

import (
	"context"
	"time"
)

// A Tier is a kind of work. A lower tier is served first, and every tier keeps a minimum share.
type Tier int

const (
	// Owner is pause, revoke and the owner's withdrawals.
	Owner Tier = iota
	// Signed is sending what is signed, and reading its landing.
	Signed
	// Exit is an action that turns a position back into SOL.
	Exit
	// Action is any other action.
	Action
	// Read is previews and reads, and all work whose context names no tier.
	Read
	// Background is snapshots, deposits and backfill.
	Background

	// Tiers is the number of tiers.
	Tiers = int(iota)
)

// String returns the tier's name in logs and metrics.
func (t Tier) String() string {
	return [Tiers]string{"owner", "signed", "exit", "action", "read", "background"}[t]
}

type (
	tierKey  struct{}
	ownerKey struct{}
	sinceKey struct{}
)

// WithTier returns a context whose work is of the tier. It keeps the owner that ctx names.
func WithTier(ctx context.Context, tier Tier) context.Context {
	return context.WithValue(ctx, tierKey{}, tier)
}

// WithOwner returns a context whose work is done for the owner, named by address. Within a tier, owners take turns.
func WithOwner(ctx context.Context, owner string) context.Context {
	return context.WithValue(ctx, ownerKey{}, owner)
}

// WithSince returns a context whose work was asked for at that time. Of one owner's work the oldest goes first, so
// that what has begun is finished before more is begun.
func WithSince(ctx context.Context, since time.Time) context.Context {
	return context.WithValue(ctx, sinceKey{}, since)
}

// TierOf returns the tier of ctx's work, or Read if it names none.
func TierOf(ctx context.Context) Tier {
	if tier, ok := ctx.Value(tierKey{}).(Tier); ok {
		return tier
	}
	return Read
}

// OwnerOf returns whom ctx's work is done for. It is empty for work that serves everyone.
func OwnerOf(ctx context.Context) string {
	owner, _ := ctx.Value(ownerKey{}).(string)
	return owner
}

// SinceOf returns when ctx's work was asked for, or the present if it does not say.
func SinceOf(ctx context.Context) time.Time {
	if since, ok := ctx.Value(sinceKey{}).(time.Time); ok {
		return since
	}
	return time.Now()
}
