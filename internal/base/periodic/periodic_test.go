package periodic

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTask_Run_GoesOnAfterAPanic(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var log strings.Builder
	runs := 0
	Task{Name: "counting", Interval: time.Millisecond, Logger: slog.New(slog.NewTextHandler(&log, nil)), Do: func(context.Context) (bool, error) {
		if runs++; runs == 1 {
			panic("a bad row")
		}
		stop()
		return false, nil
	}}.Run(ctx)
	require.Equal(t, 2, runs)
	require.Contains(t, log.String(), "a bad row")
}
