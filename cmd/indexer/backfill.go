package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"paddock/internal/indexer/backfill"
)

func backfillCommand() *cobra.Command {
	var (
		run                       jobRun
		fill, redecode, importing bool
		file                      string
	)
	command := run.command("backfill", "Complete old records, decode them again, or import what the chain has", func() error {
		importing = importing || file != ""
		if !fill && !redecode && !importing {
			return errors.New("choose a job: --fill, --redecode or --import")
		}
		if importing && file == "" {
			run.jobs = append(run.jobs, (*backfill.Backfill).Import)
		} else if importing {
			run.jobs = append(run.jobs, importFile(file))
		}
		if fill {
			run.jobs = append(run.jobs, (*backfill.Backfill).Fill)
		}
		if redecode {
			run.jobs = append(run.jobs, (*backfill.Backfill).Redecode)
		}
		return nil
	})
	command.Example = "  indexer backfill --fill --since 30d --archive-rpc-url https://archive.example\n  indexer backfill --import --sandbox demo --file history.json"
	flags := command.Flags()
	flags.BoolVar(&fill, "fill", false, "complete the records that lack their fee, changes or events")
	flags.BoolVar(&redecode, "redecode", false, "decode stored transactions again with today's IDLs")
	flags.BoolVar(&importing, "import", false, "record, as external, the transactions of each wallet and its token accounts that have no record")
	flags.StringVar(&file, "file", "", "import from this `file`, saved by \"a4 sandbox history --all --json\" or exported by retention as .jsonl.gz, in place of the chain's lists")
	flags.StringVar(&run.until, "until", "", "only records before this `time` or age")
	return command
}

func importFile(path string) job {
	return func(b *backfill.Backfill, ctx context.Context) (*backfill.Summary, error) {
		file, err := os.Open(path)
		if err != nil {
			return nil, fmt.Errorf("--file: %w", err)
		}
		defer file.Close()
		if strings.EqualFold(filepath.Ext(path), ".gz") {
			return b.ImportExport(ctx, file)
		}
		return b.ImportFile(ctx, file)
	}
}

func restoreCommand() *cobra.Command {
	run := jobRun{jobs: []job{(*backfill.Backfill).Restore}}
	command := run.command("restore", "Bring a database restored from a backup level with the chain", func() error { return nil })
	command.Long = command.Short + ".\n\nStop every api, worker and indexer first. It pauses the sandboxes, refuses what was queued, and\n" +
		"records each action that landed since the backup, counting it against limits."
	return command
}
