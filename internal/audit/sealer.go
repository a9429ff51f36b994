package audit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/mod/sumdb/tlog"

	"paddock/internal/base/auditlog"
	"paddock/internal/base/database"
	"paddock/internal/base/metrics"
	"paddock/internal/base/periodic"
	"paddock/internal/base/priority"
	"paddock/jobs"
)

const (
	// sealInterval trades the time in which an edit would go unseen against the cost of a leaf and a checkpoint.
	sealInterval = 2 * time.Second
	// passSize is about how many records one commit seals.
	passSize = 2000
	// damagedPause is how long a log that no longer matches its checkpoint is left alone.
	damagedPause = 30 * time.Second
)

var reasons = map[string]auditlog.Reason{
	"written": auditlog.Written, "read back": auditlog.ReadBack, "replaced": auditlog.Replaced, "finalized": auditlog.Finalized,
}

// Sealer adds what has been written to its owner's log, and signs checkpoints. It runs in every worker, and one
// at a time does the work. It takes no lock that signing or landing waits for.
type Sealer struct {
	db      database.DB
	key     auditlog.CheckpointKey
	metrics *metrics.Metrics
	logger  *slog.Logger
	// damaged has the owners whose log must not be extended, and when that was last found.
	damaged map[string]time.Time
}

func NewSealer(deps jobs.Deps, key auditlog.CheckpointKey) *Sealer {
	return &Sealer{db: database.Of(deps.Store), key: key, metrics: deps.Metrics, logger: deps.Logger, damaged: map[string]time.Time{}}
}

// Run seals until ctx ends.
func (s *Sealer) Run(ctx context.Context) error {
	signer, err := auditlog.NewSigner(s.key)
	if err != nil {
		return fmt.Errorf("make the checkpoint key: %w", err)
	}
	s.logger.Info("sealing history", "checkpointKey", signer.Public)
	periodic.Task{Name: "sealing history", Interval: sealInterval, Logger: s.logger, Do: func(ctx context.Context) (bool, error) {
		return s.pass(ctx, signer)
	}}.Run(priority.WithTier(ctx, priority.Signed))
	return nil
}

