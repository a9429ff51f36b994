package auditlog

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"paddock/sandbox"
)

// sealed is what the log says of one id, over all its entries.
type sealed struct {
	// The fixed digest is that of the first entry, so that sealing an edited record again does not hide the edit.
	Digests
	month Month
	// firstAt and lastAt are in microseconds. They are zero for an id whose entries have no digests.
	firstAt, lastAt int64
	// fromFile means that the first entry came of reading an exported file back.
	fromFile            bool
	replaced, corrected bool
	// provisional is of the first entry alone, so that no later one can excuse a removal.
	provisional, finalized bool
	// listed is set once the record has been met in history.
	listed bool
}

// reading is an owner's log, as far as it has been read.
type reading struct {
	source Source
	tree   Tree
	next   int64
	ids    map[ID]*sealed
	last   *AuditLeaves
	// began is when the first leaf was sealed.
	began time.Time

	// pinned is the head at the last verification. rootWhenPinned is the root that today's leaves give at that size.
	pinned         tlog.Tree
	rootWhenPinned tlog.Hash
	// damage is the first thing found wrong with the leaves.
	damage string
}

// catchUp reads the leaves that are new since its last call.
func (r *reading) catchUp(ctx context.Context) error {
	for {
		page, err := r.source.Log(ctx, r.next)
		if err != nil {
			return err
		}
		from := r.next
		for _, leaf := range page.Leaves {
			if err := r.add(leaf); err != nil {
				return err
			}
		}
		if r.last = page; !page.More || r.next <= from {
			return nil
		}
	}
}

func (r *reading) add(stored AuditLeaf) error {
	if stored.Position != r.next {
		r.damaged("Leaf %d of the log is gone.", r.next)
	}
	r.next = stored.Position + 1
	if err := r.tree.Append(stored.Data); err != nil {
		return err
	}
	if r.tree.Size() == r.pinned.N {
		head, err := r.tree.Head()
		if err != nil {
			return err
		}
		r.rootWhenPinned = head.Hash
	}
	leaf, err := DecodeLeaf(stored.Data)
	if err != nil {
		r.damaged("Leaf %d of the log cannot be read: %v.", stored.Position, err)
	}
	if r.began.IsZero() {
		r.began = leaf.SealedAt
	}
	for _, entry := range leaf.Entries {
		r.enter(leaf, entry)
	}
	return nil
}

func (r *reading) enter(leaf Leaf, entry Entry) {
	s := r.ids[entry.ID]
	if s == nil {
		s = &sealed{}
		r.ids[entry.ID] = s
	}
	switch {
	case entry.Reason == Replaced:
		s.replaced = true
		return
	case entry.Reason == Finalized:
		s.finalized = true
		return
	case s.firstAt == 0:
		s.provisional = entry.Reason == Provisional
		s.Digests, s.month, s.firstAt, s.fromFile = entry.Digests, leaf.Month, leaf.SealedAt.UnixMicro(), entry.Reason == ReadBack
	// A file is to bring a record back as it was, so it cannot correct one.
	case entry.Reason != ReadBack && entry.Outcome != s.Outcome:
		s.Outcome, s.corrected = entry.Outcome, true
	}
	s.lastAt = leaf.SealedAt.UnixMicro()
}

func (r *reading) damaged(format string, args ...any) {
	if r.damage == "" {
		r.damage = fmt.Sprintf(format, args...)
	}
}

// checkSoundness finds damage unless the leaves are the very ones that the checkpoint signs.
func (r *reading) checkSoundness() error {
	if r.last.Checkpoint == "" && r.tree.Size() == 0 {
		return nil
	}
	head, err := r.tree.Head()
	if err != nil {
		return err
	}
	switch signed, err := OpenCheckpoint(r.last.Checkpoint, r.last.Key, r.last.Owner); {
	case err != nil:
		r.damaged("The log's checkpoint is false: %v.", err)
	case signed.N != head.N:
		r.damaged("The log has %d leaves, and its checkpoint signs %d.", head.N, signed.N)
	case signed != head:
		r.damaged("A leaf of the log was changed: together they do not give the root that its checkpoint signs.")
	}
	return nil
}

// againstPin finds a log that, though it may be sound, is not the pinned one grown longer.
func (r *reading) againstPin(pin sandbox.AuditPin, restoredAt string) []sandbox.Finding {
	cause := "Restoring a backup does this, and so does hiding records."
	if restoredAt != "" {
		cause = "Your log says that a backup was restored at " + restoredAt + ", which does this: what was sealed after the backup is lost."
	}
	switch {
	case pin.Key != "" && r.last.Key != "" && pin.Key != r.last.Key:
		return []sandbox.Finding{{Kind: "key-changed", Detail: fmt.Sprintf(
			"The log is signed by %s, and the pinned key is %s. The key follows from the master key, so this is another deployment or a forgery.", r.last.Key, pin.Key)}}
	case r.tree.Size() < r.pinned.N:
		return []sandbox.Finding{{Kind: "cut-short", Detail: fmt.Sprintf(
			"The log had %d leaves at %s, and now has %d. %s", r.pinned.N, clock(pin.PinnedAt), r.tree.Size(), cause)}}
	case r.rootWhenPinned != r.pinned.Hash:
		return []sandbox.Finding{{Kind: "rewritten", Detail: fmt.Sprintf(
			"The log's first %d leaves are not those that it had at %s. %s", r.pinned.N, clock(pin.PinnedAt), cause)}}
	}
	return nil
}

// leastRetention is the shortest that an operator can set. No younger month is excused, whatever the database says.
const leastRetention = 7 * 24 * time.Hour

// retiredTo names the file that retention has moved a record to, if it has.
func (r *reading) retiredTo(id ID, s *sealed) string {
	if _, isOperation := id.Operation(); isOperation || time.Since((s.month+1).start()) < leastRetention {
		return ""
	}
	start := s.month.start()
	for _, span := range r.last.Retired {
		if !start.Before(span.From) && start.Before(span.Until) && s.lastAt < span.SealedBefore.UnixMicro() {
			return span.File
		}
	}
	return ""
}

func clock(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }
