package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"paddock/chain"
	"paddock/jobs"
	"paddock/sandbox"
	"paddock/store"
)

const (
	// sweepWave is how many withdrawals a sweep has under way at once.
	sweepWave  = 64
	sweepTries = 3
	solTarget  = "sol"
)

// sweeper empties one sandbox through ordinary owner withdrawals. It keeps no state of its own: each withdrawal's
// idempotency key holds the sweep's key, the account and the try, so any instance can carry a sweep on.
type sweeper struct {
	*Server
	box    store.Sandbox
	wallet solana.PublicKey
	prefix string

	records []sandbox.Record
	// tries holds the records by token account, or under solTarget.
	tries map[string][]sandbox.Record
	// minSlot keeps a node that lags from showing what has been withdrawn already.
	minSlot uint64
}

type withdrawal struct {
	target string
	args   sandbox.Args
}

func (s *Server) sweep(ctx context.Context, req *request, in *actInput) (*sandbox.Sweep, error) {
	key := cmp.Or(in.IdempotencyKey, rand.Text())
	wait, waitErr := parseWait(in.Wait)
	wallet, walletErr := walletOf(req.Sandbox)
	if err := cmp.Or(waitErr, checkIdempotencyKey(key), walletErr); err != nil {
		return nil, err
	}
	digest := sha256.Sum256([]byte(key))
	w := &sweeper{Server: s, box: req.Sandbox, wallet: wallet, prefix: fmt.Sprintf("sweep:%x:", digest[:12])}
	return w.run(ctx, time.Now().Add(wait))
}

func (w *sweeper) run(ctx context.Context, deadline time.Time) (*sandbox.Sweep, error) {
	for {
		if err := w.load(ctx); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(w.records, func(record sandbox.Record) bool { return !record.Done() }) {
			if finished, err := w.await(ctx, deadline); err != nil || !finished {
				return &sandbox.Sweep{Actions: w.records, Remaining: []sandbox.Leftover{}}, err
			}
			continue
		}
		tokens, lamports, err := w.look(ctx)
		if err != nil {
			return nil, err
		}
		next := w.plan(tokens, lamports)
		if len(next) == 0 {
			remaining, err := w.leftovers(ctx, tokens, lamports)
			return &sandbox.Sweep{Done: true, Actions: w.records, Remaining: remaining}, err
		}
		if err := w.submit(ctx, next); err != nil {
			return nil, err
		}
	}
}

func (w *sweeper) load(ctx context.Context) error {
	records, err := w.store.OwnerRecordsByKeyPrefix(ctx, w.box.ID, w.prefix)
	w.records, w.tries = wholeList(records).Items, map[string][]sandbox.Record{}
	for _, record := range records {
		target, _, _ := strings.Cut(strings.TrimPrefix(record.IdempotencyKey, w.prefix), ":")
		w.tries[target] = append(w.tries[target], record)
		w.minSlot = max(w.minSlot, record.Slot)
	}
	return err
}

func (w *sweeper) await(ctx context.Context, deadline time.Time) (finished bool, err error) {
	for _, record := range w.records {
		if record.Done() {
			continue
		}
		if current, err := w.awaitRecord(ctx, uuid.MustParse(record.ID), deadline); err != nil || !current.Done() {
			return false, err
		}
	}
	return true, nil
}

func (w *sweeper) look(ctx context.Context) (tokens []chain.TokenAccount, lamports sandbox.Amount, err error) {
	for _, program := range []solana.PublicKey{solana.TokenProgramID, solana.Token2022ProgramID} {
		accounts, _, err := w.deps.RPC.TokenAccounts(ctx, w.minSlot, w.wallet, program)
		if err != nil {
			return nil, 0, err
		}
		for _, account := range accounts {
			if token, ok := chain.ParseTokenAccount(account); ok {
				tokens = append(tokens, token)
			}
		}
	}
	// Empty accounts go first: their rent can pay for the accounts that the owner needs to receive the rest.
	slices.SortFunc(tokens, func(a, b chain.TokenAccount) int {
		return cmp.Or(cmp.Compare(min(a.Amount, 1), min(b.Amount, 1)), slices.Compare(a.Address[:], b.Address[:]))
	})
	accounts, _, err := w.deps.RPC.Accounts(ctx, w.minSlot, w.wallet)
	if err == nil && accounts[0] != nil {
		lamports = sandbox.Amount(accounts[0].Lamports)
	}
	return tokens, lamports, err
}

// plan gives the next wave: token accounts while any can be tried, then SOL, which pays the fees and so goes last.
func (w *sweeper) plan(tokens []chain.TokenAccount, lamports sandbox.Amount) []withdrawal {
	all := &sandbox.Quantity{All: true}
	var fresh, again []withdrawal
	for _, token := range tokens {
		tries := w.tries[token.Address.String()]
		next := withdrawal{token.Address.String(), sandbox.Args{TokenAccount: token.Address.String(), Amount: all, Close: w.mayClose(token)}}
		switch {
		case len(w.tries[solTarget]) > 0 || w.obstacle(token) != "" || lamports == 0:
		case len(tries) == 0:
			fresh = append(fresh, next)
		case worthRetrying(tries):
			again = append(again, next)
		case len(tries) == 1 && tries[0].Status != sandbox.StatusLanded && next.args.Close && token.Amount > 0:
			// It may be only the closing that fails.
			next.args.Close = false
			again = append(again, next)
		}
	}
	if len(fresh) == 0 {
		fresh = again
	}
	if tries := w.tries[solTarget]; len(fresh) == 0 && lamports > 0 && (len(tries) == 0 || worthRetrying(tries)) {
		return []withdrawal{{solTarget, sandbox.Args{Lamports: all}}}
	}
	return fresh[:min(len(fresh), sweepWave)]
}

func (w *sweeper) mayClose(token chain.TokenAccount) bool {
	return token.CloseAuthority == nil || *token.CloseAuthority == w.wallet
}

// obstacle says why no withdrawal can help, if that shows in the account itself.
func (w *sweeper) obstacle(token chain.TokenAccount) string {
	switch {
	case token.Frozen && token.Amount > 0:
		return "The mint's freeze authority has frozen this account."
	case !w.mayClose(token) && token.Amount == 0:
		return fmt.Sprintf("Only its close authority, %s, can close this account and take its rent.", token.CloseAuthority)
	default:
		return ""
	}
}

// worthRetrying counts a lack of funds as passing, since other withdrawals of the sweep bring rent back.
func worthRetrying(tries []sandbox.Record) bool {
	last := tries[len(tries)-1]
	passing := last.Status == sandbox.StatusExpired || last.Status == sandbox.StatusFailed ||
		last.Refusal != nil && (last.Refusal.Retryable || last.Code == sandbox.CodeInsufficientFunds && !strings.Contains(last.IdempotencyKey, ":"+solTarget+":"))
	return passing && len(tries) < sweepTries
}

func (w *sweeper) submit(ctx context.Context, withdrawals []withdrawal) error {
	var group errgroup.Group
	for _, next := range withdrawals {
		key := fmt.Sprintf("%s%s:%d", w.prefix, next.target, len(w.tries[next.target])+1)
		group.Go(func() error {
			body, err := json.Marshal(sandbox.Action{Action: sandbox.ActionWithdraw, Args: next.args})
			if err == nil {
				_, err = w.intake.Submit(ctx, jobs.Submission{SandboxID: w.box.ID, IdempotencyKey: key, Body: body})
			}
			return err
		})
	}
	return group.Wait()
}

func (w *sweeper) leftovers(ctx context.Context, tokens []chain.TokenAccount, lamports sandbox.Amount) ([]sandbox.Leftover, error) {
	remaining := []sandbox.Leftover{}
	for _, token := range tokens {
		remaining = append(remaining, sandbox.Leftover{
			Kind: "token", Account: token.Address.String(), Mint: token.Mint.String(), Amount: new(sandbox.Amount(token.Amount)),
			Reason: cmp.Or(w.obstacle(token), w.whyLeft(token.Address.String(), lamports)),
		})
	}
	held, err := w.holdings.Read(ctx, w.box.ID, false)
	if err != nil {
		return nil, err
	}
	for _, position := range held.Positions {
		remaining = append(remaining, sandbox.Leftover{
			Kind: "position", Account: position.Account,
			Reason: position.Label + " is held by its program. An agent unwinds it with that program's own instruction, and needs SOL for the fee.",
		})
	}
	if lamports > 0 {
		remaining = append(remaining, sandbox.Leftover{Kind: "sol", Account: w.box.Wallet, Amount: &lamports, Reason: w.whyLeft(solTarget, lamports)})
	}
	return remaining, nil
}

func (w *sweeper) whyLeft(target string, lamports sandbox.Amount) string {
	tries := w.tries[target]
	for _, try := range slices.Backward(tries) {
		if try.Status != sandbox.StatusLanded {
			return cmp.Or(try.Error, "The withdrawal "+string(try.Status)+".")
		}
	}
	if len(tries) == 0 && lamports == 0 {
		return "The wallet has no SOL to pay the fee. Send it a little, and sweep again."
	}
	return "It arrived while the sweep ran. Sweep again."
}
