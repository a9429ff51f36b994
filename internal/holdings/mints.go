package holdings

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gagliardetto/solana-go"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"paddock/chain"
	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

const (
	cachedMints = 100_000
	// mintLifetime is finite because an empty Token-2022 mint can be closed and made again with other decimals.
	mintLifetime        = time.Hour
	concurrentMintReads = 4
	solDecimals         = 9
)

// mintCache knows the mints seen lately, for all sandboxes together.
type mintCache struct {
	mints *lru.Cache[solana.PublicKey, cachedMint]
	// changingLifetime is how long a mint is trusted whose issuer can pause or scale it.
	changingLifetime time.Duration
}

type cachedMint struct {
	sandbox.Mint
	expiresAt time.Time
}

func newMintCache(changingLifetime time.Duration) *mintCache {
	mints, _ := lru.New[solana.PublicKey, cachedMint](cachedMints) // it fails only for a size below one
	return &mintCache{mints: mints, changingLifetime: changingLifetime}
}

// Mints describes those of the addresses that are mints, in the order given.
func (s *Service) Mints(ctx context.Context, addresses []solana.PublicKey) ([]sandbox.Mint, error) {
	found, err := s.live.mints.of(ctx, s.live.node, addresses)
	var mints []sandbox.Mint
	for _, address := range addresses {
		if mint, isMint := found[address]; isMint {
			mints = append(mints, mint)
		}
	}
	return mints, err
}

// of leaves out a mint that the node does not have, and asks for it again next time.
func (c *mintCache) of(ctx context.Context, node chain.AccountReader, addresses []solana.PublicKey) (map[solana.PublicKey]sandbox.Mint, error) {
	mints := make(map[solana.PublicKey]sandbox.Mint, len(addresses))
	var unknown []solana.PublicKey
	for _, address := range addresses {
		switch cached, ok := c.mints.Get(address); {
		case baseline.IsWrappedSOL(address):
			mints[address] = sandbox.Mint{Mint: address.String(), Decimals: solDecimals}
		case ok && time.Now().Before(cached.expiresAt):
			mints[address] = cached.Mint
		default:
			unknown = append(unknown, address)
		}
	}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentMintReads)
	for chunk := range slices.Chunk(unknown, accountsPerCall/2) {
		group.Go(func() error {
			read, err := c.read(ctx, node, chunk)
			mu.Lock()
			defer mu.Unlock()
			maps.Copy(mints, read)
			return err
		})
	}
	return mints, group.Wait()
}

// read asks for each mint and for its Metaplex metadata in one call.
func (c *mintCache) read(ctx context.Context, node chain.AccountReader, addresses []solana.PublicKey) (map[solana.PublicKey]sandbox.Mint, error) {
	wanted := slices.Clone(addresses)
	for _, address := range addresses {
		metadata, _, err := solana.FindTokenMetadataAddress(address)
		if err != nil {
			return nil, err
		}
		wanted = append(wanted, metadata)
	}
	accounts, _, err := node.Accounts(ctx, 0, wanted...)
	if err != nil {
		return nil, err
	}
	mints, now := map[solana.PublicKey]sandbox.Mint{}, time.Now()
	for i, address := range addresses {
		mint, changes, isMint := chain.DescribeMint(accounts[i], accounts[len(addresses)+i], now)
		if !isMint {
			continue
		}
		lifetime := mintLifetime
		if changes {
			lifetime = c.changingLifetime
		}
		mints[address] = mint
		c.mints.Add(address, cachedMint{mint, now.Add(lifetime)})
	}
	return mints, nil
}