func (s *Sealer) pass(ctx context.Context, signer *auditlog.Signer) (more bool, err error) {
	var oldest *time.Duration
	if err := s.db.QueryRow(ctx, `SELECT now() - min(noted_at) FROM unsealed`).Scan(&oldest); err != nil {
		return false, err
	}
	if oldest == nil {
		s.metrics.SetUnsealedAge(0)
		return false, nil
	}
	s.metrics.SetUnsealedAge(*oldest)
	maps.DeleteFunc(s.damaged, func(_ string, found time.Time) bool { return time.Since(found) > damagedPause })
	var sealed int
	err = pgx.BeginFunc(ctx, s.db, func(tx pgx.Tx) error {
		var (
			alone bool
			now   time.Time
		)
		if err := tx.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock('unsealed'::regclass::bigint), now()`).Scan(&alone, &now); err != nil || !alone {
			return err
		}
		work, err := s.take(ctx, tx)
		if err != nil {
			return err
		}
		more = work.size >= passSize
		sealed, err = s.seal(ctx, tx, signer, work, now)
		return err
	})
	if errors.Is(err, errDamaged) {
		return true, nil // The next pass leaves that owner out.
	}
	if err == nil {
		s.metrics.Sealed(sealed)
	}
	return more, err
}

// work is what one pass has taken from the table unsealed.
type work struct {
	size int
	// reasons has an id's reason. Written wins over ReadBack.
	reasons    map[auditlog.ID]auditlog.Reason
	records    [][16]byte
	operations []int64
	oldest     time.Time
	// marks are the entries without digests, by owner.
	marks map[string][]auditlog.Entry
}

// take goes from the newest, so that the backlog of an upgrade does not hold up today's records.
func (s *Sealer) take(ctx context.Context, tx pgx.Tx) (*work, error) {
	rows, _ := tx.Query(ctx, `
		DELETE FROM unsealed WHERE ctid = ANY(ARRAY(
			SELECT ctid FROM (
				SELECT ctid, sum(size) OVER (ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS before FROM (
					SELECT ctid, cardinality(record_ids) + cardinality(operation_ids) AS size FROM unsealed
					WHERE owner_address <> ALL(coalesce($2::text[], '{}')) ORDER BY noted_at DESC LIMIT $1::integer) newest) counted
			WHERE coalesce(before, 0) < $1))
		RETURNING owner_address, reason, coalesce(oldest, now()), record_ids, operation_ids`, passSize, slices.Collect(maps.Keys(s.damaged)))
	w := &work{reasons: map[auditlog.ID]auditlog.Reason{}, marks: map[string][]auditlog.Entry{}}
	var (
		owner, reasonText string
		oldest            time.Time
		recordIDs         [][16]byte
		operationIDs      []int64
	)
	_, err := pgx.ForEachRow(rows, []any{&owner, &reasonText, &oldest, &recordIDs, &operationIDs}, func() error {
		if w.size == 0 || oldest.Before(w.oldest) {
			w.oldest = oldest
		}
		w.size, w.operations = w.size+len(recordIDs)+len(operationIDs), append(w.operations, operationIDs...)
		reason := reasons[reasonText]
		for _, id := range recordIDs {
			if !reason.HasDigests() {
				w.marks[owner] = append(w.marks[owner], auditlog.Entry{ID: id, Reason: reason})
			} else if earlier, met := w.reasons[id]; met {
				w.reasons[id] = min(earlier, reason)
			} else {
				w.reasons[id], w.records = reason, append(w.records, id)
			}
		}
		return nil
	})
	return w, err
}

// seal passes over a record that has left history since: it is noted again when it comes back.
func (s *Sealer) seal(ctx context.Context, tx pgx.Tx, signer *auditlog.Signer, w *work, now time.Time) (sealed int, err error) {
	// This is read before the records, so that one whose fork is dropped in between is not sealed as final.
	var provisional [][16]byte
	if err := tx.QueryRow(ctx, `SELECT ARRAY(SELECT action_id FROM unfinalized_deposits)`).Scan(&provisional); err != nil {
		return 0, err
	}
	for _, id := range provisional {
		if reason, met := w.reasons[id]; met && reason == auditlog.Written {
			w.reasons[id] = auditlog.Provisional
		}
	}
	rows, err := records.read(ctx, s.db, tx, "false", `FROM history a WHERE a.id = ANY($1) AND a.created_at >= $2`, w.records, w.oldest)
	if err != nil {
		return 0, err
	}
	if len(w.operations) > 0 {
		logged, err := operations.read(ctx, s.db, tx, "false", `FROM owner_log a WHERE a.id = ANY($1)`, w.operations)
		if err != nil {
			return 0, err
		}
		rows = append(rows, logged...)
	}
	byOwner := map[string]map[auditlog.Month][]auditlog.Entry{}
	add := func(owner string, month auditlog.Month, entries ...auditlog.Entry) {
		if byOwner[owner] == nil {
			byOwner[owner] = map[auditlog.Month][]auditlog.Entry{}
		}
		byOwner[owner][month] = append(byOwner[owner][month], entries...)
	}
	for _, r := range rows {
		add(r.owner, auditlog.MonthOf(r.createdAt), auditlog.Entry{ID: r.id, Reason: w.reasons[r.id], Digests: r.Digests()})
	}
	for owner, entries := range w.marks {
		add(owner, auditlog.MonthOf(now), entries...)
	}
	trees, err := s.trees(ctx, tx, signer, slices.Collect(maps.Keys(byOwner)))
	if err != nil {
		return 0, err
	}
	batch := &pgx.Batch{}
	for owner, months := range byOwner {
		var leaves [][]byte
		for month, entries := range months {
			leaves = append(leaves, auditlog.Leaf{SealedAt: now, Month: month, Entries: entries}.Encode())
		}
		if err := queueLeaves(batch, signer, owner, trees[owner], leaves); err != nil {
			return 0, err
		}
	}
	return len(rows), tx.SendBatch(ctx, batch).Close()
}

var errDamaged = errors.New("a log does not match its checkpoint")

// trees gives each owner's tree, having checked it against the last checkpoint. Without that check a worker would put
// its signature to whatever someone had written there.
func (s *Sealer) trees(ctx context.Context, tx pgx.Tx, signer *auditlog.Signer, owners []string) (map[string]*auditlog.Tree, error) {
	trees := map[string]*auditlog.Tree{}
	for _, owner := range owners {
		trees[owner] = &auditlog.Tree{}
	}
	var (
		owner, checkpoint string
		edge              []byte
		lastPosition      *int64
		damage            error
	)
	rows, _ := tx.Query(ctx, `
		SELECT owner_address, checkpoint, edge, (SELECT max(position) FROM audit_leaves WHERE log_id = l.id) FROM audit_logs l WHERE owner_address = ANY($1)`, owners)
	_, err := pgx.ForEachRow(rows, []any{&owner, &checkpoint, &edge, &lastPosition}, func() error {
		tree, err := resume(signer, owner, checkpoint, edge)
		if err == nil && lastPosition != nil && *lastPosition >= tree.Size() {
			err = errors.New("it has leaves past its checkpoint")
		}
		if trees[owner] = tree; err != nil {
			s.damaged[owner], damage = time.Now(), errDamaged
			s.logger.Error("an owner's audit log is damaged, so nothing more is sealed in it", "owner", owner, "error", err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return trees, damage
}

func resume(signer *auditlog.Signer, owner, checkpoint string, edge []byte) (tree *auditlog.Tree, err error) {
	var signed, head tlog.Tree
	if signed, err = auditlog.OpenCheckpoint(checkpoint, signer.Public, owner); err != nil {
		return nil, fmt.Errorf("its checkpoint is false: %w", err)
	}
	if tree, err = auditlog.ResumeTree(signed.N, edge); err != nil {
		return nil, err
	}
	if head, err = tree.Head(); err == nil && head != signed {
		err = errors.New("its hashes do not give the root that was signed")
	}
	return tree, err
}

func queueLeaves(batch *pgx.Batch, signer *auditlog.Signer, owner string, tree *auditlog.Tree, leaves [][]byte) error {
	first := tree.Size()
	for _, leaf := range leaves {
		if err := tree.Append(leaf); err != nil {
			return err
		}
	}
	head, err := tree.Head()
	if err != nil {
		return err
	}
	checkpoint, err := signer.Checkpoint(owner, head)
	if err != nil {
		return err
	}
	// An upsert would draw a number from the sequence each time.
	log := `UPDATE audit_logs SET key = $2, checkpoint = $3, edge = $4 WHERE owner_address = $1`
	if first == 0 {
		log = `INSERT INTO audit_logs (owner_address, key, checkpoint, edge) VALUES ($1, $2, $3, $4)`
	}
	batch.Queue(`
		WITH log AS (`+log+` RETURNING id)
		INSERT INTO audit_leaves (log_id, position, leaf)
		SELECT log.id, $5::bigint + number - 1, leaf FROM log, unnest($6::bytea[]) WITH ORDINALITY new (leaf, number)`,
		owner, signer.Public, checkpoint, tree.Edge(), first, leaves)
	return nil
}
