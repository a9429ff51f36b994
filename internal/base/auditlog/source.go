package auditlog

import (
	"context"
	"time"
)

// MaxLookup is how many ids one look-up takes.
const MaxLookup = 100

// Source is where a verification reads one owner's log and facts.
type Source interface {
	// Log gives leaves from a position on.
	Log(ctx context.Context, from int64) (*AuditLeaves, error)
	// List gives a page of the facts of all operations, and all records that have an outcome.
	List(ctx context.Context, cursor string) (facts []AuditFacts, next string, err error)
	// Look gives the facts under these ids, whether or not they have an outcome.
	Look(ctx context.Context, ids []string) ([]AuditFacts, error)
}

// AuditLeaves is some leaves of an owner's log, and how the log stands.
type AuditLeaves struct {
	Owner      string      `json:"owner"`
	Key        string      `json:"key" doc:"The workers' public key, as a signed note's verifier key. Empty until something is sealed."`
	Checkpoint string      `json:"checkpoint" doc:"The newest checkpoint, as a signed note."`
	Leaves     []AuditLeaf `json:"leaves"`
	More       bool        `json:"more" doc:"Further leaves follow. Otherwise the last one here is the checkpoint's last."`

	Now          time.Time         `json:"now" doc:"The database's clock."`
	WaitingSince *time.Time        `json:"waitingSince,omitempty" doc:"When the oldest write that is not yet sealed was made."`
	Retired      []AuditRetirement `json:"retired"`
}

type AuditLeaf struct {
	Position int64  `json:"position"`
	Data     []byte `json:"data"`
}

// AuditRetirement is a span of history that retention has moved to a file.
type AuditRetirement struct {
	From         time.Time `json:"from"`
	Until        time.Time `json:"until"`
	SealedBefore time.Time `json:"sealedBefore" doc:"A record of the span that was sealed after this came later, and is still in the database."`
	File         string    `json:"file"`
}
