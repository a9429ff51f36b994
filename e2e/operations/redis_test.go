package operations

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"paddock/internal/dev"
	"paddock/internal/dev/process"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
)

const redisPassword = "data-password"

type redisServer struct {
	*goredis.Client
	process       *process.Process
	address, port string
}

// startRedis runs a server whose settings have PORT for its port.
func startRedis(t *testing.T, password, settings string, args ...string) redisServer {
	t.Helper()
	address := freeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	settings = fmt.Sprintf("bind 127.0.0.1\nport PORT\nrequirepass %s\n%s\n", password, settings)
	file := writeFile(t, filepath.Join(t.TempDir(), "redis.conf"), strings.ReplaceAll(settings, "PORT", port))
	listening := func() error {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			conn.Close()
		}
		return err
	}
	server := startServer(t, listening, nil, testenv.Need(t, "redis-server", "valkey-server"), append([]string{file}, args...)...)
	client := goredis.NewClient(&goredis.Options{Addr: address, Password: password})
	t.Cleanup(func() { client.Close() })
	return redisServer{client, server, address, port}
}

// selfSigned writes a certificate for 127.0.0.1 that serves as CA, server and client.
func selfSigned(t *testing.T) (certFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	template.Subject.CommonName = "test"
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	write := func(kind string, der []byte) string {
		return writeFile(t, filepath.Join(t.TempDir(), "pem"), string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return write("CERTIFICATE", certificate), write("PRIVATE KEY", private)
}

func restartWith(t *testing.T, stack *dev.Stack, settings ...string) {
	t.Helper()
	var group errgroup.Group
	for _, service := range stack.Services() {
		service.SetEnv(settings...)
		group.Go(func() error { return service.Restart(context.Background()) })
	}
	require.NoError(t, group.Wait())
}

// An action reaches a worker through Redis alone, so one that lands proves the connection.
func eachKindOfRedis(t *testing.T, stack *dev.Stack, box *teststack.Sandbox) {
	ctx := teststack.Context(t)
	// The servers start together, since each group takes a moment to form.
	cert, key := selfSigned(t)
	secure := startRedis(t, redisPassword, fmt.Sprintf("port 0\ntls-port PORT\ntls-cert-file %q\ntls-key-file %q\ntls-ca-cert-file %[1]q", cert, key))
	master := startRedis(t, redisPassword, "repl-diskless-sync-delay 0")
	replica := startRedis(t, redisPassword, "masterauth "+redisPassword+"\nreplicaof 127.0.0.1 "+master.port)

	secureURL := fmt.Sprintf("rediss://:%s@%s?cert_file=%s&key_file=%s", redisPassword, secure.address, cert, key)
	_, output := runToExit(t, append(settingsOf(t, stack), "A4_REDIS_URL="+secureURL), dev.API)
	assert.Contains(t, output, "A4_REDIS_URL (--redis-url): tls: failed to verify certificate")
	restartWith(t, stack, "A4_REDIS_URL="+secureURL+"&ca_file="+cert)
	box.Land(t, withdrawal)

	testenv.Eventually(t, "the replica to follow", func() bool { return strings.Contains(master.Info(ctx, "replication").Val(), "state=online") })
	sentinel := startRedis(t, "sentinel-password", fmt.Sprintf(
		"sentinel monitor main 127.0.0.1 %s 1\nsentinel auth-pass main %s\nsentinel down-after-milliseconds main 1000\nsentinel failover-timeout main 3000",
		master.port, redisPassword), "--sentinel")
	restartWith(t, stack, fmt.Sprintf("A4_REDIS_URL=redis+sentinel://:%s@%s,%s/main/2?sentinel_password=sentinel-password", redisPassword, freeAddress(t), sentinel.address))
	box.Land(t, withdrawal)
	assert.Contains(t, master.Info(ctx, "keyspace").Val(), "db2:")
	master.process.Kill()
	testenv.Eventually(t, "the replica to take over", func() bool { return strings.Contains(replica.Info(ctx, "replication").Val(), "role:master") })
	box.Land(t, withdrawal)

	restartWith(t, stack, "A4_REDIS_URL="+stack.RedisURL)
}
