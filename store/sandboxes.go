package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/internal/base/acting"
	"paddock/sandbox"
)

// ErrExists means that a name or a key is taken.
var ErrExists = errors.New("already exists")

// Ref names one of an owner's sandboxes or agents, by ID or else by Name. The zero Ref names none.
type Ref struct {
	ID   uuid.UUID
	Name string
}

// Sandbox is a sandbox as its owner set it up.
type Sandbox struct {
	ID    uuid.UUID
	Owner string
	Name  string
	// Wallet is empty until a worker has derived it.
	Wallet        string
	Paused        bool
	PausedReason  string
	Labels        []string
	RulesRevision int
	CreatedAt     time.Time
	// Archived is set for a sandbox that its owner has retired. It is then paused too.
	Archived bool
	// ExitsOnly and LossStop are set only while it is paused. See [sandbox.Summary].
	ExitsOnly bool
	LossStop  string
}

const sandboxColumns = `s.id, s.owner_address, s.name, coalesce(s.wallet_address, ''), s.paused, s.paused_reason, s.labels, s.rules_revision, s.created_at,
	s.archived_at IS NOT NULL, s.exits_only, s.loss_stop`

func (b *Sandbox) fields() []any {
	return []any{(*[16]byte)(&b.ID), &b.Owner, &b.Name, &b.Wallet, &b.Paused, &b.PausedReason, &b.Labels, &b.RulesRevision, &b.CreatedAt, &b.Archived,
		&b.ExitsOnly, &b.LossStop}
}

func scanSandbox(row pgx.CollectableRow) (Sandbox, error) {
	var box Sandbox
	err := row.Scan(box.fields()...)
	return box, err
}

// CreateSandbox creates one sandbox, or gives ErrExists.
func (s *Store) CreateSandbox(ctx context.Context, owner string, spec sandbox.Spec) (Sandbox, error) {
	rows, _ := s.pool.Query(ctx, `
		WITH s AS (
			INSERT INTO sandboxes (id, owner_address, name, labels) VALUES (gen_random_uuid(), $1, $2, $3)
			ON CONFLICT (owner_address, name) DO NOTHING RETURNING *
		), logged AS (
			INSERT INTO owner_log (owner_address, sandbox_id, actor, operation) SELECT $1, id, $4, 'sandbox.create' FROM s
		)
		SELECT `+sandboxColumns+` FROM s`, owner, spec.Name, neverNil(spec.Labels), acting.Actor(ctx, owner))
	box, err := pgx.CollectOneRow(rows, scanSandbox)
	if errors.Is(err, pgx.ErrNoRows) {
		return box, ErrExists
	}
	if err != nil {
		return box, fmt.Errorf("create a sandbox: %w", err)
	}
	return box, nil
}

// EnsureSandboxes creates those of the sandboxes that are missing and sets the labels of all. The names must differ.
// It returns the sandboxes in the order given. For the holder of a token it changes no labels.
func (s *Store) EnsureSandboxes(ctx context.Context, owner string, specs []sandbox.Spec) ([]Sandbox, error) {
	wanted, err := json.Marshal(specs)
	if err != nil {
		return nil, fmt.Errorf("ensure sandboxes: %w", err)
	}
	const withWanted = `WITH wanted AS (
		SELECT name COLLATE "C", coalesce(labels, '{}') AS labels FROM json_to_recordset($2::json) AS (name text, labels text[]))`
	names := column(specs, func(spec sandbox.Spec) string { return spec.Name })
	var boxes []Sandbox
	batch := &pgx.Batch{}
	batch.Queue(`SELECT FROM sandboxes WHERE owner_address = $1 AND name = ANY($2) ORDER BY id FOR NO KEY UPDATE`, owner, names)
	batch.Queue(withWanted+`, created AS (
			INSERT INTO sandboxes (id, owner_address, name, labels) SELECT gen_random_uuid(), $1, name, labels FROM wanted ORDER BY name
			ON CONFLICT (owner_address, name) DO NOTHING RETURNING id)
		INSERT INTO owner_log (owner_address, sandbox_id, actor, operation) SELECT $1, id, $3, 'sandbox.create' FROM created`,
		owner, wanted, acting.Actor(ctx, owner))
	batch.Queue(withWanted+`, changed AS (
			UPDATE sandboxes s SET labels = wanted.labels FROM wanted
			WHERE s.id = (SELECT id FROM sandboxes WHERE owner_address = $1 AND name = wanted.name) AND s.labels <> wanted.labels AND $3
			RETURNING s.id, s.labels)
		INSERT INTO owner_log (owner_address, sandbox_id, actor, operation, detail)
		SELECT $1, id, $1, 'sandbox.label', array_to_string(labels, ', ') FROM changed`, owner, wanted, acting.Name(ctx) == "")
	batch.Queue(`SELECT `+sandboxColumns+` FROM sandboxes s WHERE owner_address = $1 AND name = ANY($2) ORDER BY array_position($2, name)`, owner, names).
		Query(func(rows pgx.Rows) (err error) {
			boxes, err = pgx.CollectRows(rows, scanSandbox)
			return err
		})
	if err := s.commitBatch(ctx, batch); err != nil {
		return nil, fmt.Errorf("ensure sandboxes: %w", err)
	}
	return boxes, nil
}

