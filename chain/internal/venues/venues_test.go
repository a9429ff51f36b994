package venues_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/chain/internal/build"
	"paddock/chain/internal/idl"
	"paddock/chain/internal/onchain"
	"paddock/sandbox"
)

// Tip Jar is a made-up venue. Its one function gives a multiple of the usual tip, which the jar's account states.
var (
	tipJar    = solana.MustPublicKeyFromBase58("TipJar1111111111111111111111111111111111111")
	usualTips = &build.Cache[solana.PublicKey, uint64]{Lifetime: time.Hour}
)

func init() {
	build.Register(build.Venue{
		Name: "tipjar",
		Files: fstest.MapFS{
			"programs/tipjar/idl.json": {Data: []byte(`{
				"address": "` + tipJar.String() + `", "metadata": {"name": "tip_jar"},
				"instructions": [{
					"name": "give", "discriminator": [1], "args": [{"name": "lamports", "type": "u64"}],
					"accounts": [{"name": "giver", "writable": true, "signer": true}, {"name": "jar", "writable": true}]
				}],
				"accounts": [{"name": "Jar", "discriminator": [9]}],
				"types": [{"name": "Jar", "type": {"kind": "struct", "fields": [{"name": "usual", "type": "u8"}, {"name": "keeper", "type": "pubkey"}]}}]
			}`)},
			"programs/tipjar/policy.json": {Data: []byte(`{
				"name": "Tip Jar", "safe": ["give"], "instructions": {"give": {}},
				"positions": [{"account": "Jar", "ownerField": "keeper", "label": "Jar"}]
			}`)},
		},
		Programs: map[solana.PublicKey]build.Code{tipJar: {
			Functions: []build.Function{{Name: "tip", Example: `{"jar":"<jar>","times":2}`, Forms: []string{"give"}, Add: tip}},
			DescribePosition: func(_ context.Context, _ onchain.Reader, _ uint64, _ *idl.IDL, data []byte) (map[string]any, error) {
				return map[string]any{"generous": data[1] > 5}, nil
			},
		}},
	})
}

func tip(c *build.Call) error {
	var input struct {
		Jar   string
		Times uint64
	}
	if err := c.ReadInput(&input); err != nil {
		return err
	}
	jar, err := c.InputAddress("jar", input.Jar)
	if err != nil {
		return err
	}
	usual, ok := usualTips.Get(c, jar)
	if !ok {
		record, err := c.RecordOf(tipJar, "Jar", jar)
		if err != nil {
			return err
		}
		usual = record.Uint("usual")
		usualTips.Put(c, jar, usual)
	}
	step, err := c.Step(tipJar, build.Accounts{"jar": jar}, c.Function.Forms...)
	if err != nil {
		return err
	}
	return c.AddWith(step, usual*input.Times)
}

var wallet, jar = solana.PublicKey{1}, solana.PublicKey{2}

// oneJar is a chain that holds only the jar.
type oneJar struct{ usual byte }

func (c *oneJar) account() *chain.Account {
	return &chain.Account{Address: jar, Owner: tipJar, Data: append([]byte{9, c.usual}, wallet[:]...)}
}

func (c *oneJar) Accounts(_ context.Context, _ uint64, addresses ...solana.PublicKey) ([]*chain.Account, uint64, error) {
	accounts := make([]*chain.Account, len(addresses))
	for i, address := range addresses {
		if address == jar {
			accounts[i] = c.account()
		}
	}
	return accounts, 1, nil
}

func (c *oneJar) ProgramAccounts(context.Context, uint64, solana.PublicKey, ...chain.Filter) ([]*chain.Account, uint64, error) {
	return []*chain.Account{c.account()}, 1, nil
}

func (*oneJar) TokenAccounts(context.Context, uint64, solana.PublicKey, solana.PublicKey) ([]*chain.Account, uint64, error) {
	return nil, 0, errors.ErrUnsupported
}

func TestRegister_NewVenueNeedsNoOtherChange(t *testing.T) {
	t.Parallel()
	registry, err := chain.LoadRegistry("")
	require.NoError(t, err)
	action, err := sandbox.ParseAction([]byte(`{"action":"call","args":{"program":"tip jar","function":"Tip","input":{"jar":"` + jar.String() + `","times":3}}}`))
	require.NoError(t, err)
	requireTip := func(want byte, builder *chain.Builder, fresh bool, why string) {
		t.Helper()
		built, err := builder.Plan(t.Context(), chain.PlanRequest{Action: action, Wallet: wallet, Fresh: fresh})
		require.NoError(t, err)
		accounts := solana.AccountMetaSlice{solana.Meta(wallet).WRITE().SIGNER(), solana.Meta(jar).WRITE()}
		require.Equal(t, []solana.Instruction{solana.NewInstruction(tipJar, accounts, []byte{1, want, 0, 0, 0, 0, 0, 0, 0})}, built, why)
	}
	node := &oneJar{usual: 5}
	builder := chain.NewBuilder(registry, node)
	requireTip(15, builder, false, "the function reads the jar")
	node.usual = 7
	requireTip(15, builder, false, "the venue's cache serves the next plan")
	requireTip(21, chain.NewBuilder(registry, node), false, "another builder has its own cache")
	requireTip(21, builder, true, "a fresh plan passes the cache by")

	refusal := sandbox.Refuse(sandbox.CodeProgramNotAllowlisted, "No tips.")
	_, err = builder.Plan(t.Context(), chain.PlanRequest{Action: action, Wallet: wallet, Screen: func(_ solana.PublicKey, instruction string) *sandbox.Refusal {
		return map[string]*sandbox.Refusal{"give": refusal}[instruction]
	}})
	require.Same(t, refusal, err, "the rules screen what a venue adds")

	program, _ := registry.ByID(tipJar)
	require.Equal(t, "tip", program.Guide([]string{"give"}, func(string) bool { return false }).Functions[0].Name)
	positions, err := program.Positions(t.Context(), node, 0, wallet)
	require.NoError(t, err)
	require.Equal(t, map[string]any{"generous": true}, positions[0].Decoded)
}

func TestRegister_RefusesAProgramOfAnotherVenue(t *testing.T) {
	t.Parallel()
	require.Panics(t, func() {
		build.Register(build.Venue{Name: "copy", Programs: map[solana.PublicKey]build.Code{tipJar: {}}})
	})
}

func TestVenues_EveryFolderIsImported(t *testing.T) {
	t.Parallel()
	folders, err := filepath.Glob("*/programs")
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	var registered []string
	for _, venue := range build.Venues() {
		registered = append(registered, filepath.Join(venue.Name, "programs"))
	}
	require.Subset(t, registered, folders, "import the venue in venues.go, and name it as its folder")
}
