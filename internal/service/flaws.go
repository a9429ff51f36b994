package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"

	"paddock/chain"
)

// A server that is slow to answer a look for flaws holds up the start no longer than this.
const flawTimeout = 5 * time.Second

// A Flaw is something that a server lacks, though it answers. A look that gets no clear answer finds none.
type Flaw struct {
	flag, problem, remedy string
	// Grave says that some part of Paddock does not work, or is not safe, with the flaw.
	Grave bool
}

func (f Flaw) String() string {
	return Blame(f.flag, fmt.Errorf("%s; %s", f.problem, f.remedy)).Error()
}

// ProgramFlaws names the built-in venues that gave way to the operator's programs.
func ProgramFlaws(registry *chain.Registry) (flaws []Flaw) {
	for _, reason := range registry.SwitchedOff() {
		flaws = append(flaws, Flaw{flag: "programs-dir", problem: reason, remedy: "to use the venue, change or remove the folder that collides"})
	}
	return flaws
}

// DatabaseFlaws looks for a pooler that shares server sessions among its clients.
func DatabaseFlaws(ctx context.Context, address string) []Flaw {
	if shared, err := sharesSessions(ctx, address); err != nil || !shared {
		return nil
	}
	return []Flaw{{
		flag: "database-url", Grave: true,
		problem: "it leads to a transaction-mode pooler, which drops the session settings that keep commits durable and locks short, and the migration lock",
		remedy:  "use the database's direct address, or a pooler in session mode",
	}}
}

// sharesSessions asks two connections in turn which server process they have. Each must always name its own. It sets
// and prepares nothing, since a pooler would leave that to some other client.
func sharesSessions(ctx context.Context, address string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, flawTimeout)
	defer cancel()
	config, err := pgxpool.ParseConfig(address)
	if err != nil {
		return false, err
	}
	var conns [2]*pgconn.PgConn
	for i := range conns {
		if conns[i], err = pgconn.ConnectConfig(ctx, &config.ConnConfig.Config); err != nil {
			return false, err
		}
		defer func() { _ = conns[i].Close(ctx) }()
	}
	users := map[string]int{}
	for _, i := range []int{0, 0, 1, 1, 0, 1} {
		results, err := conns[i].Exec(ctx, "SELECT pg_backend_pid()").ReadAll()
		if err != nil {
			return false, err
		}
		process := string(results[0].Rows[0][0])
		if user, seen := users[process]; seen && user != i {
			return true, nil
		}
		users[process] = i
	}
	return len(users) > len(conns), nil
}

// These do what asynq's scripts do, and write nothing. The first reads a key that it has not declared.
var (
	queueScript  = redis.NewScript(`return redis.call("EXISTS", KEYS[1] .. ":task")`)
	memoryScript = redis.NewScript(`return redis.call("MEMORY", "USAGE", KEYS[1])`)
)

// RedisFlaws looks for a server that refuses asynq's scripts.
func RedisFlaws(ctx context.Context, client redis.UniversalClient) []Flaw {
	ctx, cancel := context.WithTimeout(ctx, flawTimeout)
	defer cancel()
	keys := []string{"asynq:{check}"}
	if err := queueScript.Run(ctx, client, keys).Err(); isRefusal(err) {
		return []Flaw{{
			flag: "redis-url", Grave: true,
			problem: fmt.Sprintf("it refuses asynq's scripts (%v), so each action waits for the sweeper and no webhook is delivered", err),
			remedy:  "allow this user EVAL and EVALSHA on the keys asynq:*, or use another server",
		}}
	}
	if isRefusal(memoryScript.Run(ctx, client, keys).Err()) {
		return []Flaw{{
			flag:    "redis-url",
			problem: "it refuses MEMORY USAGE in asynq's scripts, so asynq's own tools cannot show the queues",
			remedy:  "Paddock works without it",
		}}
	}
	return nil
}

// isRefusal reports whether the server itself said no, for a reason that will not pass.
func isRefusal(err error) bool {
	_, fromServer := errors.AsType[redis.Error](err)
	return fromServer && !errors.Is(err, redis.Nil) && !slices.ContainsFunc([]string{"LOADING", "BUSY", "CLUSTERDOWN", "MASTERDOWN", "TRYAGAIN"},
		func(passing string) bool { return redis.HasErrorPrefix(err, passing) })
}
