package cli

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/sandbox"
)

const (
	reconnectPause = time.Second
	// watchMemory is how many actions a watch remembers, so as not to show one twice at the same stage.
	watchMemory = 50_000
	// catchUpMargin covers actions that were under way when the stream broke.
	catchUpMargin = 5 * time.Minute
)

func (a *app) watchCommand() *cobra.Command {
	return &cobra.Command{
		Use: "watch [ADDRESS]", Short: "Follow the sandbox's actions, or one account, until stopped", Args: cobra.MaximumNArgs(1),
		RunE: a.onSandbox(func(ctx context.Context, box *client.Sandbox, args []string) error {
			if len(args) == 0 {
				return a.watchActions(ctx, false, box.Stream, box.History)
			}
			open := func(ctx context.Context) (*client.Stream[sandbox.AccountView], error) {
				return box.StreamAccount(ctx, args[0])
			}
			return follow(ctx, a, open, func() error { return nil }, func(view *sandbox.AccountView) {
				a.printEvent(view, func() { a.writeAccount(view) })
			})
		}),
	}
}

// printEvent writes one JSON value a line under --json.
func (a *app) printEvent(value any, text func()) {
	if a.json {
		a.write(a.encode(value, "", "") + "\n")
		return
	}
	text()
}

// follow shows a stream's events until the context ends or the server refuses. After a break it reconnects and calls catchUp.
func follow[T any](ctx context.Context, a *app, open func(context.Context) (*client.Stream[T], error), catchUp func() error, show func(*T)) error {
	for connected := false; ; {
		stream, err := open(ctx)
		if err == nil {
			if connected {
				err = catchUp()
			}
			a.notef("%s", pick(connected, "Reconnected.", "Watching. Stop with Ctrl-C."))
			connected = true
			for err == nil && a.writeErr == nil {
				var event *T
				if event, err = stream.Next(); err == nil {
					show(event)
				}
			}
			_ = stream.Close()
		}
		if ctx.Err() != nil || a.writeErr != nil {
			return a.writeErr
		}
		if !connected || exitCode(err) != exitRetryLater {
			return err
		}
		a.notef("Reconnecting: %s", err)
		select {
		case <-time.After(reconnectPause):
		case <-ctx.Done():
			return nil
		}
	}
}

// actionWatch shows each action once for each stage that it is seen in.
type actionWatch struct {
	app   *app
	fleet bool
	shown *lru.Cache[string, string]
	// since is where a catch-up starts.
	since time.Time
}

func (a *app) watchActions(ctx context.Context, fleet bool, open func(context.Context) (*client.Stream[sandbox.Update], error),
	history func(context.Context, sandbox.HistoryQuery) iter.Seq2[sandbox.Record, error],
) error {
	shown, err := lru.New[string, string](watchMemory)
	if err != nil {
		return err
	}
	w := &actionWatch{app: a, fleet: fleet, shown: shown, since: time.Now()}
	return follow(ctx, a, open, func() error {
		var missed []sandbox.Record
		for record, err := range history(ctx, sandbox.HistoryQuery{Since: w.since.UTC().Format(time.RFC3339Nano)}) {
			if err != nil {
				return errors.Join(errors.New("read what was missed"), err)
			}
			missed = append(missed, record)
		}
		for _, record := range slices.Backward(missed) {
			w.show(&sandbox.Update{Action: &record})
		}
		return nil
	}, w.show)
}

func (w *actionWatch) show(update *sandbox.Update) {
	a := w.app
	if box := update.Sandbox; box != nil {
		a.printEvent(update, func() {
			a.linef("  %s  sandbox %s is %s, rules revision %d  %s", timestamp(time.Now()), box.Name, tint(box.Status), box.RulesRevision, box.PauseReason)
		})
	}
	record := update.Action
	if record == nil {
		return
	}
	stage := fmt.Sprint(record.Status, record.Done(), record.Violation != nil, a.json && record.Finalized)
	if last, _ := w.shown.Get(record.ID); last == stage {
		return
	}
	w.shown.Add(record.ID, stage)
	if from := record.CreatedAt.Add(-catchUpMargin); from.After(w.since) {
		w.since = from
	}
	a.printEvent(update, func() { a.writeRow(record, w.fleet) })
}
