package api

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/holdings/inventory"
	"paddock/sandbox"
)

const (
	// sweepWave is how many withdrawals a sweep has under way at once.
	sweepWave  = 64
	sweepTries = 4
	// spareWaves is how many waves a sweep spends beyond those that its accounts fill. Without a bound, a stranger
	// who keeps opening accounts would keep it from ever reaching the SOL.
	spareWaves = 16
	// feeAllowance covers the network fees of a few withdrawals.
	feeAllowance = 50_000
	solTarget    = "sol"
)

type withdrawal struct {
	target string
	args   sandbox.Args
}

// plan gives the next wave: accounts while any can be tried, then SOL, which pays the fees and so goes last.
func (w *sweeper) plan() []withdrawal {
	if w.found.Lamports == 0 {
		return nil
	}
	if len(w.tries[solTarget]) == 0 && countWaves(w.records) < spareWaves+sweepTries*len(w.tries)/sweepWave {
		if wave := w.planAccounts(); len(wave) > 0 {
			return wave[:min(len(wave), sweepWave)]
		}
	}
	if w.shortfall() > 0 {
		return nil
	}
	return w.planSol()
}

func (w *sweeper) planAccounts() []withdrawal {
	var fresh, again []withdrawal
	for _, item := range w.found.Items {
		next := withdrawal{item.Address.String(), item.Withdrawal()}
		tries := w.tries[next.target]
		if len(item.Holds) > 0 {
			// The account stays open, so that what it holds can be found again. Its tokens go once the rest has been tried.
			if item.Amount == 0 || slices.ContainsFunc(item.Holds, w.isUntried) {
				continue
			}
			next.args.Close = false
		}
		switch {
		case item.Obstacle != "" || item.Unsearched || len(tries) >= sweepTries:
		case len(tries) == 0:
			fresh = append(fresh, next)
		case next.args.Close && item.Amount > 0 && closingMayHaveFailed(tries[len(tries)-1]):
			next.args.Close = false
			again = append(again, next)
		case mayPass(tries[len(tries)-1]) || tries[len(tries)-1].Status == sandbox.StatusLanded && item.Kind == inventory.Own:
			again = append(again, next)
		}
	}
	if len(fresh) > 0 {
		return fresh
	}
	return again
}

func (w *sweeper) isUntried(address solana.PublicKey) bool {
	return !w.wasTried(address) && slices.ContainsFunc(w.found.Items, func(item inventory.Item) bool { return item.Address == address && item.Obstacle == "" })
}

func (w *sweeper) wasTried(address solana.PublicKey) bool { return len(w.tries[address.String()]) > 0 }

// planSol empties the wallet. Dust that arrives before the landing fails that, because the chain leaves no balance
// below a wallet's rent. So after a failure all but the rent goes first, which no deposit can stop.
func (w *sweeper) planSol() []withdrawal {
	all := []withdrawal{{solTarget, sandbox.Args{Lamports: &sandbox.Quantity{All: true}}}}
	tries := w.tries[solTarget]
	if len(tries) == 0 {
		return all
	}
	last, kept := tries[len(tries)-1], w.walletRent+feeAllowance
	wasAll := asksForAll(argsOf(&last).Lamports)
	switch {
	case len(tries) >= sweepTries:
		return nil
	case last.Status == sandbox.StatusLanded && wasAll:
		return nil
	case last.Status == sandbox.StatusLanded:
		return all
	case wasAll && last.Status != sandbox.StatusExpired && w.found.Lamports > kept+feeAllowance:
		return []withdrawal{{solTarget, sandbox.Args{Lamports: &sandbox.Quantity{Amount: sandbox.Amount(w.found.Lamports - kept)}}}}
	case mayPass(last) && last.Code != sandbox.CodeInsufficientFunds:
		return all
	default:
		return nil
	}
}

// shortfall is how much SOL the wallet lacks for the accounts that wait for SOL and for nothing else.
func (w *sweeper) shortfall() uint64 {
	var spent, advanced uint64
	for _, item := range w.found.Items {
		if !w.waitsForSol(&item) {
			continue
		}
		// Rent that closing returns is put up once, and then serves the next withdrawal.
		if spent += feeAllowance; item.Closable {
			advanced = max(advanced, item.Advance)
		} else {
			spent += item.Advance
		}
	}
	if needed := w.walletRent + spent + advanced + feeAllowance; spent > 0 && needed > w.found.Lamports {
		return needed - w.found.Lamports
	}
	return 0
}

func (w *sweeper) waitsForSol(item *inventory.Item) bool {
	tries := w.tries[item.Address.String()]
	if len(tries) == 0 {
		return item.Obstacle == "" && w.found.Lamports == 0 && (item.Amount > 0 || len(item.Holds) == 0)
	}
	return item.Obstacle == "" && tries[len(tries)-1].Code == sandbox.CodeInsufficientFunds
}

// closingMayHaveFailed is true after a try that one unit of dust, arriving late, would have failed.
func closingMayHaveFailed(last sandbox.Record) bool {
	refused := last.Status == sandbox.StatusRejected && !mayPass(last)
	return argsOf(&last).Close && (refused || last.Status == sandbox.StatusFailed)
}

// mayPass counts a lack of funds as passing, since other withdrawals of the sweep bring rent back.
func mayPass(last sandbox.Record) bool {
	return last.Status == sandbox.StatusExpired || last.Status == sandbox.StatusFailed ||
		last.Refusal != nil && (last.Refusal.Retryable || last.Code == sandbox.CodeInsufficientFunds)
}

// countWaves takes records oldest first. A wave starts with a record made after all before it were taken up by a worker.
func countWaves(records []sandbox.Record) (waves int) {
	var busyUntil time.Time
	for _, record := range records {
		if record.CreatedAt.After(busyUntil) {
			waves++
		}
		if record.Timeline == nil {
			continue
		}
		for _, at := range []*time.Time{record.Timeline.StartedAt, record.Timeline.LandedAt} {
			if at != nil && at.After(busyUntil) {
				busyUntil = *at
			}
		}
	}
	return waves
}

// argsOf gives no arguments for a record that kept no request.
func argsOf(record *sandbox.Record) sandbox.Args {
	var action sandbox.Action
	_ = json.Unmarshal(record.Request, &action)
	return action.Args
}

func asksForAll(quantity *sandbox.Quantity) bool { return quantity != nil && quantity.All }
