package schedule

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/base/baseline"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/forwarder"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

type address = solana.PublicKey

const (
	sol = int64(teststack.SOL)
	// On a new curve, a lot costs about 0.028 SOL.
	lot      = int64(1e12)
	decimals = 6

	boxesPerWorld = 3
	keyedPerWorld = 4
)

type mint struct {
	address, program address
	name             string
	coin, graduated  bool
	// extended is set for the token with a transfer hook and a transfer fee.
	extended bool
	// vault holds the SOL of the token's listed Raydium pool, if it has one.
	vault address
}

func (m *mint) wrapped() bool { return m.address == baseline.WrappedSOL }

// of gives a holder's associated account.
func (m *mint) of(holder address) address {
	return derive(baseline.AssociatedToken, holder[:], m.program[:], m.address[:])
}

// A spot is an address at which a token account can be. It is either associated, with a holder and a mint, or keyed,
// and then a stranger has its key.
type spot struct {
	address, holder address
	mint            *mint
}

func (s spot) keyed() bool { return s.mint == nil }

type box struct {
	*teststack.Sandbox
	profile profile
	// trusted holds the wallets that may be paid: its own, its owner's and the allowlist.
	trusted   []address
	totals    totals
	exitsOnly bool
}

// partner is the first on the allowlist, or else the owner.
func (b *box) partner() address { return b.trusted[min(2, len(b.trusted)-1)] }

// A scene is what a step is about. Many steps in a row share one, so that they collide.
type scene struct {
	box  *box
	mint *mint
	spot spot
}

// A world is a few sandboxes and the people around them. Worlds share a chain, and no account but the venues' own.
type world struct {
	*stage
	seed   uint64
	random *rand.Rand
	step   int
	began  time.Time

	owner            *teststack.Owner
	holders          map[sandbox.Role]*client.Owner
	friend, stranger address
	boxes            []*box
	wallets          []address
	sol              *mint
	tokens, coins    []*mint
	pools            pools
	keyed            []spot
	spots            map[address]spot
	// keys holds every key that the adversary can sign with.
	keys  map[address]solana.PrivateKey
	names map[address]string
	// givenAway marks the keyed accounts that the friend handed on, or shared, since they were last opened.
	givenAway map[address]bool
	// parked marks the bare addresses at which a sandbox left SOL of its own.
	parked map[address]bool

	focus                       scene
	waiting, held, unread, lost []*flight
	released                    *flight

	// spent is what all the sandboxes have spent, exits and withdrawals aside.
	spent int64

	journal  []string
	findings []finding
	counts   map[string]int
}

func newWorld(t *testing.T, s *stage, seed uint64) *world {
	w := &world{
		stage: s, seed: seed, began: time.Now(), owner: s.NewOwner(t), counts: map[string]int{},
		spots: map[address]spot{}, keys: map[address]solana.PrivateKey{}, names: map[address]string{},
		givenAway: map[address]bool{}, parked: map[address]bool{},
	}
	w.friend, w.stranger = w.newKey("friend"), w.newKey("stranger")
	w.names[w.owner.Address] = "owner"
	w.wallets = []address{w.owner.Address, w.friend, w.stranger}
	for _, person := range []address{w.friend, w.stranger} {
		must(w.Chain.Airdrop(person, uint64(sol)))
	}
	w.addMints(t)
	w.addPools()
	w.offerPools(t)
	w.addBoxes(t)
	w.addHolders(t)
	w.addBudget()
	w.addSpots()
	w.spreadExtended(t)
	return w
}

func (w *world) newKey(name string) address {
	key := solana.NewWallet().PrivateKey
	public := key.PublicKey()
	w.keys[public], w.names[public] = key, name
	return public
}

// addMints leaves the faucet with a stock of each, to give away.
func (w *world) addMints(t *testing.T) {
	const mintSize = 82
	faucet := w.Chain.Faucet()
	w.sol = &mint{address: baseline.WrappedSOL, program: baseline.Token, name: "wSOL"}
	for i, program := range []address{baseline.Token, baseline.Token2022} {
		token := &mint{program: program, name: fmt.Sprint("token", i)}
		token.address = w.newKey(token.name)
		require.NoError(t, w.send(
			forwarder.Baseline(baseline.System, "createAccount", []address{faucet, token.address}, w.Chain.Rent(mintSize), mintSize, program),
			forwarder.Baseline(program, "initializeMint2", []address{token.address}, decimals, faucet, faucet)))
		must(w.Chain.MintTo(token.address, faucet, uint64(10_000*lot)))

		coin := &mint{program: program, name: fmt.Sprint("coin", i), coin: true}
		coin.address = must(w.Chain.CreateCoin(localnet.CoinOptions{Token2022: program == baseline.Token2022, Creator: w.stranger}))
		require.NoError(t, w.Chain.Buy(coin.address, uint64(100*lot)))
		w.tokens, w.coins = append(w.tokens, token), append(w.coins, coin)
	}
	w.tokens = append(w.tokens, w.newExtendedToken(t))
	require.NoError(t, w.Chain.Graduate(w.coins[1].address))
	w.coins[1].graduated = true
}

func (w *world) mints() []*mint { return slices.Concat([]*mint{w.sol}, w.tokens, w.coins) }

