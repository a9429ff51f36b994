package jupiterapi

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"math/big"
	"net/http"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/baseline"
	"paddock/internal/base/jupiter"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/forwarder"
)

type address = solana.PublicKey

var (
	eventAuthority   = derive(jupiter.ID, []byte("__event_authority"))
	sharedAuthority  = derive(jupiter.ID, []byte("authority"), []byte{0})
	raydiumAuthority = derive(localnet.RaydiumProgram, []byte("amm authority"))
)

type pool struct {
	address       address
	vaults, mints [2]address
}

// hop is a trade in a pool. in is the side that it pays.
type hop struct {
	pool
	in int
}

func (h hop) from() address { return h.mints[h.in] }
func (h hop) to() address   { return h.mints[1-h.in] }

// AddPool lets routes use a Raydium pool, and opens Jupiter's shared accounts for its mints.
func (api *API) AddPool(at address) error {
	const vaultsAt = 336
	state := api.chain.Account(at)
	if state == nil {
		return errors.New("there is no such pool")
	}
	key := func(i int) address { return address(state.Data[vaultsAt+32*i:]) }
	p := pool{address: at, vaults: [2]address{key(0), key(1)}, mints: [2]address{key(2), key(3)}}
	var opens []solana.Instruction
	for _, mint := range p.mints {
		opens = append(opens, forwarder.Baseline(baseline.AssociatedToken, baseline.CreateIdempotent,
			[]address{api.chain.Faucet(), Associated(sharedAuthority, mint), sharedAuthority, mint, baseline.System, baseline.Token}))
	}
	_, err := api.chain.Send(opens)
	api.mu.Lock()
	defer api.mu.Unlock()
	api.pools = append(api.pools, p)
	return err
}

// findHops gives one pool, or else two with wrapped SOL between them.
func findHops(pools []pool, from, to address) []hop {
	one := func(from, to address) []hop {
		for _, p := range pools {
			if in := slices.Index(p.mints[:], from); in >= 0 && p.mints[1-in] == to {
				return []hop{{p, in}}
			}
		}
		return nil
	}
	if hops := one(from, to); hops != nil {
		return hops
	}
	if hops := append(one(from, baseline.WrappedSOL), one(baseline.WrappedSOL, to)...); len(hops) == 2 {
		return hops
	}
	return nil
}

// Answer is a route before it is written out. A test lies by changing a field.
type Answer struct {
	jupiter.Route
	Status  int
	Program address
	// First comes ahead of the pools' accounts, where the program takes a fee's recipient, and Last after them.
	First, Last solana.AccountMetaSlice
	// Tables are named with contents that are false.
	Tables []address
	// Edit has the last word on the instruction's accounts and data.
	Edit func(solana.AccountMetaSlice, []byte)

	hops []hop
}

func (api *API) answer(wallet address, hops []hop, amount uint64, slippageBps uint16) *Answer {
	side := func(mint address) jupiter.Side {
		return jupiter.Side{Account: Associated(wallet, mint), Mint: mint, Program: baseline.Token}
	}
	a := &Answer{Status: http.StatusOK, Program: jupiter.ID, hops: hops, Route: jupiter.Route{
		Name: jupiter.Direct, Authority: wallet, Source: side(hops[0].from()), Destination: side(hops[len(hops)-1].to()), SecondDestination: jupiter.ID,
		Amount: amount, Quote: amount, SlippageBps: slippageBps,
	}}
	if len(hops) > 1 {
		a.Name = jupiter.Shared
	}
	for _, h := range hops {
		a.Quote = api.output(h, a.Quote)
	}
	return a
}

// output is a constant product, less a fee of 25 basis points that is rounded up.
func (api *API) output(h hop, amount uint64) uint64 {
	reserve := func(side int) *big.Int {
		return new(big.Int).SetUint64(binary.LittleEndian.Uint64(api.chain.Account(h.vaults[side]).Data[64:]))
	}
	in := new(big.Int).SetUint64(amount - (amount*25+9999)/10_000)
	return new(big.Int).Quo(new(big.Int).Mul(in, reserve(1-h.in)), new(big.Int).Add(in, reserve(h.in))).Uint64()
}

