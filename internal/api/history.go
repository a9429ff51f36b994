package api

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"paddock/chain"
	"paddock/internal/base/names"
	"paddock/sandbox"
	"paddock/store"
)

// HistoryFilters is exported because huma reads no fields through an unexported embedded type.
type HistoryFilters struct {
	Cursor       string   `query:"cursor" doc:"The nextCursor of the page before. A page can be short or empty and still have one."`
	Limit        int      `query:"limit" default:"20" minimum:"1" maximum:"100"`
	Status       string   `query:"status" doc:"One of the values of a record's status, in any letter case."`
	Program      string   `query:"program" doc:"The id or name of a program that the action called."`
	Mint         string   `query:"mint" doc:"A mint that the action moved, or that its request or refusal names."`
	Agent        string   `query:"agent" doc:"The id or name of the agent that asked."`
	Actions      []string `query:"action" doc:"Kinds of action, of which any may match: invoke, call, swap, withdraw, external or invalid."`
	ByOwner      bool     `query:"byOwner" doc:"Only what the owner asked for: no agent's action and no external record."`
	Since        string   `query:"since" doc:"An RFC 3339 time, a date, or an age such as 30m, 24h or 7d."`
	Until        string   `query:"until" doc:"Only records from before this time, which is written as since is."`
	IncludeRaw   bool     `query:"includeRaw" doc:"Add each landed transaction as the node gave it."`
	IncludeCosts bool     `query:"includeCosts" doc:"Add each landing's venue fees and rent."`
}

type sandboxHistoryInput struct {
	HistoryFilters
	IdempotencyKey string `query:"idempotencyKey" doc:"Gives the record of the caller's action under this key, in place of a page. The filters do not apply."`
}

var pageOrRecord = []reflect.Type{reflect.TypeFor[sandbox.Page[sandbox.Record]](), reflect.TypeFor[sandbox.Record]()}

// sandboxHistory gives one of pageOrRecord.
func (s *Server) sandboxHistory(ctx context.Context, req *request, in *sandboxHistoryInput) (any, error) {
	if in.IdempotencyKey == "" {
		return s.history(ctx, store.HistoryQuery{HistoryScope: store.HistoryScope{Owner: req.Owner, SandboxID: req.Sandbox.ID}}, in.HistoryFilters)
	}
	if err := checkIdempotencyKey(in.IdempotencyKey); err != nil {
		return nil, err
	}
	record, err := s.store.RecordByKey(ctx, req.Sandbox.ID, req.AgentID, in.IdempotencyKey, in.IncludeRaw)
	if errors.Is(err, store.ErrNotFound) {
		return nil, notFound("No action has that idempotency key.").
			WithHint("Nothing is recorded under it so far. It is safe to send the action with that key.")
	}
	return spellRaw(record), err
}

type fleetHistoryInput struct {
	HistoryFilters
	Labels []string `query:"label" doc:"Labels that a sandbox must all have."`
}

func (s *Server) fleetHistory(ctx context.Context, req *request, in *fleetHistoryInput) (page sandbox.Page[sandbox.Record], err error) {
	labels, err := labelFilter(ctx, in.Labels)
	if err != nil {
		return page, err
	}
	page, err = s.history(ctx, store.HistoryQuery{HistoryScope: store.HistoryScope{Owner: req.Owner}, Labels: labels}, in.HistoryFilters)
	if err != nil {
		return page, err
	}
	ids := mapped(page.Items, func(record sandbox.Record) uuid.UUID { return uuid.MustParse(record.SandboxID) })
	boxes, err := s.store.SandboxesByID(ctx, ids)
	for i, id := range ids {
		page.Items[i].SandboxName = boxes[id].Name
	}
	return page, err
}

