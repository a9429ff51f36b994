package api

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"

	"paddock/sandbox"
	"paddock/store"
)

const (
	maxLabels = 32
	// chainPatience bounds a look at the chain that an answer can do without.
	chainPatience = 5 * time.Second
)

var ownerActions = []string{sandbox.ActionWithdraw}

func stateOf(box store.Sandbox) sandbox.State {
	switch {
	case box.Paused:
		return sandbox.StatePaused
	case box.Wallet == "":
		return sandbox.StateProvisioning
	default:
		return sandbox.StateActive
	}
}

func ownerSummary(box store.Sandbox) sandbox.Summary {
	return sandbox.Summary{
		ID: box.ID.String(), Name: box.Name, WalletAddress: box.Wallet, Status: stateOf(box), Actions: ownerActions, OwnerAddress: box.Owner,
		RulesRevision: box.RulesRevision, PauseReason: box.PausedReason, CreatedAt: box.CreatedAt.UTC(), Labels: box.Labels, Archived: box.Archived,
		ExitsOnly: box.ExitsOnly, LossStop: box.LossStop,
	}
}

// summary is a sandbox as the caller sees it. granted counts for an agent alone.
func (r *request) summary(box store.Sandbox, granted []string) sandbox.Summary {
	summary := ownerSummary(box)
	if !r.byOwner() {
		summary.Actions, summary.Labels = append([]string{}, granted...), nil
	}
	return summary
}

func idOf(box store.Sandbox) uuid.UUID { return box.ID }

// walletOf refuses, for now, a sandbox that no worker has given its address.
func walletOf(box store.Sandbox) (solana.PublicKey, error) {
	if box.Wallet == "" {
		return solana.PublicKey{}, unavailable("The sandbox has no wallet address yet.").
			WithHint("A worker gives it one within seconds. If this lasts, the operator should check that a worker is running.")
	}
	return solana.PublicKeyFromBase58(box.Wallet)
}

type listInput struct {
	Cursor   string   `query:"cursor"`
	Limit    int      `query:"limit" default:"100" minimum:"1" maximum:"500"`
	Search   string   `query:"search" doc:"Part of a name, or a whole id or wallet address."`
	Labels   []string `query:"label" doc:"Labels that a sandbox must all have. For the owner only."`
	Status   string   `query:"status" doc:"provisioning, active or paused."`
	Archived bool     `query:"archived" doc:"List the archived sandboxes, which are otherwise left out."`
}

func (s *Server) listSandboxes(ctx context.Context, req *request, in *listInput) (page sandbox.Page[sandbox.Summary], err error) {
	query, err := in.query(ctx, req)
	if err != nil {
		return page, err
	}
	listed, err := s.store.ListSandboxes(ctx, query)
	if err != nil {
		return page, err
	}
	summaries := mapped(listed, func(box store.ListedSandbox) sandbox.Summary { return req.summary(box.Sandbox, box.Actions) })
	page = pageOf(summaries, in.Limit, func(box sandbox.Summary) []string { return []string{box.Name} })
	if req.byOwner() && !in.Archived {
		err = s.addSnapshots(ctx, page.Items)
	}
	return page, err
}

func (in *listInput) query(ctx context.Context, req *request) (store.SandboxQuery, error) {
	query := store.SandboxQuery{Owner: req.Owner, AgentID: req.AgentID, Limit: in.Limit + 1, State: sandbox.State(strings.ToLower(strings.TrimSpace(in.Status)))}
	if !slices.Contains([]sandbox.State{"", sandbox.StateProvisioning, sandbox.StateActive, sandbox.StatePaused}, query.State) {
		return query, invalid("status: %.40q is not a sandbox's state.", in.Status).WithHint("Use provisioning, active or paused.")
	}
	if len(in.Labels) > 0 && !req.byOwner() {
		return query, invalid("label: only the owner sees labels.").WithHint("Leave it out.")
	}
	query.Exact = strings.ToValidUTF8(strings.ReplaceAll(strings.TrimSpace(in.Search), "\x00", "\ufffd"), "\ufffd")
	if ends := addressEnds.FindStringSubmatch(query.Exact); ends != nil {
		query.WalletStart, query.WalletEnd = ends[1], ends[2]
	}
	if query.NamePart = parseRef(in.Search).Name; query.NamePart == "" {
		query.NamePart = query.Exact
	}
	after, cursorErr := decodeCursor(in.Cursor, 1)
	labels, labelErr := labelFilter(ctx, in.Labels)
	if err := errors.Join(cursorErr, labelErr); err != nil {
		return query, err
	}
	query.AfterName, query.Labels, query.Archived = after[0], labels, in.Archived
	return query, nil
}

func parseName(field, text string) (string, error) {
	name, err := sandbox.NormalizeName(text)
	if err != nil {
		return "", invalid("%s: %v.", field, err).WithHint("Use 1 to %d printable characters.", sandbox.MaxNameLength)
	}
	return name, nil
}

// parseLabels gives labels in their stored form, sorted and without repeats.
func parseLabels(texts []string) ([]string, error) {
	if len(texts) > maxLabels {
		return nil, invalid("labels: there are %d, and %d is the most.", len(texts), maxLabels).WithHint("Use fewer labels.")
	}
	labels := make([]string, len(texts))
	for i, text := range texts {
		var err error
		if labels[i], err = parseName("label", text); err != nil {
			return nil, err
		}
		if strings.Contains(labels[i], ",") {
			return nil, invalid("label: %q holds a comma, which separates labels in a query.", labels[i]).WithHint("Give each label by itself.")
		}
	}
	slices.Sort(labels)
	return slices.Compact(labels), nil
}

func (s *Server) status(ctx context.Context, req *request, _ *none) (*sandbox.Detail, error) {
	detail := &sandbox.Detail{Summary: req.summary(req.Sandbox, req.Actions), Limits: []sandbox.LimitStatus{}}
	if req.Sandbox.Wallet != "" {
		detail.BalanceLamports, detail.Profit = s.balanceOf(ctx, req.Sandbox.ID), s.profitOf(ctx, req.Sandbox.ID)
	}
	if req.Sandbox.RulesRevision == 0 {
		return detail, nil
	}
	limits, err := s.previewer.Limits(ctx, req.Sandbox.ID)
	// Rules that no longer verify have no limits to show, and must not hide the sandbox from its owner.
	if _, refused := errors.AsType[*sandbox.Refusal](err); err != nil && !refused {
		return nil, err
	}
	detail.Limits = append(append(detail.Limits, limits...), s.lossLimits(ctx, req.Sandbox.ID)...)
	return detail, nil
}

// balanceOf gives nil when the node does not answer, since that is when an owner most needs the rest of a status.
func (s *Server) balanceOf(ctx context.Context, sandboxID uuid.UUID) *sandbox.Amount {
	ctx, cancel := context.WithTimeout(ctx, chainPatience)
	defer cancel()
	balance, err := s.holdings.Sol(ctx, sandboxID)
	if err != nil {
		s.log.WarnContext(ctx, "read a balance", "sandbox", sandboxID, "error", err)
		return nil
	}
	return &balance
}

// addressEnds matches the start of an address, alone or with its end as lists show it. A shorter start would find
// wallets by chance in a search for a name.
var addressEnds = regexp.MustCompile(`^(\w{4,})(?:(?:…|\.{2,3})(\w*))?$`)
