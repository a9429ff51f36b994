package service

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// Nothing depends on Redis for its truth, so a call gives up early and its caller goes on without it.
const (
	redisDialTimeout = 2 * time.Second
	redisPoolSize    = 32
)

var errRedisURL = errors.New("write redis://[user:password@]host:port[/db], redis+sentinel://host:port,host:port/master[/db] " +
	"or redis+cluster://host:port,host:port; rediss for TLS; escape the password as in any URL")

// quietRedis drops go-redis's unstructured lines. The calls that fail report the same causes.
type quietRedis struct{}

func (quietRedis) Printf(context.Context, string, ...any) {}

func init() { redis.SetLogger(quietRedis{}) }

// redisTarget is a Redis URL taken apart.
type redisTarget struct {
	url      *url.URL // redis:// or rediss://, with the first host and go-redis's own options
	topology string
	hosts    []string
	tls      *tls.Config
	// sentinelUser and sentinelPassword open the sentinels; the URL's own open the data servers.
	sentinelUser, sentinelPassword string
}

// OpenRedis makes a client for a single server, a Sentinel group or a cluster. It does not connect.
// No error quotes the URL.
func OpenRedis(address string) (redis.UniversalClient, error) {
	target, err := parseRedisURL(address)
	if err != nil {
		return nil, err
	}
	switch target.topology {
	case "":
		return target.single()
	case "sentinel":
		return target.sentinel()
	case "cluster":
		return target.cluster()
	}
	return nil, errRedisURL
}

func parseRedisURL(address string) (*redisTarget, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(address), "://")
	scheme, topology, _ := strings.Cut(strings.ReplaceAll(strings.ToLower(scheme), "-", "+"), "+")
	// net/url does not take a list of hosts.
	end := strings.IndexAny(rest+"/", "/?")
	start := strings.LastIndex(rest[:end], "@") + 1
	hosts := strings.Split(strings.ReplaceAll(rest[start:end], " ", ""), ",")
	parsed, err := url.Parse(scheme + "://" + rest[:start] + hosts[0] + rest[end:])
	if err != nil || scheme != "redis" && scheme != "rediss" || slices.Contains(hosts, "") {
		return nil, errRedisURL
	}
	// An @ further on means a password with a bare / or ?, which a later error would quote.
	if start == 0 && strings.Contains(rest, "@") {
		return nil, errRedisURL
	}
	query := parsed.Query()
	target := &redisTarget{
		url: parsed, topology: topology, hosts: hosts,
		sentinelUser: take(query, "sentinel_username"), sentinelPassword: take(query, "sentinel_password"),
	}
	if scheme == "rediss" {
		if target.tls, err = redisTLS(query); err != nil {
			return nil, err
		}
	}
	parsed.RawQuery = query.Encode()
	return target, nil
}

func take(query url.Values, key string) string {
	defer query.Del(key)
	return query.Get(key)
}

// redisTLS leaves the server's name unset unless it is given, so that each host is checked against its own.
func redisTLS(query url.Values) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: take(query, "server_name")}
	if query.Has("skip_verify") {
		return nil, errors.New("skip_verify is not supported: give ca_file, and server_name if the certificate is for another name")
	}
	if path := take(query, "ca_file"); path != "" {
		certificates, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("ca_file: %s holds no PEM certificate", path)
		}
	}
	if certFile, keyFile := take(query, "cert_file"), take(query, "key_file"); certFile != "" || keyFile != "" {
		certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return nil, fmt.Errorf("cert_file and key_file: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

func (t *redisTarget) addresses(defaultPort string) []string {
	addresses := slices.Clone(t.hosts)
	for i, host := range addresses {
		if _, _, err := net.SplitHostPort(host); err != nil {
			addresses[i] = net.JoinHostPort(strings.Trim(host, "[]"), defaultPort)
		}
	}
	return addresses
}

func (t *redisTarget) single() (redis.UniversalClient, error) {
	if len(t.hosts) > 1 {
		return nil, errRedisURL
	}
	options, err := redis.ParseURL(t.url.String())
	if err != nil {
		return nil, err
	}
	options.TLSConfig, options.ContextTimeoutEnabled = t.tls, true
	options.DialTimeout, options.PoolSize = cmp.Or(options.DialTimeout, redisDialTimeout), cmp.Or(options.PoolSize, redisPoolSize)
	return redis.NewClient(options), nil
}

func (t *redisTarget) sentinel() (redis.UniversalClient, error) {
	master, database, _ := strings.Cut(strings.Trim(t.url.Path, "/"), "/")
	t.url.Path = "/" + database
	options, err := redis.ParseFailoverURL(t.url.String())
	if err != nil {
		return nil, err
	}
	if options.MasterName = cmp.Or(master, options.MasterName); options.MasterName == "" {
		return nil, errors.New("name the master: redis+sentinel://host:port,host:port/master")
	}
	options.SentinelAddrs = append(t.addresses("26379"), options.SentinelAddrs[1:]...)
	options.Username, options.Password = options.SentinelUsername, options.SentinelPassword
	options.SentinelUsername, options.SentinelPassword = t.sentinelUser, t.sentinelPassword
	options.TLSConfig, options.ContextTimeoutEnabled = t.tls, true
	options.DialTimeout, options.PoolSize = cmp.Or(options.DialTimeout, redisDialTimeout), cmp.Or(options.PoolSize, redisPoolSize)
	return redis.NewFailoverClient(options), nil
}

func (t *redisTarget) cluster() (redis.UniversalClient, error) {
	if database := strings.Trim(t.url.Path, "/"); database != "" && database != "0" {
		return nil, errors.New("a cluster has only database 0")
	}
	options, err := redis.ParseClusterURL(t.url.String())
	if err != nil {
		return nil, err
	}
	options.Addrs = append(t.addresses("6379"), options.Addrs[1:]...)
	options.TLSConfig, options.ContextTimeoutEnabled = t.tls, true
	options.DialTimeout, options.PoolSize = cmp.Or(options.DialTimeout, redisDialTimeout), cmp.Or(options.PoolSize, redisPoolSize)
	return redis.NewClusterClient(options), nil
}

// PingRedis reports a server that is down as an Outage, and one that refuses us as a wrong setting.
func PingRedis(ctx context.Context, client redis.UniversalClient) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	err := client.Ping(ctx).Err()
	if err == nil {
		return nil
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	refused := slices.ContainsFunc([]string{"NOAUTH", "WRONGPASS", "NOPERM", "AUTH ", "DB index"}, func(prefix string) bool {
		return redis.HasErrorPrefix(err, prefix)
	})
	if !untrusted && !refused {
		err = Outage{err}
	}
	return Blame("redis-url", err)
}
