package holdings_test

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/internal/dev/localnet"
	"paddock/internal/holdings"
	"paddock/internal/testkit/localnettest"
	"paddock/internal/testkit/testenv"
	"paddock/sandbox"
	"paddock/store"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var sharedChain = sync.OnceValues(func() (*localnet.Chain, error) {
	local, err := localnet.Start(context.Background(), localnet.Config{SlotTime: localnettest.SlotTime})
	if err == nil {
		testenv.AtExit(func() { _ = local.Close() })
	}
	return local, err
})

// world is a database and a node of one test's own, on the shared chain.
type world struct {
	testing.TB
	chain    *localnet.Chain
	node     *localnet.Endpoint
	client   *rpc.Client
	store    *store.Store
	db       *pgxpool.Pool
	registry *chain.Registry
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	return openWorld(t)
}

func openWorld(t testing.TB) *world {
	w := &world{TB: t}
	var err error
	w.chain, err = sharedChain()
	localnettest.Check(t, err)
	w.node, err = w.chain.NewEndpoint()
	require.NoError(t, err)
	w.client, err = rpc.New(rpc.Config{URLs: []string{w.node.URL()}, Timeout: time.Minute, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(w.client.Close)
	url := testenv.Postgres(t)
	w.store, err = store.Open(t.Context(), store.Config{URL: url, MaxConns: 4})
	require.NoError(t, err)
	t.Cleanup(w.store.Close)
	w.db, err = pgxpool.New(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(w.db.Close)
	w.registry, err = chain.LoadRegistry("")
	require.NoError(t, err)
	return w
}

func (w *world) service(config holdings.Config) *holdings.Service {
	config.Logger = slog.New(slog.DiscardHandler)
	return holdings.New(w.store, w.client, w.registry, nil, config)
}

// run keeps a service's background work going until the test ends.
func (w *world) run(service *holdings.Service) {
	done := make(chan error)
	go func() { done <- service.Run(w.Context()) }()
	w.Cleanup(func() { require.NoError(w, <-done) })
}

func (w *world) exec(sql string, args ...any) {
	w.Helper()
	_, err := w.db.Exec(w.Context(), sql, args...)
	require.NoError(w, err)
}

func (w *world) count(sql string, args ...any) (n int) {
	w.Helper()
	require.NoError(w, w.db.QueryRow(w.Context(), sql, args...).Scan(&n))
	return n
}

type box struct {
	id     uuid.UUID
	wallet solana.PublicKey
}

func (w *world) sandboxAt(wallet solana.PublicKey) box {
	b := box{uuid.New(), wallet}
	w.exec(`INSERT INTO sandboxes (id, owner_address, name, wallet_address) VALUES ($1, 'owner', $2, $2)`, b.id, wallet.String())
	return b
}

func (w *world) sandbox(lamports uint64) box {
	b := w.sandboxAt(newAddress())
	w.fund(b, lamports)
	return b
}

func (w *world) fund(b box, lamports uint64) {
	w.Helper()
	_, err := w.chain.Airdrop(b.wallet, lamports)
	require.NoError(w, err)
}

// give sends the sandbox a new token.
func (w *world) give(b box, options localnet.MintOptions, amount uint64) solana.PublicKey {
	w.Helper()
	mint, err := w.chain.CreateMint(options)
	require.NoError(w, err)
	_, err = w.chain.MintTo(mint, b.wallet, amount)
	require.NoError(w, err)
	return mint
}

// landed records, as the indexer does, that each sandbox has just had an action land that called a program.
func (w *world) landed(program solana.PublicKey, ids ...uuid.UUID) (slot uint64) {
	slot = w.chain.Slot()
	var records []store.External
	for _, id := range ids {
		records = append(records, store.External{ID: uuid.New(), SandboxID: id, Owner: "owner", Record: sandbox.Record{
			CreatedAt: time.Now(), Status: sandbox.StatusLanded, Slot: slot,
			Effects: sandbox.Effects{Programs: []sandbox.ProgramRef{{ProgramID: program.String()}}},
		}})
	}
	_, err := w.store.AddExternal(w.Context(), records)
	require.NoError(w, err)
	w.exec(`
		INSERT INTO sandbox_activity (sandbox_id, last_landed_slot) SELECT unnest($1::uuid[]), $2
		ON CONFLICT (sandbox_id) DO UPDATE SET last_landed_slot = excluded.last_landed_slot`, ids, slot)
	return slot
}

func (w *world) read(service *holdings.Service, b box) *sandbox.Holdings {
	w.Helper()
	read, err := service.Read(w.Context(), b.id, false)
	require.NoError(w, err)
	return read
}

// reads counts the node's calls that read accounts.
func (w *world) reads() int {
	calls := w.node.Calls()
	return calls["getMultipleAccounts"] + calls["getTokenAccountsByOwner"] + calls["getProgramAccounts"]
}

func newAddress() (address solana.PublicKey) {
	_, _ = rand.Read(address[:])
	return address
}

func tokenAccount(mint, owner solana.PublicKey, amount uint64) *localnet.Account {
	data := make([]byte, 165)
	copy(data, mint[:])
	copy(data[32:], owner[:])
	binary.LittleEndian.PutUint64(data[64:], amount)
	data[108] = 1
	return &localnet.Account{Lamports: 2_039_280, Owner: solana.TokenProgramID, Data: data}
}

func mintAccount(decimals uint8) *localnet.Account {
	data := make([]byte, 82)
	data[44], data[45] = decimals, 1
	return &localnet.Account{Lamports: 1_461_600, Owner: solana.TokenProgramID, Data: data}
}