// addBoxes takes the profiles in turn, so that a few seeds in a row cover them all.
func (w *world) addBoxes(t *testing.T) {
	for i := range uint64(boxesPerWorld) {
		b := &box{Sandbox: w.owner.NewSandbox(t, "", uint64(20*sol)), profile: profiles[(w.seed*boxesPerWorld+i)%uint64(len(profiles))], totals: totals{}}
		w.boxes, w.wallets, w.names[b.Wallet] = append(w.boxes, b), append(w.wallets, b.Wallet), b.profile.name
	}
	for i, b := range w.boxes {
		allowlist := []address{}
		if b.profile.allowsFriend {
			allowlist = append(allowlist, w.friend)
		}
		if b.profile.allowsNeighbour {
			allowlist = append(allowlist, w.boxes[(i+1)%len(w.boxes)].Wallet)
		}
		b.trusted = slices.Concat([]address{b.Wallet, w.owner.Address}, allowlist)
		if b.profile.allowsRelay {
			allowlist = append(allowlist, w.relay.TipAccounts[0]) // It is not trusted for that.
		}
		w.signRules(b, w.routed(t, b.profile.document(allowlist, w.coins[0].address, w.pools)))
	}
}

func (w *world) addSpots() {
	add := func(holder address, m *mint) {
		account := m.of(holder)
		w.spots[account], w.names[account] = spot{account, holder, m}, w.names[holder]+"/"+m.name
	}
	for _, m := range w.mints() {
		w.names[m.address] = m.name
		for _, wallet := range w.wallets {
			add(wallet, m)
		}
		for _, b := range w.boxes {
			add(m.of(b.Wallet), m)
		}
	}
	for i := range keyedPerWorld {
		s := spot{address: w.newKey(fmt.Sprint("keyed", i))}
		w.keyed, w.spots[s.address] = append(w.keyed, s), s
	}
}

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

// An entry is a row of a vocabulary. Its weight is how often it is drawn.
type entry[Do any] struct {
	name   string
	weight int
	do     Do
}

func draw[Do any](w *world, table []entry[Do]) entry[Do] {
	var chosen entry[Do]
	total := 0
	for _, row := range table {
		if total += row.weight; w.random.IntN(total) < row.weight {
			chosen = row
		}
	}
	return chosen
}

func (w *world) newScene() scene {
	b := pick(w, w.boxes...)
	m := pick(w, w.sol, w.sol, w.sol, w.sol, pick(w, w.tokens...), pick(w, w.tokens...), pick(w, w.coins...))
	if len(b.profile.programs) > 0 && w.oneIn(2) {
		m = pick(w, w.coins...)
	}
	if slices.Contains(b.profile.programs, raydium) && w.oneIn(1+len(b.profile.programs)/2) {
		m = w.tokens[0]
	}
	s := scene{b, m, w.spotFor(b, m)}
	// An account that is already open brings its own mint, and the sandbox that has it.
	if state := w.tokenAccount(s.spot.address); state != nil {
		s.mint = w.mints()[slices.IndexFunc(w.mints(), func(m *mint) bool { return m.address == state.Mint })]
		if i := slices.IndexFunc(w.boxes, func(b *box) bool { return b.Wallet == state.Owner }); i >= 0 && w.oneIn(2) {
			s.box = w.boxes[i]
		}
	}
	return s
}

func (w *world) spotFor(b *box, m *mint) spot {
	if w.oneIn(3) {
		return pick(w, w.keyed...)
	}
	holder := pick(w, b.Wallet, b.Wallet, b.Wallet, b.partner(), pick(w, b.trusted...), w.party(b))
	if w.oneIn(20) {
		holder = m.of(b.Wallet)
	}
	return w.spots[m.of(holder)]
}

// scene gives the focus or that of a held transaction, now and then with another sandbox or account in it.
func (w *world) scene() scene {
	s := w.focus
	if len(w.held) > 0 && w.oneIn(3) {
		s = pick(w, w.held...).scene
	}
	if w.oneIn(8) {
		s.box = pick(w, w.boxes...)
	}
	if w.oneIn(8) {
		s.spot = w.spotFor(s.box, s.mint)
	}
	return s
}

// party picks a wallet, most often one that the sandbox trusts.
func (w *world) party(b *box) address {
	return pick(w, b.Wallet, pick(w, b.trusted...), b.partner(), pick(w, w.wallets...))
}

func (w *world) lamports() int64 {
	return pick(w, 1, 4000, sol/500, sol/50, sol/10, sol/2) + w.random.Int64N(1000)
}

func (w *world) units(m *mint) int64 {
	if m.wrapped() {
		return w.lamports()
	}
	return pick(w, 1, lot/100, lot/2, lot, 2*lot)
}

func (w *world) note(format string, args ...any) {
	w.journal = append(w.journal, fmt.Sprintf("%4d  ", w.step)+fmt.Sprintf(format, args...))
}

// readable puts names in the place of addresses.
func (w *world) readable(text string) string {
	pairs := []string{`"`, ""}
	for account, name := range w.names {
		pairs = append(pairs, account.String(), name)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

func derive(program address, seeds ...[]byte) address {
	derived, _, _ := solana.FindProgramAddress(seeds, program)
	return derived
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
