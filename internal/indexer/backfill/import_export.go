package backfill

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/google/uuid"

	"paddock/internal/base/exportfile"
	"paddock/internal/base/fastjson"
)

// ImportExport puts back the records of a file that retention wrote, as they were. It asks the node nothing.
func (b *Backfill) ImportExport(ctx context.Context, file io.ReadSeeker) (*Summary, error) {
	t := b.newTally("import")
	return t.finish(b.importExport(ctx, t, file))
}

// exportedLine is a record, and as much of it as says whether it is wanted.
type exportedLine struct {
	ID        uuid.UUID `json:"id"`
	SandboxID uuid.UUID `json:"sandboxId"`
	Owner     string    `json:"owner"`
	CreatedAt time.Time `json:"createdAt"`
	text      json.RawMessage
}

func (b *Backfill) importExport(ctx context.Context, t *tally, file io.ReadSeeker) error {
	only, err := b.onlySandbox(ctx)
	if err != nil {
		return err
	}
	if err := countRecords(t, file, exportfile.Read); err != nil {
		return err
	}
	var page []exportedLine
	for text, err := range exportfile.Read(file) {
		line := exportedLine{text: text}
		if err == nil {
			err = fastjson.Unmarshal(text, &line)
		}
		if err != nil {
			return fmt.Errorf("read the file: %w", err)
		}
		if (only.ID != uuid.Nil && line.SandboxID != only.ID) || !b.Scope.covers(line.CreatedAt) {
			t.skipped(1)
		} else if page = append(page, line); len(page) == pageSize {
			if err := b.putBack(ctx, t, page); err != nil {
				return err
			}
			page = nil
		}
	}
	return b.putBack(ctx, t, page)
}

func (b *Backfill) putBack(ctx context.Context, t *tally, page []exportedLine) error {
	var ids, sandboxIDs []uuid.UUID
	for _, line := range page {
		ids, sandboxIDs = append(ids, line.ID), append(sandboxIDs, line.SandboxID)
	}
	recorded, err := b.Store.RecordedIDs(ctx, ids)
	if err != nil {
		return err
	}
	boxes, err := b.Store.SandboxesByID(ctx, sandboxIDs)
	if err != nil {
		return err
	}
	var lacking []json.RawMessage
	for _, line := range page {
		switch box, known := boxes[line.SandboxID]; {
		case !known || box.Owner != line.Owner:
			t.failed(line.SandboxID, "", errors.New("this database has no such sandbox"))
		case slices.Contains(recorded, line.ID):
			t.unchanged(1)
		default:
			lacking = append(lacking, line.text)
		}
	}
	added := len(lacking)
	if added > 0 && !b.DryRun {
		if added, err = b.Store.AddExported(ctx, lacking); err != nil {
			return err
		}
	}
	t.changed(added)
	t.unchanged(len(lacking) - added)
	return nil
}
