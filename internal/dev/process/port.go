package process

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// These ports lie below the range that the kernel gives to outgoing connections, so none of
// those takes a server's port while it restarts.
const (
	firstPort = 11000
	portCount = 21000
)

var handedOut sync.Map

// FreePort returns a loopback port that nothing listens on and that it has not returned before.
func FreePort() (int, error) {
	for range 1000 {
		port := firstPort + rand.IntN(portCount)
		if _, taken := handedOut.LoadOrStore(port, true); !taken && CheckPort(port) == nil {
			return port, nil
		}
	}
	return 0, errors.New("no free port on 127.0.0.1")
}

// PortOrFree returns preferred if it is set and free, and otherwise any free port.
func PortOrFree(preferred int) (int, error) {
	if preferred != 0 && CheckPort(preferred) == nil {
		handedOut.Store(preferred, true)
		return preferred, nil
	}
	return FreePort()
}

// CheckPort says why a server could not listen on this loopback port.
func CheckPort(port int) error {
	listener, err := net.Listen("tcp", Loopback(port))
	if err != nil {
		return err
	}
	return listener.Close()
}

// Loopback returns the address of a port on 127.0.0.1.
func Loopback(port int) string {
	return "127.0.0.1:" + strconv.Itoa(port)
}
