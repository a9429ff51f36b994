// Package acting carries, in a request's context, who acts for an owner.
package acting

import "context"

// Holder is whoever holds one of an owner's tokens. The zero value is the owner.
type Holder struct {
	Name string
	// Labels keeps the holder to the sandboxes that have all of them.
	Labels []string
}

type holderKey struct{}

// With notes that the holder of a token acts.
func With(ctx context.Context, holder Holder) context.Context {
	return context.WithValue(ctx, holderKey{}, holder)
}

// Name is that of the token in use, or empty if the owner acts.
func Name(ctx context.Context) string {
	holder, _ := ctx.Value(holderKey{}).(Holder)
	return holder.Name
}

// Actor is what the owner's log calls who acts: the token's name, or else the owner's address.
func Actor(ctx context.Context, owner string) string {
	if name := Name(ctx); name != "" {
		return name
	}
	return owner
}

// Labels are those that a sandbox must all have for the caller to reach it. The result is never nil, so SQL can take it.
func Labels(ctx context.Context) []string {
	holder, _ := ctx.Value(holderKey{}).(Holder)
	return append([]string{}, holder.Labels...)
}