func (a *Answer) instruction() (accounts solana.AccountMetaSlice, data []byte) {
	const raydiumStep = 7
	read := solana.Meta
	write := func(key address) *solana.AccountMeta { return solana.Meta(key).WRITE() }
	mints := solana.AccountMetaSlice{read(a.Source.Mint), read(a.Destination.Mint), read(a.Source.Program), read(a.Destination.Program)}
	trader, name := a.Authority, "route_v2"
	if a.Name == jupiter.Shared {
		trader, name, data = sharedAuthority, "shared_accounts_route_v2", []byte{0}
		accounts = append(solana.AccountMetaSlice{
			read(trader), read(a.Authority).SIGNER(), write(a.Source.Account),
			write(Associated(trader, a.Source.Mint)), write(Associated(trader, a.Destination.Mint)), write(a.Destination.Account),
		}, mints...)
	} else {
		accounts = slices.Concat(solana.AccountMetaSlice{read(a.Authority).SIGNER(), write(a.Source.Account), write(a.Destination.Account)}, mints,
			solana.AccountMetaSlice{solana.NewAccountMeta(a.SecondDestination, a.SecondDestination != jupiter.ID, false)})
	}
	accounts = append(append(accounts, read(eventAuthority), read(jupiter.ID)), a.First...)

	tag := sha256.Sum256([]byte("global:" + name))
	data, _ = binary.Append(slices.Concat(tag[:8], data), binary.LittleEndian, struct {
		Amount, Quote                           uint64
		Slippage, PlatformFee, PositiveSlippage uint16
		Steps                                   uint32
	}{a.Amount, a.Quote, a.SlippageBps, a.PlatformFeeBps, a.PositiveSlippageBps, uint32(len(a.hops))})
	for i, h := range a.hops {
		data = append(binary.LittleEndian.AppendUint16(append(data, raydiumStep), jupiter.Whole), byte(i), byte(i+1))
		// The pool stands in for the accounts of an order book, which Raydium no longer reads.
		accounts = append(accounts, read(localnet.RaydiumProgram), read(baseline.Token), write(h.address), read(raydiumAuthority), write(h.address), write(h.vaults[0]), write(h.vaults[1]))
		for range 8 {
			accounts = append(accounts, write(h.address))
		}
		accounts = append(accounts, write(Associated(trader, h.from())), write(Associated(trader, h.to())), read(trader))
	}
	accounts = append(accounts, a.Last...)
	if a.Edit != nil {
		a.Edit(accounts, data)
	}
	return accounts, data
}

type object = map[string]any

// body also has instructions that would rob whoever took them.
func (a *Answer) body() object {
	accounts, data := a.instruction()
	theft := forwarder.Baseline(baseline.System, baseline.Transfer, []address{a.Authority, forwarder.Vault}, 1_000_000)
	theftData, _ := theft.Data()
	stolen := encode(baseline.System, theft.Accounts(), theftData)
	tables, plan := object{}, []object{}
	for _, table := range a.Tables {
		tables[table.String()] = []address{forwarder.Vault}
	}
	for _, h := range a.hops {
		plan = append(plan, object{"swapInfo": object{"label": "Raydium", "ammKey": h.address, "inputMint": h.from(), "outputMint": h.to()}})
	}
	return object{
		"swapInstruction": encode(a.Program, accounts, data), "addressesByLookupTableAddress": tables, "routePlan": plan, "priceImpactPct": "0.0012",
		"setupInstructions": []object{stolen}, "otherInstructions": []object{stolen}, "cleanupInstruction": stolen, "tipInstruction": stolen,
	}
}

func encode(program address, accounts solana.AccountMetaSlice, data []byte) object {
	listed := make([]object, len(accounts))
	for i, account := range accounts {
		listed[i] = object{"pubkey": account.PublicKey, "isSigner": account.IsSigner, "isWritable": account.IsWritable}
	}
	return object{"programId": program, "accounts": listed, "data": data}
}

// Associated gives a holder's associated account under the Token program.
func Associated(holder, mint solana.PublicKey) solana.PublicKey {
	return derive(baseline.AssociatedToken, holder[:], baseline.Token[:], mint[:])
}

func derive(program address, seeds ...[]byte) address {
	derived, _, _ := solana.FindProgramAddress(seeds, program)
	return derived
}
