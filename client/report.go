package client

import (
	"context"
	"net/http"

	"paddock/sandbox"
)

// Report reads a statement of profit and loss.
func (o *Owner) Report(ctx context.Context, query sandbox.ReportQuery) (*sandbox.Report, error) {
	return call[sandbox.Report](ctx, o.t, get("/v1/owner/report",
		params("from", query.From, "until", query.Until, "by", query.By, "label", joined(query.Labels), "sandbox", query.Sandbox)))
}

// NearLimits lists the limits of which a fifth or less is left, in the rules of the sandboxes that have all the labels.
func (o *Owner) NearLimits(ctx context.Context, labels ...string) ([]sandbox.NearLimit, error) {
	return items(call[sandbox.Page[sandbox.NearLimit]](ctx, o.t, get("/v1/owner/near-limits", params("label", joined(labels)))))
}

// RecordDeposit has a confirmed transaction recorded now, and not only once the indexer finds it. It returns the sandboxes
// that the transaction names. Calling it again changes nothing.
func (o *Owner) RecordDeposit(ctx context.Context, signature string) ([]sandbox.Summary, error) {
	return items(call[sandbox.Page[sandbox.Summary]](ctx, o.t,
		request{method: http.MethodPost, path: "/v1/owner/deposits", body: sandbox.Deposit{Signature: signature}}))
}
