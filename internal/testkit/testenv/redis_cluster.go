package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	goredis "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/process"
	"paddock/internal/dev/redis"
)

const (
	clusterNodes = 3
	clusterSlots = 16384
)

// RedisCluster runs a cluster of three nodes until the test ends. It returns its URL and a client of each node.
func RedisCluster(t testing.TB) (url string, nodes []*goredis.Client) {
	t.Helper()
	const password = "cluster-password"
	var addresses []string
	for i := range clusterNodes {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "password"), []byte(password), 0o600))
		busPort, err := process.FreePort()
		require.NoError(t, err)
		server := startRedis(t, redis.Config{Dir: dir, Settings: fmt.Sprintf("cluster-enabled yes\ncluster-port %d\n", busPort)})
		node := goredis.NewClient(&goredis.Options{Addr: process.Loopback(server.Port), Password: password})
		t.Cleanup(func() { _ = node.Close() })
		require.NoError(t, node.ClusterAddSlotsRange(t.Context(), i*clusterSlots/clusterNodes, (i+1)*clusterSlots/clusterNodes-1).Err())
		for _, other := range nodes {
			require.NoError(t, other.Do(t.Context(), "CLUSTER", "MEET", "127.0.0.1", server.Port, busPort).Err())
		}
		nodes, addresses = append(nodes, node), append(addresses, node.Options().Addr)
	}
	for _, node := range nodes {
		Eventually(t, "the cluster to form", func() bool { return strings.Contains(node.ClusterInfo(t.Context()).Val(), "cluster_state:ok") })
	}
	return "redis+cluster://:" + password + "@" + strings.Join(addresses, ","), nodes
}
