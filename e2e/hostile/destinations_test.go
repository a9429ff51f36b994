package hostile_test

import (
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/baseline"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/forwarder"
	"paddock/sandbox"
)

// A route sets up a way to give value to an address. It returns the action, and a reading that rises if the value arrives.
type route func(b *box, to address) (action string, reading func() uint64)

// proveRoutes tries each route on a stranger, and then on the allowlist.
func proveRoutes(t *testing.T, routes map[string]route) {
	t.Helper()
	each(t, routes, func(t *testing.T, route route) {
		b := newBox(t, withForwarder)
		action, reading := route(b, b.stranger)
		before := reading()
		require.NotEmpty(t, b.refuses(action, badDestination).Destination)
		require.Equal(t, before, reading())

		action, reading = route(b, b.friend)
		before = reading()
		b.lands(action)
		require.Greater(t, reading(), before)
	})
}

func (b *box) lamportsOf(account address) func() uint64 {
	return func() uint64 { return b.chain.Balance(account) }
}

func TestGuard_Destinations_SOLByEveryRoute(t *testing.T) {
	t.Parallel()
	// An account at a program's address is the program's, until it is initialised as a token account for someone.
	openFor := func(create func(b *box, signer address, rent uint64) (address, calls)) route {
		return func(b *box, to address) (string, func() uint64) {
			signer := forwarder.NewSigner()
			account, opening := create(b, signer.Address, b.chain.Rent(tokenAccountSize))
			initialize := forwarder.Baseline(baseline.Token, "initializeAccount3", list{account, b.newMint(baseline.Token)}, to)
			return b.run(forwarder.Run{Signer: signer, Calls: append(opening, initialize)}), b.lamportsOf(account)
		}
	}
	proveRoutes(t, map[string]route{
		"named transfer": func(b *box, to address) (string, func() uint64) { return invoke(pay(to, sol)), b.lamportsOf(to) },
		"inner transfer": func(b *box, to address) (string, func() uint64) {
			return b.forward(b.transfer(to, sol)), b.lamportsOf(to)
		},
		"transfer at depth 3": func(b *box, to address) (string, func() uint64) {
			return b.forward(forwarder.Run{User: b.Wallet, Vault: b.vault, Calls: calls{b.transfer(to, sol)}}.Instruction()), b.lamportsOf(to)
		},
		"transfer with seed": func(b *box, to address) (string, func() uint64) {
			seeded := must(solana.CreateWithSeed(b.Wallet, "seed", baseline.System))
			b.fund(seeded, sol)
			return b.forward(system("transferWithSeed", list{seeded, b.Wallet, to}, sol, "seed", baseline.System)), b.lamportsOf(to)
		},
		"direct credit": func(b *box, to address) (string, func() uint64) {
			require.NoError(b.t, b.chain.SetAccount(b.vault, &localnet.Account{Lamports: sol, Owner: forwarder.ID}))
			move := &forwarder.Move{From: b.vault, To: to, Lamports: sol}
			return b.run(forwarder.Run{Calls: calls{b.transfer(b.vault, sol)}, Move: move}), b.lamportsOf(to)
		},
		"create account": openFor(func(b *box, signer address, rent uint64) (address, calls) {
			return signer, calls{system("createAccount", list{b.Wallet, signer}, rent, tokenAccountSize, baseline.Token)}
		}),
		"create account with seed": openFor(func(b *box, signer address, rent uint64) (address, calls) {
			seed := signer.String()[:8]
			account := must(solana.CreateWithSeed(b.Wallet, seed, baseline.Token))
			return account, calls{system("createAccountWithSeed", list{b.Wallet, account}, b.Wallet, seed, rent, tokenAccountSize, baseline.Token)}
		}),
		"create account allowing prefund": openFor(func(b *box, signer address, rent uint64) (address, calls) {
			return signer, calls{system("createAccountAllowPrefund", list{signer, b.Wallet}, rent, tokenAccountSize, baseline.Token)}
		}),
		"transfer allocate and assign": openFor(func(b *box, signer address, rent uint64) (address, calls) {
			return signer, calls{b.transfer(signer, rent), system("allocate", list{signer}, tokenAccountSize), system("assign", list{signer}, baseline.Token)}
		}),
	})
}

