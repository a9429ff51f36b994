package jobs

import (
	"context"
	"math/bits"
	"strings"
	"time"

	"github.com/gagliardetto/solana-go"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/internal/base/limits"
	"paddock/sandbox"
)

const (
	maxUnitLimit    = limits.MaxUnits
	microPerLamport = 1_000_000

	cachedShapes    = 1024
	measureLifetime = time.Minute
	priceLifetime   = 5 * time.Second
	// A slow fee estimate is not worth holding an action for: it goes at the last known price.
	priceWait = time.Second
)

// budgets remembers the compute units and the going price of each kind of transaction,
// so that most actions need one simulation and no fee query of their own.
type budgets struct {
	node     *rpc.Client
	measures *lru.Cache[string, measure]
	prices   *lru.Cache[string, timedPrice]
	pricing  singleflight.Group
}

type measure struct {
	unitLimit uint32
	// dataLimit is zero when the node does not say what a trial loaded.
	dataLimit uint32
	baseFee   uint64
	taken     time.Time
}

type timedPrice struct {
	microLamports uint64
	fetched       time.Time
}

func newBudgets(node *rpc.Client) *budgets {
	return &budgets{node: node, measures: newLRU[string, measure](cachedShapes), prices: newLRU[string, timedPrice](cachedShapes)}
}

// shapeOf is the same for transactions that differ only in amounts and addresses.
func shapeOf(instructions []solana.Instruction) string {
	var shape strings.Builder
	for _, instruction := range instructions {
		program := instruction.ProgramID()
		shape.Write(program[:])
		shape.WriteByte(byte(len(instruction.Accounts())))
		if data, err := instruction.Data(); err == nil && len(data) > 0 {
			shape.WriteByte(data[0])
		}
	}
	return shape.String()
}

func (b *budgets) measured(shape string) (measure, bool) {
	known, found := b.measures.Get(shape)
	return known, found && time.Since(known.taken) < measureLifetime
}

// learn keeps a successful trial's use, with room for the state to differ when it lands.
func (b *budgets) learn(shape string, trace *chain.Trace) measure {
	learned := measure{
		unitLimit: limits.UnitLimit(trace.UnitsConsumed),
		dataLimit: limits.DataLimit(trace.LoadedBytes),
		baseFee:   trace.Fee - trace.PriorityFee,
		taken:     time.Now(),
	}
	b.measures.Add(shape, learned)
	return learned
}

// tooTight reports whether a remembered limit may be why a trial failed, or left it too little room.
func tooTight(trace *chain.Trace, unitLimit uint32) bool {
	return unitLimit < maxUnitLimit && (trace.Err != nil || trace.UnitsConsumed > uint64(unitLimit)/10*9)
}

// dataTooTight is tooTight for the limit on loaded data.
func dataTooTight(trace *chain.Trace, dataLimit uint32) bool {
	return 0 < dataLimit && dataLimit < limits.MaxDataBytes &&
		(string(trace.Err) == `"MaxLoadedAccountsDataSizeExceeded"` || trace.LoadedBytes > dataLimit/10*9)
}

// price estimates the going unit price for a market: a shape of transaction and the mints that it names.
func (b *budgets) price(ctx context.Context, market string, instructions []solana.Instruction) uint64 {
	known, found := b.prices.Get(market)
	if found && time.Since(known.fetched) < priceLifetime {
		return known.microLamports
	}
	fetch := b.pricing.DoChan(market, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sharedReadTimeout)
		defer cancel()
		// A node that gives no estimate leaves the price at zero, and is not asked again for every action.
		estimate, _ := b.node.GoingPrice(ctx, writableAccounts(instructions))
		b.prices.Add(market, timedPrice{estimate, time.Now()})
		return estimate, nil
	})
	if found && time.Since(known.fetched) < 2*priceLifetime {
		return known.microLamports
	}
	waitCtx, cancel := context.WithTimeout(ctx, priceWait)
	defer cancel()
	if estimate, err := awaitShared[uint64](waitCtx, fetch); err == nil {
		return estimate
	}
	return known.microLamports
}

func mintsNamed(action *sandbox.Action) string {
	var mints strings.Builder
	mints.Write(action.Args.Input["mint"])
	mints.WriteString(action.Args.From + action.Args.To)
	for _, instruction := range action.Args.Instructions {
		mints.WriteString(instruction.Accounts["mint"])
	}
	return mints.String()
}

func writableAccounts(instructions []solana.Instruction) []solana.PublicKey {
	var writable solana.PublicKeySlice
	for _, instruction := range instructions {
		for _, account := range instruction.Accounts() {
			if account.IsWritable {
				writable.UniqueAppend(account.PublicKey)
			}
		}
	}
	return writable
}

// affordablePrice lowers a unit price until the priority fee fits in room lamports.
func affordablePrice(price uint64, unitLimit uint32, room sandbox.Amount) uint64 {
	high, low := bits.Mul64(uint64(room), microPerLamport)
	if high >= uint64(unitLimit) {
		return price
	}
	most, _ := bits.Div64(high, low, uint64(unitLimit))
	return min(price, most)
}
