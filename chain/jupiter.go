package chain

import (
	"context"
	"net/url"

	"paddock/internal/base/jupiter"
)

// UseJupiter has swaps and quotes get routes from build, which gives the body of an answer to GET /build.
// An agent is shown its error only if that is a *sandbox.Refusal. Call UseJupiter before the builder is shared.
func (b *Builder) UseJupiter(build func(ctx context.Context, query url.Values) ([]byte, error)) {
	b.builder.UseService(jupiter.ID, build)
}