func (s *Server) history(ctx context.Context, query store.HistoryQuery, filters HistoryFilters) (page sandbox.Page[sandbox.Record], err error) {
	var cursorErr, programErr, agentErr error
	query.Before, cursorErr = parseHistoryCursor(filters.Cursor)
	query.Program, programErr = s.programID(filters.Program)
	query.AgentID, agentErr = s.agentFilter(ctx, query.Owner, filters.Agent)
	if err := cmp.Or(cursorErr, programErr, filters.apply(&query), agentErr); err != nil {
		return page, err
	}
	records, next, err := s.store.History(ctx, query)
	if err == nil && filters.IncludeCosts {
		err = s.books.AddCosts(ctx, records)
	}
	page = wholeList(mapped(records, spellRaw))
	if next != nil {
		page.NextCursor = encodeCursor(next.CreatedAt.Format(time.RFC3339Nano), next.ID.String())
	}
	return page, err
}

func (f HistoryFilters) apply(query *store.HistoryQuery) (err error) {
	query.Limit, query.IncludeRaw, query.ByOwner = f.Limit, f.IncludeRaw, f.ByOwner
	if f.Status != "" {
		if query.Status, err = sandbox.ParseStatus(f.Status); err != nil {
			return invalid("status: %v.", err)
		}
	}
	if f.Mint != "" {
		mint, err := parseAddress("mint", f.Mint)
		if err != nil {
			return err
		}
		query.Mint = mint.String()
	}
	var actionErr, sinceErr, untilErr error
	query.Actions, actionErr = parseActionKinds(f.Actions)
	query.Since, sinceErr = parseSince(f.Since)
	query.Until, untilErr = parseTime("until", f.Until)
	if f.ByOwner && f.Agent != "" {
		return invalid("byOwner: no action is both the owner's and an agent's.").WithHint("Give either byOwner or agent.")
	}
	return cmp.Or(actionErr, sinceErr, untilErr)
}

// recordKinds are the values of a record's action. A request that did not parse is recorded as invalid.
var recordKinds = []string{sandbox.ActionInvoke, sandbox.ActionCall, sandbox.ActionSwap, sandbox.ActionWithdraw, sandbox.ActionExternal, "invalid"}

func parseActionKinds(given []string) (kinds []string, err error) {
	for _, text := range given {
		switch kind := strings.ToLower(strings.TrimSpace(text)); {
		case kind == "" || slices.Contains(kinds, kind):
		case slices.Contains(recordKinds, kind):
			kinds = append(kinds, kind)
		default:
			return nil, invalid("action: %.40q is not a kind of action.", text).WithHint("Use %s.", names.OneOf(recordKinds))
		}
	}
	return kinds, nil
}

func parseSince(text string) (time.Time, error) { return parseTime("since", text) }

func parseTime(parameter, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	at, err := sandbox.ParseSince(text, time.Now())
	if err != nil {
		return at, invalid("%s: %v.", parameter, err).WithHint("In a URL, write a time zone's + as %%2B.")
	}
	return at, nil
}

func parseHistoryCursor(text string) (*store.HistoryPosition, error) {
	key, err := decodeCursor(text, 2)
	if err != nil || key[0] == "" {
		return nil, err
	}
	createdAt, timeErr := time.Parse(time.RFC3339Nano, key[0])
	id, idErr := uuid.Parse(key[1])
	if timeErr != nil || idErr != nil {
		return nil, badCursor()
	}
	return &store.HistoryPosition{CreatedAt: createdAt, ID: id}, nil
}

// programID takes any address, since history also holds calls to programs that the registry does not know.
func (s *Server) programID(nameOrID string) (string, error) {
	if nameOrID == "" {
		return "", nil
	}
	if program, ok := s.deps.Registry.Lookup(nameOrID); ok {
		return program.ID.String(), nil
	}
	id, err := parseAddress("program", nameOrID)
	if err != nil {
		return "", invalid("program: %.60q is neither a known program nor an address.", nameOrID).WithHint("Use a name from the rules, or the program's id.")
	}
	return id.String(), nil
}

// spellRaw opens up a record's stored transaction. One that cannot be opened is still worth having as it is.
func spellRaw(record sandbox.Record) sandbox.Record {
	if record.Raw != nil {
		if readable, err := chain.Readable(record.Raw); err == nil {
			record.Raw = readable
		}
	}
	return record
}
