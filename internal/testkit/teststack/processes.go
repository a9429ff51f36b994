package teststack

import (
	"cmp"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/dev"
	"paddock/internal/dev/postgres"
	"paddock/internal/dev/redis"
	"paddock/internal/testkit/localnettest"
	"paddock/internal/testkit/testenv"
)

// NeedMachine skips the test, or fails it under CI, unless the machine can run `a4 dev`.
// With pump, it must be able to fetch Pump.fun's programs too.
func NeedMachine(t testing.TB, pump bool) {
	t.Helper()
	_, postgresErr := postgres.Locate()
	_, redisErr := redis.Locate()
	if err := cmp.Or(postgresErr, redisErr); err != nil {
		testenv.Missing(t, err.Error())
	}
	testenv.Need(t, "node")
	if pump {
		testenv.Need(t, "cargo")
	}
}

// Processes runs a stack of real processes from Binaries until the test ends. It fills in the
// config's folder and slot time. If the test fails, it prints the end of each service's log.
func Processes(t testing.TB, config dev.Config) *dev.Stack {
	t.Helper()
	NeedMachine(t, config.Chain.Pump)
	config.BinDir = Binaries(t)
	config.Chain.SlotTime = cmp.Or(config.Chain.SlotTime, localnettest.SlotTime)
	if config.Dir == "" {
		config.Dir = t.TempDir()
	}
	stack, err := dev.Start(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() {
		if err := stack.Close(); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			for _, service := range stack.Services() {
				log, _ := os.ReadFile(service.LogFile())
				t.Logf("The log of %s ends:\n%s", service.Name(), log[max(0, len(log)-reportedBytes):])
			}
		}
	})
	return stack
}
