package jobs

import (
	"context"
	"errors"
	"fmt"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	lru "github.com/hashicorp/golang-lru/v2"

	"paddock/guard"
	"paddock/sandbox"
	"paddock/store"
)

const cachedGuards = 8192

// Guards opens sandboxes' signed rules, verifying each revision's signature once.
type Guards struct {
	deps  Deps
	cache *lru.Cache[guardKey, *guard.Guard]
}

type guardKey struct {
	sandboxID     uuid.UUID
	owner, wallet string
	revision      int
	stamp         uint32
}

// NewGuards makes an empty cache.
func NewGuards(deps Deps) *Guards {
	return &Guards{deps: deps, cache: newLRU[guardKey, *guard.Guard](cachedGuards)}
}

func newLRU[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, err := lru.New[K, V](size)
	if err != nil {
		panic(err) // Only a size below one fails.
	}
	return cache
}

// Open gives the guard of the revision that the terms name. Revision zero is the guard of the owner's own withdrawals.
// Rules that the owner did not sign give a refusal.
func (g *Guards) Open(ctx context.Context, sandboxID uuid.UUID, terms store.Terms) (*guard.Guard, error) {
	key := guardKey{sandboxID, terms.Owner, terms.Wallet, terms.RulesRevision, terms.RulesStamp}
	if opened, cached := g.cache.Get(key); cached {
		return opened, nil
	}
	opened, err := g.open(ctx, key)
	if err != nil {
		return nil, err
	}
	g.cache.Add(key, opened)
	return opened, nil
}

func (g *Guards) open(ctx context.Context, key guardKey) (*guard.Guard, error) {
	if key.revision == 0 {
		wallet, owner, err := parseAddresses(key.wallet, key.owner)
		if err != nil {
			return nil, err
		}
		return guard.ForOwner(g.deps.Registry, wallet, owner), nil
	}
	signed, err := g.deps.Store.RulesToVerify(ctx, key.sandboxID, key.revision)
	if errors.Is(err, store.ErrNotFound) {
		return nil, tampered(fmt.Sprintf("Revision %d of the rules is not in the database.", key.revision))
	}
	if err != nil {
		return nil, err
	}
	subject := sandbox.RulesSubject{Cluster: g.deps.Cluster, SandboxID: key.sandboxID.String(), Wallet: key.wallet, Owner: key.owner}
	opened, err := guard.Open(signed, subject, g.deps.Registry)
	if err != nil {
		return nil, err
	}
	return opened.WithTipAccounts(g.deps.tipAccounts()), nil
}

func parseAddresses(walletText, ownerText string) (wallet, owner solana.PublicKey, err error) {
	wallet, walletErr := solana.PublicKeyFromBase58(walletText)
	owner, ownerErr := solana.PublicKeyFromBase58(ownerText)
	if walletErr != nil || ownerErr != nil {
		return wallet, owner, tampered("The sandbox's stored wallet or owner is not an address.")
	}
	return wallet, owner, nil
}

func tampered(message string) *sandbox.Refusal {
	return sandbox.Refuse(sandbox.CodeRulesUnsigned, "%s", message).
		WithHint("The database was changed outside Paddock. Tell the operator.")
}
