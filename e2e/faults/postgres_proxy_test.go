package faults

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// postgresProxy passes connections on to Postgres, and can stop one at a chosen commit.
type postgresProxy struct {
	URL  string
	trap atomic.Pointer[trap]
}

// trap springs once, at the round trip that runs a statement with its marker: before Postgres gets it, or after it has
// committed and before the client hears so. If spring returns false the connection is cut there.
type trap struct {
	marker string
	after  bool
	spring func() (goOn bool)
}

func newPostgresProxy(t *testing.T, databaseURL string) *postgresProxy {
	t.Helper()
	target, err := url.Parse(databaseURL)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })

	through, query := *target, target.Query()
	query.Set("sslmode", "disable")
	// This mode sends a statement's text each time, which is what a trap looks for.
	query.Set("default_query_exec_mode", "cache_describe")
	through.Host, through.RawQuery = listener.Addr().String(), query.Encode()
	p := &postgresProxy{URL: through.String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client, target.Host)
		}
	}()
	return p
}

func (p *postgresProxy) serve(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	var atReply atomic.Pointer[trap]
	go func() {
		defer client.Close()
		reply := make([]byte, 64<<10)
		for {
			n, err := server.Read(reply)
			if set := atReply.Swap(nil); err != nil || (set != nil && !set.spring()) {
				return
			}
			_, _ = client.Write(reply[:n])
		}
	}()

	requests := bufio.NewReader(client)
	for request, executes := readMessage(requests, 0), false; request != nil; request, executes = readRoundTrip(requests) {
		if set := p.trap.Load(); set != nil && executes && bytes.Contains(request, []byte(set.marker)) && p.trap.CompareAndSwap(set, nil) {
			if set.after {
				atReply.Store(set)
			} else if !set.spring() {
				return
			}
		}
		_, _ = server.Write(request)
	}
}

// readRoundTrip reads up to the message that makes Postgres answer.
func readRoundTrip(from io.Reader) (request []byte, executes bool) {
	for {
		message := readMessage(from, 1)
		if message == nil {
			return nil, false
		}
		request, executes = append(request, message...), executes || message[0] == 'E'
		if !bytes.ContainsAny(message[:1], "PBDE") {
			return request, executes
		}
	}
}

// readMessage gives nil at the end. Only a connection's first message has no byte for its type.
func readMessage(from io.Reader, typeBytes int) []byte {
	message := make([]byte, typeBytes+4)
	if _, err := io.ReadFull(from, message); err != nil {
		return nil
	}
	body := make([]byte, binary.BigEndian.Uint32(message[typeBytes:])-4)
	if _, err := io.ReadFull(from, body); err != nil {
		return nil
	}
	return append(message, body...)
}
