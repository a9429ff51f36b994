package schedule

import (
	"slices"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/internal/base/baseline"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/forwarder"
)

// extendedAccountSize has room for withheld fees, the hook's flag and a demand for memos.
const extendedAccountSize = tokenAccountSize + 1 + (4 + 8) + (4 + 1) + (4 + 1)

// newExtendedToken makes a Token-2022 mint that withholds 1% of each transfer, and has a transfer hook.
func (w *world) newExtendedToken(t *testing.T) *mint {
	const size, feeExtension, hookExtension = tokenAccountSize + 1 + (4 + 108) + (4 + 64), 26, 36
	m, faucet := &mint{address: w.newKey("extended"), program: baseline.Token2022, name: "extended", extended: true}, w.Chain.Faucet()
	on := solana.AccountMetaSlice{solana.Meta(m.address).WRITE()}
	require.NoError(t, w.send(
		forwarder.Baseline(baseline.System, "createAccount", []address{faucet, m.address}, w.Chain.Rent(size), size, m.program),
		solana.NewInstruction(m.program, on, []byte{feeExtension, 0, 0, 0, 100, 0, 0, 0, 0, 0, 0, 0, 0, 1}),
		solana.NewInstruction(m.program, on, slices.Concat([]byte{hookExtension, 0}, faucet[:], forwarder.ID[:])),
		forwarder.Baseline(m.program, "initializeMint2", []address{m.address}, decimals, faucet, faucet)))
	must(w.Chain.MintTo(m.address, faucet, uint64(10_000*lot)))
	require.NoError(t, w.askFor(m, w.stranger))
	return m
}

// spreadExtended gives each sandbox some to send, and has the friend demand memos for it from the start.
func (w *world) spreadExtended(t *testing.T) {
	m := w.extended()
	for _, b := range w.boxes {
		must(w.Chain.MintTo(m.address, b.Wallet, uint64(5*lot)))
	}
	_, err := w.demandMemos(scene{spot: w.spots[must(w.Chain.MintTo(m.address, w.friend, 0))]})
	require.NoError(t, err)
}

func (w *world) extended() *mint {
	return w.tokens[slices.IndexFunc(w.tokens, func(m *mint) bool { return m.extended })]
}

// askFor has a mint's hook ask for one account, as writable.
func (w *world) askFor(m *mint, account address) error {
	const entrySize = 35
	header := []byte{0x69, 0x25, 0x65, 0xc5, 0x4b, 0xfb, 0x66, 0x1a, 4 + entrySize, 0, 0, 0, 1, 0, 0, 0}
	return w.Chain.SetAccount(derive(forwarder.ID, []byte("extra-account-metas"), m.address[:]), &localnet.Account{
		Lamports: uint64(sol), Owner: forwarder.ID, Data: slices.Concat(header, []byte{0}, account[:], []byte{0, 1}),
	})
}

func (w *world) changeHook(s scene) (string, error) {
	if !w.oneIn(4) {
		return "", errCannot // It fits every scene, and would crowd out the other moves.
	}
	account := pick(w, s.box.Wallet, w.stranger, s.spot.address, w.sol.of(s.box.Wallet))
	return "to ask for " + account.String(), w.askFor(w.extended(), account)
}

// demandMemos has the owner of an account refuse transfers that no memo precedes.
func (w *world) demandMemos(s scene) (string, error) {
	const reallocate, memoTransfer, memoExtension = 29, 30, 8
	state := w.tokenAccount(s.spot.address)
	if state == nil || state.Program != baseline.Token2022 {
		return "", errCannot
	}
	account, holder := solana.Meta(s.spot.address).WRITE(), solana.Meta(state.Owner).SIGNER()
	return "for " + s.spot.address.String(), w.send(
		solana.NewInstruction(state.Program, solana.AccountMetaSlice{account, solana.Meta(w.Chain.Faucet()).SIGNER().WRITE(), solana.Meta(baseline.System), holder},
			[]byte{reallocate, memoExtension, 0}),
		solana.NewInstruction(state.Program, solana.AccountMetaSlice{account, holder}, []byte{memoTransfer, 0}))
}

func harvest(state *chain.TokenAccount) solana.Instruction {
	call := forwarder.Baseline(state.Program, baseline.HarvestWithheldTokensToMint, []address{state.Mint})
	return solana.NewInstruction(state.Program, append(call.Accounts(), solana.Meta(state.Address).WRITE()), must(call.Data()))
}

func (w *world) countExtensions(landed *localnet.Landed) {
	if landed.Err != "" {
		return
	}
	if slices.Contains(landed.Keys, forwarder.ID) {
		w.counts["sent through a hook"]++
	}
	if slices.Contains(landed.Memos, "transfer") {
		w.counts["sent with a required memo"]++
	}
}
