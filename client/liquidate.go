package client

import (
	"cmp"
	"context"
	"net/http"

	"paddock/sandbox"
)

// Liquidate sells for SOL every token that has a venue under its sandbox's signed rules, paused or not, and lists what
// it could not sell. With an error it still gives the progress that it has seen.
func (o *Owner) Liquidate(ctx context.Context, asked sandbox.LiquidationRequest, options ActOptions) ([]sandbox.Liquidation, error) {
	key := cmp.Or(options.IdempotencyKey, NewIdempotencyKey())
	if err := checkKey(key); err != nil {
		return nil, err
	}
	var all []sandbox.Liquidation
	places := map[string]int{}
	for wait := waiter(options.Wait); ; {
		r := request{method: http.MethodPost, path: "/v1/owner/liquidate", body: asked, idempotencyKey: key, wait: wait()}
		r.query = params("wait", r.wait.String())
		latest, err := items(call[sandbox.Page[sandbox.Liquidation]](ctx, o.t, r))
		if err != nil {
			return all, err
		}
		for _, one := range latest {
			if place, seen := places[one.ID]; seen {
				all[place] = one
			} else {
				places[one.ID], all = len(all), append(all, one)
			}
		}
		// Asking only for the unfinished saves the server reading the rest again.
		asked.Selection = sandbox.Selection{Sandboxes: unfinished(all)}
		if len(asked.Sandboxes) == 0 || wait() == 0 {
			return all, nil
		}
		if err := sleep(ctx, firstBackoff); err != nil {
			return all, err
		}
	}
}

// unfinished gives no more ids than one request has room for.
func unfinished(all []sandbox.Liquidation) (ids []string) {
	const most = 20_000
	for _, one := range all {
		if !one.Done {
			ids = append(ids, one.ID)
		}
	}
	return ids[:min(len(ids), most)]
}
