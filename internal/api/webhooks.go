package api

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"paddock/internal/webhooks"
	"paddock/sandbox"
	"paddock/store"
)

const maxWebhooks = 10

func (s *Server) webhookRoutes() {
	handle(s, forOwner("POST /v1/owner/webhooks", "create-webhook", "Deliver events to a URL").by(sandbox.RoleOwner).creating(), s.createWebhook)
	handle(s, forOwner("GET /v1/owner/webhooks", "list-webhooks", "List the owner's webhooks").by(sandbox.RoleViewer), s.listWebhooks)
	register(s, forOwner("DELETE /v1/owner/webhooks/{id}", "delete-webhook", "End a webhook's deliveries").by(sandbox.RoleOwner), s.deleteWebhook)
}

func (s *Server) createWebhook(ctx context.Context, req *request, in *withBody[sandbox.WebhookSpec]) (hook sandbox.Webhook, err error) {
	if err := s.mayCreate(req, "webhooks"); err != nil {
		return hook, err
	}
	spec := sandbox.WebhookSpec{URL: strings.TrimSpace(in.Body.URL), LowLamports: in.Body.LowLamports}
	if err := webhooks.CheckURL(spec.URL, s.config.AllowPrivateWebhooks); err != nil {
		return hook, invalid("url: %v.", err).WithHint("Give a public http or https URL. Only the operator can allow private addresses.")
	}
	if spec.Events, err = parseEvents(in.Body.Events); err != nil {
		return hook, err
	}
	if low := spec.LowLamports; low != nil && (*low == 0 || !slices.Contains(spec.Events, webhooks.EventBalanceLow)) {
		return hook, invalid("lowLamports: it must be above 0, and goes with the event %s.", webhooks.EventBalanceLow).WithHint("Name that event, or leave this out.")
	}
	existing, err := s.store.Webhooks(ctx, req.Owner)
	if err != nil {
		return hook, err
	}
	if len(existing) >= maxWebhooks {
		return hook, withStatus(http.StatusConflict, invalid("You have %d webhooks, which is the most.", len(existing)).WithHint("Delete one first."))
	}
	return s.store.CreateWebhook(ctx, req.Owner, spec, webhooks.NewSecret())
}

func parseEvents(texts []string) ([]string, error) {
	if len(texts) == 0 {
		return webhooks.Events(), nil
	}
	events := mapped(texts, func(text string) string { return strings.ToLower(strings.TrimSpace(text)) })
	known := append(webhooks.Events(), webhooks.NamedEvents()...)
	for _, event := range events {
		if !slices.Contains(known, event) {
			return nil, invalid("events: there is no event %.40q.", event).WithHint("Choose among %s.", strings.Join(known, ", "))
		}
	}
	slices.Sort(events)
	return slices.Compact(events), nil
}

func (s *Server) listWebhooks(ctx context.Context, req *request, _ *none) (sandbox.Page[sandbox.Webhook], error) {
	hooks, err := s.store.Webhooks(ctx, req.Owner)
	for i, hook := range hooks {
		// The rest of a URL is often the secret that lets one post to it.
		if parsed, parseErr := url.Parse(hook.URL); req.Token != nil && parseErr == nil {
			hooks[i].URL = parsed.Scheme + "://" + parsed.Host
			hooks[i].LastError = strings.ReplaceAll(hook.LastError, hook.URL, hooks[i].URL)
		}
	}
	return wholeList(hooks), err
}

type webhookInput struct {
	ID string `path:"id"`
}

func (s *Server) deleteWebhook(ctx context.Context, req *request, in *webhookInput) (*none, error) {
	err := s.store.DeleteWebhook(ctx, req.Owner, parseRef(in.ID).ID)
	if errors.Is(err, store.ErrNotFound) {
		err = notFound("You have no webhook %.40q.", in.ID).WithHint("List your webhooks, and give one's id.")
	}
	return &none{}, err
}
