// Package shares divides a pool's connections among kinds of work and among owners, by the priority on each context.
//
//   - Control, which is the tier Owner, may take any connection, and some are kept for it alone.
//   - Reads that are made for an owner get half of the pool, and a time limit on each statement.
//   - One owner gets a part of that half for reads, and as many connections for control.
package shares

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"paddock/internal/base/priority"
)

// ReadTimeout is how long one statement of an owner's read may run.
const ReadTimeout = 5 * time.Second

// Shares makes work wait for its share before it asks the pool for a connection. It is the pool's tracer, which is
// the one hook that sees both the taking and the return of every connection.
type Shares struct {
	ordinary, reads gate
	perOwner        int

	mu     sync.Mutex
	owners map[ownerKey]*ownerGate
	// held has, for each connection that is out, the function that frees its places.
	held map[*pgx.Conn]func()
}

// gate lets in as many at once as its capacity, in the order of their arrival.
type gate chan struct{}

type ownerKey struct {
	owner string
	tier  priority.Tier
}

type ownerGate struct {
	gate
	users int
}

type leaveKey struct{}

// New divides a pool of the given size. A pool of one has nothing to keep back.
func New(size int) *Shares {
	ordinary := max(1, size-max(1, size/8))
	reads := max(1, min(size/2, ordinary-1))
	return &Shares{
		ordinary: make(gate, ordinary), reads: make(gate, reads), perOwner: (reads + 2) / 3,
		owners: map[ownerKey]*ownerGate{}, held: map[*pgx.Conn]func(){},
	}
}

func isOwnersRead(ctx context.Context) bool {
	return priority.TierOf(ctx) == priority.Read && priority.OwnerOf(ctx) != ""
}

// enter waits at each of the work's gates, the narrowest first. If ctx ends it stops, and the pool then refuses the work.
func (s *Shares) enter(ctx context.Context) (leave func()) {
	var gates []gate
	key, forget := ownerKey{priority.OwnerOf(ctx), priority.TierOf(ctx)}, func() {}
	if key.owner != "" && (key.tier == priority.Owner || key.tier == priority.Read) {
		var own gate
		own, forget = s.gateOf(key)
		gates = append(gates, own)
	}
	if isOwnersRead(ctx) {
		gates = append(gates, s.reads)
	}
	if key.tier != priority.Owner {
		gates = append(gates, s.ordinary)
	}
	entered := 0
	for entered < len(gates) && ctx.Err() == nil {
		select {
		case gates[entered] <- struct{}{}:
			entered++
		case <-ctx.Done():
		}
	}
	return func() {
		for _, passed := range gates[:entered] {
			<-passed
		}
		forget()
	}
}

// gateOf returns an owner's gate, which is kept until all its users have called forget.
func (s *Shares) gateOf(key ownerKey) (own gate, forget func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	shared := s.owners[key]
	if shared == nil {
		shared = &ownerGate{gate: make(gate, s.perOwner)}
		s.owners[key] = shared
	}
	shared.users++
	return shared.gate, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if shared.users--; shared.users == 0 {
			delete(s.owners, key)
		}
	}
}

// TraceAcquireStart waits for the work's share.
func (s *Shares) TraceAcquireStart(ctx context.Context, _ *pgxpool.Pool, _ pgxpool.TraceAcquireStartData) context.Context {
	return context.WithValue(ctx, leaveKey{}, s.enter(ctx))
}

// TraceAcquireEnd ties the share to the connection, or frees it if there is none.
func (s *Shares) TraceAcquireEnd(ctx context.Context, _ *pgxpool.Pool, data pgxpool.TraceAcquireEndData) {
	leave, _ := ctx.Value(leaveKey{}).(func())
	if data.Err != nil {
		leave()
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held[data.Conn] = leave
}

// TraceRelease frees a connection's share.
func (s *Shares) TraceRelease(_ *pgxpool.Pool, data pgxpool.TraceReleaseData) {
	s.mu.Lock()
	leave := s.held[data.Conn]
	delete(s.held, data.Conn)
	s.mu.Unlock()
	leave()
}

// TraceQueryStart does nothing. A tracer must have it.
func (*Shares) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	return ctx
}

// TraceQueryEnd does nothing. A tracer must have it.
func (*Shares) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

// LimitTime gives a connection the statement time-out of the work that is about to use it, if it has another.
func LimitTime(ctx context.Context, conn *pgx.Conn) error {
	const key = "reading"
	reading, notes := isOwnersRead(ctx), conn.PgConn().CustomData()
	if was, _ := notes[key].(bool); was == reading {
		return nil
	}
	statement := `RESET statement_timeout`
	if notes[key] = reading; reading {
		statement = fmt.Sprintf(`SET statement_timeout = %d`, ReadTimeout.Milliseconds())
	}
	_, err := conn.Exec(ctx, statement)
	return err
}
