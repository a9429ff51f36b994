package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"paddock/chain/rpc"
	"paddock/store"
)

// Outage is a failure that may pass by itself, as a wrong setting does not.
type Outage struct{ Cause error }

func (o Outage) Error() string { return o.Cause.Error() }
func (o Outage) Unwrap() error { return o.Cause }

// IsOutage reports whether waiting may cure the error.
func IsOutage(err error) bool {
	_, ok := errors.AsType[Outage](err)
	return ok
}

// ConnectDatabase connects to Postgres and changes nothing.
func ConnectDatabase(ctx context.Context, config store.Config) (*store.Store, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	st, err := store.Connect(ctx, config)
	_, network := errors.AsType[net.Error](err)
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	// Class 57 is a server that is starting or stopping, and 53 one that is full.
	if refused && (strings.HasPrefix(refusal.Code, "57") || strings.HasPrefix(refusal.Code, "53")) || !refused && (network || errors.Is(err, io.ErrUnexpectedEOF)) {
		err = Outage{err}
	}
	return st, Blame("database-url", err)
}

// CheckEndpoints gives the verdict on each RPC endpoint: nil, an Outage, or why it must not be used.
func CheckEndpoints(ctx context.Context, node *rpc.Client) []error {
	verdicts := node.Check(ctx)
	for i, endpoint := range node.Endpoints() {
		if verdicts[i] == nil {
			verdicts[i] = endpoint.CheckSimulation(ctx)
		}
		verdicts[i] = Blame("rpc-url", explainEndpoint(verdicts[i]))
	}
	return verdicts
}

func explainEndpoint(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, rpc.ErrWrongChain):
		return fmt.Errorf("%w; a database, and every endpoint used with it, belongs to one chain", err)
	case errors.Is(err, rpc.ErrUnsupported), errors.Is(err, rpc.ErrRejected):
		return fmt.Errorf("%w; the guard needs the simulations of Agave 3.1 or newer", err)
	}
	return Outage{err}
}

// MatchMasterKey compares a key's fingerprint with the database's, which is empty before a worker's first start.
func MatchMasterKey(fingerprint, stored string) error {
	if stored == "" || stored == fingerprint {
		return nil
	}
	return Blame("master-key-file", fmt.Errorf(
		"this master key (fingerprint %s) is not the one that the database's wallets derive from (%s)", fingerprint, stored))
}
