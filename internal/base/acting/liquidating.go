package acting

import "context"

type liquidatingKey struct{}

// Liquidating notes that the owner's side sells as part of a liquidation, whose role is checked and which is in the log.
func Liquidating(ctx context.Context) context.Context {
	return context.WithValue(ctx, liquidatingKey{}, true)
}

// Liquidates reports whether ctx comes from [Liquidating].
func Liquidates(ctx context.Context) bool { return ctx.Value(liquidatingKey{}) != nil }