// SandboxesByID leaves out ids that it does not know.
func (s *Store) SandboxesByID(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]Sandbox, error) {
	rows, _ := s.pool.Query(ctx, `SELECT `+sandboxColumns+` FROM sandboxes s WHERE id = ANY($1)`, ids)
	boxes, err := pgx.CollectRows(rows, scanSandbox)
	if err != nil {
		return nil, fmt.Errorf("read sandboxes: %w", err)
	}
	byID := make(map[uuid.UUID]Sandbox, len(boxes))
	for _, box := range boxes {
		byID[box.ID] = box
	}
	return byID, nil
}

// SelectSandboxes returns, in order of name, an owner's sandboxes that have all the labels and, if there are refs, are among them.
// An archived sandbox is returned only if a ref names it.
func (s *Store) SelectSandboxes(ctx context.Context, owner string, labels []string, refs []Ref) ([]Sandbox, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT `+sandboxColumns+` FROM sandboxes s
		WHERE owner_address = $1 AND labels @> $2
		  AND (cardinality($3::uuid[]) = 0 AND archived_at IS NULL OR id IN (SELECT unnest($3)) OR name IN (SELECT unnest($4::text[])))
		ORDER BY name`, owner, neverNil(labels),
		column(refs, func(ref Ref) uuid.UUID { return ref.ID }), column(refs, func(ref Ref) string { return ref.Name }))
	boxes, err := pgx.CollectRows(rows, scanSandbox)
	if err != nil {
		return nil, fmt.Errorf("select sandboxes: %w", err)
	}
	return boxes, nil
}

// SandboxQuery asks for a page of an owner's sandboxes, in order of name. A zero filter matches everything.
type SandboxQuery struct {
	Owner string
	// AgentID keeps the sandboxes on which that agent has a grant in force.
	AgentID uuid.UUID
	// NamePart keeps names that contain it; Exact also keeps the sandbox whose id or wallet it is.
	NamePart, Exact string
	// WalletStart, if set, also keeps the wallets that start with it and end with WalletEnd.
	WalletStart, WalletEnd string
	Labels                 []string
	State                  sandbox.State
	AfterName              string
	Limit                  int
	// Archived lists the archived sandboxes, which are otherwise left out.
	Archived bool
}

// ListedSandbox is a sandbox with the actions granted to the agent that listed it.
type ListedSandbox struct {
	Sandbox
	Actions []string
}

// ListSandboxes returns up to Limit sandboxes.
func (s *Store) ListSandboxes(ctx context.Context, query SandboxQuery) ([]ListedSandbox, error) {
	from := `sandboxes s, (SELECT $2::uuid, '{}'::text[] AS actions) g`
	if query.AgentID != uuid.Nil {
		from = `sandboxes s JOIN grants g ON g.sandbox_id = s.id AND g.agent_id = $2 AND ` + grantStands
	}
	rows, _ := s.pool.Query(ctx, `
		SELECT `+sandboxColumns+`, g.actions FROM `+from+`
		WHERE s.owner_address = $1 AND s.name > $3 AND s.labels @> $4 AND (s.archived_at IS NOT NULL) = $11
		  AND (strpos(s.name, $5) > 0 OR s.id::text = lower($6) OR s.wallet_address = $6
		       OR ($9 <> '' AND starts_with(s.wallet_address, $9) AND right(s.wallet_address, length($10)) = $10))
		  AND $7 IN ('', CASE WHEN s.paused THEN 'paused' WHEN s.wallet_address IS NULL THEN 'provisioning' ELSE 'active' END)
		ORDER BY s.name LIMIT $8`,
		query.Owner, query.AgentID, query.AfterName, neverNil(query.Labels), query.NamePart, query.Exact, string(query.State), query.Limit,
		query.WalletStart, query.WalletEnd, query.Archived)
	listed, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (ListedSandbox, error) {
		var box ListedSandbox
		err := row.Scan(append(box.fields(), &box.Actions)...)
		return box, err
	})
	if err != nil {
		return nil, fmt.Errorf("list sandboxes: %w", err)
	}
	return listed, nil
}

// SentActions lists, for each sandbox, the actions that are signed and have no outcome yet.
func (s *Store) SentActions(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID][]string, error) {
	rows, _ := s.pool.Query(ctx, `SELECT sandbox_id, id::text FROM actions WHERE sandbox_id = ANY($1) AND status = 'sent' ORDER BY created_at, id`, ids)
	sent := map[uuid.UUID][]string{}
	var sandboxID uuid.UUID
	var actionID string
	_, err := pgx.ForEachRow(rows, []any{&sandboxID, &actionID}, func() error {
		sent[sandboxID] = append(sent[sandboxID], actionID)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("list sent actions: %w", err)
	}
	return sent, nil
}