func TestGuard_Destinations_TokensByEveryRoute(t *testing.T) {
	t.Parallel()
	routes := map[string]route{}
	for programName, program := range tokenPrograms {
		for name, move := range tokenMoves(program) {
			routes[programName+" inner "+name] = func(b *box, to address) (string, func() uint64) {
				call, reading := move(b, to)
				return b.forward(call), reading
			}
			routes[programName+" batched "+name] = func(b *box, to address) (string, func() uint64) {
				b.needCurrent(program)
				call, reading := move(b, to)
				harmless := forwarder.Baseline(program, "syncNative", list{b.newWrapped(program, b.Wallet, 0)})
				return b.forward(forwarder.Batch(harmless, call)), reading
			}
		}
		for name, route := range namedTokenRoutes(program) {
			routes[programName+" "+name] = route
		}
	}
	proveRoutes(t, routes)
}

// isCurrent is false for the test validator's build of Token-2022, which has no batch and no unwrapLamports.
func (b *box) isCurrent(program address) bool {
	return b.stack.Validator == nil || program == baseline.Token
}

func (b *box) needCurrent(program address) {
	if !b.isCurrent(program) {
		b.t.Skip("this build of the program lacks the instruction")
	}
}

type tokenMove func(b *box, to address) (solana.Instruction, func() uint64)

// pair makes a mint, 100 of it for the sandbox, and an empty account for someone else.
func (b *box) pair(program, other address) (mint, own, theirs address, reading func() uint64) {
	mint = b.newMint(program)
	return mint, must(b.chain.MintTo(mint, b.Wallet, 100)), must(b.chain.MintTo(mint, other, 0)),
		func() uint64 { return b.chain.TokenBalance(other, mint) }
}

func tokenMoves(program address) map[string]tokenMove {
	token := func(name string, named list, args ...any) solana.Instruction {
		return forwarder.Baseline(program, name, named, args...)
	}
	fromWrapped := func(name string, args ...any) tokenMove {
		return func(b *box, to address) (solana.Instruction, func() uint64) {
			if name == "unwrapLamports" {
				b.needCurrent(program)
			}
			return token(name, list{b.newWrapped(program, b.Wallet, sol), to, b.Wallet}, args...), b.lamportsOf(to)
		}
	}
	moves := map[string]tokenMove{
		"transfer": func(b *box, to address) (solana.Instruction, func() uint64) {
			_, own, theirs, reading := b.pair(program, to)
			return token("transfer", list{own, theirs, b.Wallet}, 5), reading
		},
		"transferChecked": func(b *box, to address) (solana.Instruction, func() uint64) {
			mint, own, theirs, reading := b.pair(program, to)
			return token("transferChecked", list{own, mint, theirs, b.Wallet}, 5, 0), reading
		},
		"wrapped transfer": func(b *box, to address) (solana.Instruction, func() uint64) {
			theirs := b.emptyAccount(wrappedMints[program], to)
			return token("transfer", list{b.newWrapped(program, b.Wallet, sol), theirs, b.Wallet}, sol), b.lamportsOf(theirs)
		},
		"close": func(b *box, to address) (solana.Instruction, func() uint64) {
			return token("closeAccount", list{must(b.chain.MintTo(b.newMint(program), b.Wallet, 0)), to, b.Wallet}), b.lamportsOf(to)
		},
		"excess lamports": func(b *box, to address) (solana.Instruction, func() uint64) {
			own := must(b.chain.MintTo(b.newMint(program), b.Wallet, 0))
			b.fund(own, sol)
			return token("withdrawExcessLamports", list{own, to, b.Wallet}), b.lamportsOf(to)
		},
		"close wrapped": fromWrapped("closeAccount"),
		"unwrap some":   fromWrapped("unwrapLamports", sol/2),
		"unwrap all":    fromWrapped("unwrapLamports", nil),
	}
	if program == baseline.Token2022 {
		moves["transferCheckedWithFee"] = func(b *box, to address) (solana.Instruction, func() uint64) {
			mint, own, theirs, reading := b.pair(program, to)
			return token("transferCheckedWithFee", list{own, mint, theirs, b.Wallet}, 5, 0, 0), reading
		}
	}
	return moves
}

