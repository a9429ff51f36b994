package e2e

import (
	"crypto/sha256"
	"encoding/hex"
	"log/slog"
	"os"
	"slices"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/internal/audit"
	"paddock/internal/base/auditlog"
	"paddock/internal/keys"
	"paddock/internal/testkit/testenv"
	"paddock/jobs"
	"paddock/sandbox"
	"paddock/store"
)

// testdata/schema-5.sql is a dump of a local stack's database after a deposit, a buy, a refusal and a withdrawal.
// Neither it nor the values here may change: they stand for what users have stored.
func TestStored_Schema5_OpensWhole(t *testing.T) {
	t.Parallel()
	const (
		masterKey = "7a6891ce2450171b4a8c240be4b6d361acde0fe52daf092fc18dde294c9fe56e"
		agentKey  = "a4k_06c46675e7a17740b60eede1dabd7f916ba7ab844fd7fb875121c0b3e1ed278c"
		wallet    = "DXZFRs4Jg5RaaqfNTsnLvEdY3yKcy1QBkcBc7FSmW2QD"
		mint      = "Bv3MBdABiuydUycGuPjvU7K1BaGoUWBVbNPdcw5e67tG"
	)
	ctx, id := t.Context(), uuid.MustParse("122a4d18-755c-4be9-a7d6-9de5fde177f3")
	db := openDump(t, "testdata/schema-5.sql")

	callers, err := db.Callers(ctx, []store.Credential{{TokenHash: sha256.Sum256([]byte(agentKey)), Sandbox: store.Ref{Name: "demo"}}})
	require.NoError(t, err)
	require.True(t, callers[0].Granted)
	terms, err := db.Terms(ctx, []store.Access{{SandboxID: id, AgentID: callers[0].AgentID}})
	require.NoError(t, err)

	master, err := hex.DecodeString(masterKey)
	require.NoError(t, err)
	keyring, err := keys.New(master)
	require.NoError(t, err)
	fingerprint, err := db.Setting(ctx, store.SettingMasterKey)
	require.NoError(t, err)
	require.Equal(t, fingerprint, keyring.Fingerprint())
	require.Equal(t, wallet, keyring.Address(solana.MustPublicKeyFromBase58(terms[0].Owner), terms[0].Name).String())

	deps := jobs.Deps{Store: db}
	deps.Registry, err = chain.LoadRegistry("")
	require.NoError(t, err)
	deps.Cluster, err = db.Setting(ctx, store.SettingGenesisHash)
	require.NoError(t, err)
	rules, err := jobs.NewGuards(deps).Open(ctx, id, terms[0])
	require.NoError(t, err)
	require.EqualValues(t, 10_000_000_000, rules.Rules().Programs[0].SpendLimit.Lamports)

	ever := sandbox.Window{Meter: sandbox.ProgramMeter(rules.Rules().Programs[0].ProgramID), Seconds: 100 * sandbox.MaxWindowSeconds}
	usage, err := db.Usage(ctx, id, []sandbox.Window{ever}, []string{mint})
	require.NoError(t, err)
	require.Equal(t, []sandbox.Amount{103_484_880, 3_520_918_746_848}, []sandbox.Amount{usage.Settled[ever.Meter], usage.Acquired[mint]})

	records, _, err := db.History(ctx, store.HistoryQuery{HistoryScope: store.HistoryScope{SandboxID: id}, Limit: 10, IncludeRaw: true})
	require.NoError(t, err)
	require.Len(t, records, 4)
	require.Equal(t, []string{sandbox.ActionExternal, "100000000000"}, []string{records[3].Action, records[3].SolDelta.String()})
	require.Equal(t, "-500005000", records[0].SolDelta.String())
	require.Equal(t, sandbox.CodeDestinationNotAllowed, records[1].Code)
	require.Equal(t, "TradeEvent", records[2].Events[0].Name)
	bought, err := chain.ParseTransaction(records[2].Raw)
	require.NoError(t, err)
	require.Equal(t, records[2].Signature, bought.Signature.String())

	under, err := db.SignedUnder(ctx, []store.Sent{{ActionID: uuid.MustParse(records[2].ID), SandboxID: id, Signature: records[2].Signature}})
	require.NoError(t, err)
	require.True(t, under[0].Inferred)
	require.Equal(t, terms[0].RulesRevision, under[0].Terms.RulesRevision)
	require.True(t, usage.HoldsBought)

	deps.Logger = slog.New(slog.DiscardHandler)
	go func() { _ = audit.NewSealer(deps, keyring).Run(ctx) }()
	testenv.Eventually(t, "the old records to be sealed", func() bool {
		log, err := audit.NewReader(db, terms[0].Owner).Log(ctx, 0)
		require.NoError(t, err)
		sealed := map[string]bool{}
		for _, stored := range log.Leaves {
			leaf, err := auditlog.DecodeLeaf(stored.Data)
			require.NoError(t, err)
			for _, entry := range leaf.Entries {
				sealed[entry.ID.String()] = true
			}
		}
		return sealed["1"] && !slices.ContainsFunc(records, func(r sandbox.Record) bool { return !sealed[r.ID] })
	})
}

func openDump(t *testing.T, path string) *store.Store {
	t.Helper()
	dump, err := os.ReadFile(path)
	require.NoError(t, err)
	url := testenv.Postgres(t)
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), string(dump))
	require.NoError(t, err)
	db, err := store.Open(t.Context(), store.Config{URL: url})
	require.NoError(t, err)
	t.Cleanup(db.Close)
	return db
}
