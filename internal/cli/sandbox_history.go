package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"paddock/client"
	"paddock/internal/base/names"
	"paddock/sandbox"
)

type historyPage func(context.Context, sandbox.HistoryQuery) (*sandbox.Page[sandbox.Record], error)

// historyFlags are shared by a sandbox's history and a fleet's.
type historyFlags struct {
	query  sandbox.HistoryQuery
	limit  *parsed[int]
	status *parsed[sandbox.Status]
	since  *parsed[time.Time]
	until  *parsed[time.Time]
	kinds  *words
	all    bool
	csv    bool
}

func newHistoryFlags(cmd *cobra.Command) *historyFlags {
	parseTime := func(text string) (time.Time, error) { return sandbox.ParseSince(text, time.Now()) }
	f := &historyFlags{
		limit:  parsedFlag(cmd, "limit", "actions per page, a `number` from 1 to 100 (default 20)", between(1, sandbox.MaxHistoryLimit)),
		status: parsedFlag(cmd, "status", "only this `status`: "+names.OneOf(sandbox.Statuses()), sandbox.ParseStatus),
		since:  parsedFlag(cmd, "since", "only from this `time`: RFC 3339, a date (UTC), or an age such as 30m, 24h or 7d", parseTime),
		until:  parsedFlag(cmd, "until", "only before this `time`, written as for --since", parseTime),
		kinds:  wordsFlag(cmd, "action", "only this `kind`: invoke, call, swap, withdraw, or external for deposits; repeat it for several"),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.query.Cursor, "cursor", "", "carry on from an earlier page's `cursor`")
	flags.StringVar(&f.query.Program, "program", "", "only actions that called this `program`, by id or name")
	flags.StringVar(&f.query.Mint, "mint", "", "only actions that moved or named this token `mint`")
	flags.StringVar(&f.query.Agent, "agent", "", "only this `agent`'s actions")
	flags.BoolVar(&f.query.ByOwner, "by-owner", false, "only what the owner asked for")
	flags.BoolVar(&f.all, "all", false, "read every page")
	flags.BoolVar(&f.query.IncludeRaw, "raw", false, "keep each action's raw transaction in --json output")
	flags.BoolVar(&f.csv, "csv", false, "print CSV, with a line for each token that an action moved")
	completeWith(cmd, "status", names.Of(sandbox.Statuses())...)
	return f
}

func (f *historyFlags) build() sandbox.HistoryQuery {
	query := f.query
	for _, text := range []*string{&query.Cursor, &query.Program, &query.Mint, &query.Agent} {
		*text = strings.TrimSpace(*text)
	}
	query.Status, query.Actions, query.IncludeCosts = f.status.value, *f.kinds, f.csv
	query.Limit = cmp.Or(f.limit.value, pick(f.all, sandbox.MaxHistoryLimit, sandbox.DefaultHistoryLimit))
	if f.since.set {
		query.Since = f.since.value.UTC().Format(time.RFC3339Nano)
	}
	if f.until.set {
		query.Until = f.until.value.UTC().Format(time.RFC3339Nano)
	}
	return query
}

func (a *app) historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "history", Short: "List the actions, refusals included, newest first", Args: cobra.NoArgs,
		Example: "  a4 sandbox history --status landed --since 24h\n  a4 sandbox history --program Pump.fun --all --json",
	}
	flags := newHistoryFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.sandboxHistory(cmd, flags) }
	return cmd
}

func (a *app) sandboxHistory(cmd *cobra.Command, flags *historyFlags) error {
	box, err := a.current(cmd.Context())
	if err != nil {
		return err
	}
	read := box.HistoryPage
	if flags.csv {
		if read, err = namedPages(cmd.Context(), box); err != nil {
			return err
		}
	}
	return a.history(cmd, flags, read, &historyRows{app: a, title: func(first []sandbox.Record) (string, error) {
		if len(first) > 0 && first[0].SandboxID != "" {
			return "Sandbox " + first[0].SandboxID, nil
		}
		detail, err := box.Status(cmd.Context())
		if err != nil {
			return "", err
		}
		return "Sandbox " + detail.ID, nil
	}})
}

