package landing

import (
	"context"
	"errors"
	"fmt"

	lru "github.com/hashicorp/golang-lru/v2"

	"paddock/chain"
	"paddock/internal/base/panics"
	"paddock/jobs"
	"paddock/store"
)

// A deployment has one set of programs, or two while it is upgraded. Only a backfill meets more.
const cachedSets = 16

// programSets gives the guards for each set of programs that a worker has signed with.
type programSets struct {
	deps   jobs.Deps
	ownID  int64
	own    *jobs.Guards
	others *lru.Cache[int64, loadedSet]
}

// loadedSet keeps a failure too, since an archive that this build cannot load never will.
type loadedSet struct {
	guards *jobs.Guards
	err    error
}

func newProgramSets(deps jobs.Deps) *programSets {
	others, _ := lru.New[int64, loadedSet](cachedSets) // It fails only for a size below one.
	return &programSets{deps: deps, ownID: store.ProgramSetID(deps.Registry.Archive()), own: jobs.NewGuards(deps), others: others}
}

// guards uses this process's own programs for an id of zero, which an action of an older release has.
func (p *programSets) guards(ctx context.Context, id int64) (*jobs.Guards, error) {
	if id == 0 || id == p.ownID {
		return p.own, nil
	}
	set, cached := p.others.Get(id)
	if cached {
		return set.guards, set.err
	}
	archive, err := p.deps.Store.ProgramSet(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, fmt.Errorf("%w: %w", errUnknownTerms, err)
	}
	if err != nil {
		return nil, err
	}
	deps := p.deps
	if deps.Registry, err = panics.Value(func() (*chain.Registry, error) { return chain.LoadArchive(archive) }); err != nil {
		set.err = fmt.Errorf("%w: load program set %d: %w", errUnknownTerms, id, err)
	} else {
		set.guards = jobs.NewGuards(deps)
	}
	p.others.Add(id, set)
	return set.guards, set.err
}