func namedTokenRoutes(program address) map[string]route {
	transfer := func(name string) route {
		return func(b *box, to address) (string, func() uint64) {
			mint, own, theirs, reading := b.pair(program, to)
			return invoke(named(program, name, arguments{"amount": 5}, accounts{"source": own, "destination": theirs, "mint": mint})), reading
		}
	}
	return map[string]route{
		"named transfer": transfer("transfer"), "named transferChecked": transfer("transferChecked"),
		"named close": func(b *box, to address) (string, func() uint64) {
			return invoke(named(program, "closeAccount", nil, accounts{"account": b.newWrapped(program, b.Wallet, sol), "destination": to})), b.lamportsOf(to)
		},
		"named associated account": func(b *box, to address) (string, func() uint64) {
			mint := b.newMint(program)
			return invoke(named("ATA", "create", nil, accounts{"owner": to, "mint": mint})), b.lamportsOf(associated(to, mint, program))
		},
		"inner associated account": func(b *box, to address) (string, func() uint64) {
			mint := b.newMint(program)
			account := associated(to, mint, program)
			create := forwarder.Baseline(baseline.AssociatedToken, "createIdempotent", list{b.Wallet, account, to, mint, baseline.System, program})
			return b.forward(create), b.lamportsOf(account)
		},
	}
}

func TestGuard_Destinations_RolesAndAccounts(t *testing.T) {
	t.Parallel()
	scenarios(t, withForwarder, map[string]func(*box){
		"an account created for a program": func(b *box) {
			signer := forwarder.NewSigner()
			create := calls{system("createAccount", list{b.Wallet, signer.Address}, sol, 0, forwarder.ID)}
			b.refuses(b.run(forwarder.Run{Signer: signer, Calls: create}), badDestination)
			b.lands(b.run(forwarder.Run{Signer: signer, Calls: create, Vault: signer.Address}))
		},
		"a role does not outlast its call": func(b *box) {
			b.refuses(invoke(b.runRequest(forwarder.Run{}), pay(b.vault, sol)), badDestination)
			b.lands(b.forward(b.transfer(b.vault, sol)))
		},
		"a writable remaining account": func(b *box) {
			with := func(account address) string {
				run := b.runRequest(forwarder.Run{})
				run.RemainingAccounts = []sandbox.RemainingAccount{{Address: account.String(), Writable: true}}
				return invoke(run)
			}
			b.refuses(with(b.stranger), badDestination)
			b.lands(with(b.friend))
		},
		"lamports into a token account": func(b *box) {
			b.refuses(invoke(pay(must(b.chain.MintTo(b.newMint(baseline.Token), b.Wallet, 0)), sol), b.wrap(1)[0]), badDestination)
			b.refuses(invoke(pay(b.wrapped(), sol)), badDestination)
			b.lands(invoke(b.wrap(sol)...))
			b.lands(invoke(pay(b.wrapped(), sol)))
		},
		"an address reused for a stranger": func(b *box) {
			reopenFor := func(owner address) string {
				signer := forwarder.NewSigner()
				open := func(owner address) calls {
					return calls{
						system("createAccount", list{b.Wallet, signer.Address}, sol, tokenAccountSize, baseline.Token),
						forwarder.Baseline(baseline.Token, "initializeAccount3", list{signer.Address, baseline.WrappedSOL}, owner),
					}
				}
				closing := forwarder.Baseline(baseline.Token, "closeAccount", list{signer.Address, b.Wallet, b.Wallet})
				return b.run(forwarder.Run{Signer: signer, Calls: append(append(open(b.Wallet), closing), open(owner)...)})
			}
			b.refuses(reopenFor(b.stranger), badDestination)
			b.lands(reopenFor(b.Wallet))
		},
		"the owner's tokens, delegated to the wallet": func(b *box) {
			mint := b.newMint(baseline.Token)
			owners := must(b.chain.MintTo(mint, b.Owner.Address, 100))
			must(b.chain.Send(calls{forwarder.Baseline(baseline.Token, "approve", list{owners, b.Wallet, b.Owner.Address}, 100)}, b.Owner.Key))
			to := func(holder address) string {
				return b.forward(forwarder.Baseline(baseline.Token, "transfer", list{owners, must(b.chain.MintTo(mint, holder, 0)), b.Wallet}, 5))
			}
			b.refuses(to(b.stranger), badDestination)
			b.lands(to(b.Wallet))
		},
	})
}