// namedPages reads history with the sandbox's name on each record, as a fleet's history has it.
func namedPages(ctx context.Context, box *client.Sandbox) (historyPage, error) {
	detail, err := box.Status(ctx)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, query sandbox.HistoryQuery) (*sandbox.Page[sandbox.Record], error) {
		page, err := box.HistoryPage(ctx, query)
		if err != nil {
			return nil, err
		}
		for i := range page.Items {
			page.Items[i].SandboxName = detail.Name
		}
		return page, nil
	}, nil
}

// historyWriter writes pages as they arrive, so that a long history needs little memory.
type historyWriter interface {
	page(records []sandbox.Record, first bool) error
	// end takes the cursor of what was not read, and the command that reads it.
	end(cursor, more string)
}

func (a *app) history(cmd *cobra.Command, flags *historyFlags, read historyPage, writer historyWriter) error {
	switch {
	case flags.csv && a.json:
		return usagef("give --csv or --json, not both")
	case flags.csv:
		writer = &historyCSV{app: a}
	case a.json:
		writer = &historyJSON{app: a}
	}
	progress := a.newProgress()
	defer progress.clear()
	query := flags.build()
	for first, total := true, 0; ; first = false {
		page, err := read(cmd.Context(), query)
		if err == nil {
			query.Cursor, total = page.NextCursor, total+len(page.Items)
			err = cmp.Or(writer.page(page.Items, first), a.writeErr)
		}
		if err != nil && first {
			return err
		}
		if err != nil || !flags.all || query.Cursor == "" {
			progress.clear()
			writer.end(query.Cursor, moreCommand(cmd, query.Cursor))
			return err
		}
		if !isTerminal(a.out) {
			progress.update("Actions read", total, 0)
		}
	}
}

// moreCommand repeats the command for its next page, with its filters and without its key.
func moreCommand(cmd *cobra.Command, cursor string) string {
	command := cmd.CommandPath() + " --cursor " + shellQuote(cursor)
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		switch {
		case flag.Name == "cursor" || flag.Name == "api-key":
		case flag.Value.Type() != "bool":
			command += " --" + flag.Name + " " + shellQuote(flag.Value.String())
		case flag.Value.String() == "true":
			command += " --" + flag.Name
		}
	})
	return command
}

type historyRows struct {
	app   *app
	title func(first []sandbox.Record) (string, error)
	fleet bool
	shown int
}

func (h *historyRows) page(records []sandbox.Record, first bool) error {
	if first {
		title, err := h.title(records)
		if err != nil {
			return err
		}
		h.app.linef("%s  history, newest first\n", title)
	}
	h.shown += len(records)
	h.app.mints.LearnFrom(records)
	for i := range records {
		h.app.writeRow(&records[i], h.fleet)
	}
	return nil
}

func (h *historyRows) end(cursor, more string) {
	if h.shown == 0 {
		h.app.linef("  %s", pick(cursor == "", "No actions.", "None so far; older actions have not been searched."))
	}
	if cursor != "" {
		h.app.linef("\nMore: %s", more)
	}
}

type historyJSON struct {
	app     *app
	written bool
}

func (h *historyJSON) page(records []sandbox.Record, first bool) error {
	if first {
		h.app.write("{\n  \"items\": [")
	}
	for _, record := range records {
		h.app.write(pick(h.written, ",", "") + "\n    " + h.app.encode(record, "    ", "  "))
		h.written = true
	}
	return nil
}

func (h *historyJSON) end(cursor, _ string) {
	h.app.write(pick(h.written, "\n  ]", "]"))
	h.app.write(",\n  \"nextCursor\": " + pick(cursor == "", "null", h.app.encode(cursor, "", "")) + "\n}\n")
}
