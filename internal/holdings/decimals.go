package holdings

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/gagliardetto/solana-go"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"paddock/chain"
	"paddock/internal/base/baseline"
)

const (
	cachedMints = 100_000
	// mintLifetime is finite because an empty Token-2022 mint can be closed and made again with other decimals.
	mintLifetime        = time.Hour
	concurrentMintReads = 4
	solDecimals         = 9
)

// decimalsCache knows the decimals of the mints seen lately, for all sandboxes together.
type decimalsCache struct {
	mints *lru.Cache[solana.PublicKey, cachedMint]
}

type cachedMint struct {
	decimals uint8
	readAt   time.Time
}

func newDecimalsCache() *decimalsCache {
	mints, _ := lru.New[solana.PublicKey, cachedMint](cachedMints) // it fails only for a size below one
	return &decimalsCache{mints: mints}
}

// of gives each mint's decimals. A mint that the node does not have counts as none, and is asked for again next time.
func (c *decimalsCache) of(ctx context.Context, node chain.AccountReader, mints []solana.PublicKey) (map[solana.PublicKey]uint8, error) {
	decimals := make(map[solana.PublicKey]uint8, len(mints))
	var unknown []solana.PublicKey
	for _, mint := range mints {
		switch cached, ok := c.mints.Get(mint); {
		case baseline.IsWrappedSOL(mint):
			decimals[mint] = solDecimals
		case ok && time.Since(cached.readAt) < mintLifetime:
			decimals[mint] = cached.decimals
		default:
			unknown = append(unknown, mint)
		}
	}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentMintReads)
	for chunk := range slices.Chunk(unknown, accountsPerCall) {
		group.Go(func() error {
			accounts, _, err := node.Accounts(ctx, 0, chunk...)
			mu.Lock()
			defer mu.Unlock()
			for _, account := range accounts {
				if mint, ok := chain.ParseMint(account); ok {
					decimals[mint.Address] = mint.Decimals
					c.mints.Add(mint.Address, cachedMint{mint.Decimals, time.Now()})
				}
			}
			return err
		})
	}
	return decimals, group.Wait()
}
