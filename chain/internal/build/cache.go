package build

import (
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

func newLRU[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](size) // It fails only for a size below 1.
	return cache
}

type expiring[T any] struct {
	value T
	until time.Time
}

func cached[K comparable, T any](p *plan, cache *lru.Cache[K, expiring[T]], key K) (value T, ok bool) {
	if entry, ok := cache.Get(key); ok && !p.Fresh && time.Now().Before(entry.until) {
		return entry.value, true
	}
	return value, false
}

// Cache is what a venue remembers between plans. The venue declares it once, as a pointer in a package variable.
// Each builder keeps entries of its own, since two builders may read different chains.
type Cache[K comparable, V any] struct {
	Lifetime time.Duration
}

// Get gives a value that has not expired. A plan that must be fresh gets none.
func (cache *Cache[K, V]) Get(c *Call, key K) (V, bool) {
	return cached(c.plan, cache.entries(c.Builder), key)
}

// Put keeps a value for the cache's lifetime.
func (cache *Cache[K, V]) Put(c *Call, key K, value V) {
	cache.entries(c.Builder).Add(key, expiring[V]{value, time.Now().Add(cache.Lifetime)})
}

func (cache *Cache[K, V]) entries(b *Builder) *lru.Cache[K, expiring[V]] {
	entries, ok := b.venueCaches.Load(cache)
	if !ok {
		entries, _ = b.venueCaches.LoadOrStore(cache, newLRU[K, expiring[V]](accountCacheSize))
	}
	return entries.(*lru.Cache[K, expiring[V]])
}
