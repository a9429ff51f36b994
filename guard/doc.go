// Package guard decides whether a transaction keeps to a sandbox's rules. It is pure: no I/O and no clock.
//
// [Guard.Judge] reads a trace, simulated or landed, and makes every check that needs no history.
// [Guard.Admit] then weighs the verdict against what the sandbox has used. After the landing, [Verdict.Overrun] holds
// it to the trial's worst case, and [Guard.Settle] says what it cost. Whatever the guard cannot account for, it refuses.
//
// # A trial is evidence, not proof
//
// The message, the signed rules and derived addresses are fixed. Whether an account exists, and its owner, authorities
// and balance, can be changed by anyone before the transaction lands. A pass may rest on such a fact only if the
// transaction itself fails once the fact has changed. Ask that of every line below.
//
// # Reading order
//
// What happened:
//
//  1. judge.go lists the checks. Each is a function of evidence that is complete beforehand and never changes.
//  2. internal/replay turns a trace into steps, accounts and flows. It judges nothing.
//  3. permit.go and scene.go give each call its standing under the rules.
//  4. parties.go says who gets what is sent to an account. It keeps changeable facts from paying a stranger.
//
// Whether it is allowed:
//
//  5. calls.go: programs and instructions. authority.go: control of accounts. hooks.go: what a transfer hook can reach.
//  6. destinations.go: where value goes. balances.go: whether the trace adds up.
//     tip.go: the one payment to a relay, which [chain.Trace.Tip] finds and all other files count as priority fee.
//     routes.go: what a route of Jupiter's may do.
//
// What it can cost, where prices, rent and the order of landings are the changeable facts:
//
//  7. outlay.go and rent.go measure it, and exits.go says whether it is an exit.
//     trades.go says what each trade takes and gives. trade_quality.go and trade_impact.go hold that to the rules.
//  8. bounds.go refuses what a limit could not hold. verdict.go and debits.go turn the outlay into charges.
//  9. admit.go weighs those against usage, with limits.go, exit_reserve.go and pace.go. overrun.go is for the landing.
//
// What the chain is made to enforce:
//
//  10. floors.go spreads the worst case over the sandbox's accounts, and brackets.go turns that into assertions.
//     assertions.go finds them in a trace. amend.go refuses a trial that lacks them, and says what to add.
//
// guard.go verifies the owner's signature, and spell.go writes out the defaults that the owner signs. The other files
// cannot let anything through: screen.go refuses early, failed_trial.go, wording.go and fit.go choose words,
// describe.go puts rules into words, and compare.go and cautions.go review a change of them.
//
// # Trusted code
//
// A pass also rests on code outside this package:
//
//   - The table of baseline instructions, and which of them an agent or a program may call (internal/base/baseline).
//   - Each program's policy.json, its compiler, and the references that find an account in a call (internal/base/policy).
//   - [chain.ParseSimulation], which must fail on a reply that is incomplete, and [sandbox.ParseRules].
//   - Under assertOnChain, the bytes of Lighthouse's calls (internal/base/lighthouse), and that program itself.
//   - The worker's guard stage, which reads the mints that [Guard.VetMint] judges.
//   - The worker's sign stage, which signs the very message that was simulated, under the sandbox's lock, and the
//     store's sums of usage.
//
// The builder is not trusted: what it adds is judged like what an agent names. The node is trusted to simulate
// honestly, and an enabled program to follow its policy.
//
// # Glossary
//
//   - Trial: the simulation of the message that would be signed. Landing: the transaction as it ran on chain.
//   - Trace: the calls and balances of either.
//   - Step: one call, at any depth. Its root is the top-level call above it, whose arguments are signed.
//   - Flow: one movement of lamports or tokens, by System or a token program.
//   - Baseline: System, both token programs, Associated Token, Memo and Compute Budget.
//   - Policy: what Paddock knows of a program. Permit: the part of it that the rules allow.
//   - Party: the sandbox, an allowed payee (the owner or the allowlist), or a stranger.
//   - Handed over: a token account that names the wallet as its owner and is not at an associated address.
//   - Protocol account: one that the program pins down, and may pay. Beneficiary: one that the caller chooses.
//   - Exit: an action that only sells, or closes accounts to the wallet.
//   - Meter: something that actions use up. A limit caps a meter over a window, and a charge is an amount on one.
//   - Debit: what an action in flight may take from a balance.
//
// # Rent, worked through
//
// An agent buys a coin for at most 100,000,000 lamports, for the first time. At 5,080 lamports a byte the trial shows:
//
//	fee                                      5,000
//	the buy                             99,000,000   bounded by its argument, at 100,000,000
//	the wallet's token account           1,488,440   opened by a top-level create, and charged to the buy that fills it
//	the wallet's volume accumulator      1,346,200   opened by the program
//
// The guard reserves the bound, the fee and both rents: 102,839,640. A second buy finds both accounts open, so its
// trial pays no rent. The builder leaves the create out, and if the token account is closed meanwhile the buy fails.
// But the program opens the accumulator again by itself, so its rent is at risk. That is reserved at the highest rate,
// (128 + 137 bytes) x 6,960 = 1,844,400, for 101,849,400 in all. The landing replaces each reservation with what was
// really paid, and one that paid more is a violation.
package guard
