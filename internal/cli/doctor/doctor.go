// Package doctor is `a4 doctor`: it checks the services' settings as they do at start, and changes nothing.
package doctor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"paddock/internal/service"
)

// The outcomes of a check. Only a failure makes the command fail.
const (
	statusOK      = "ok"
	statusWarning = "warning"
	statusSkipped = "skipped"
	statusFailed  = "failed"
)

type check struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Detail string `json:"detail"`
}

type report struct {
	OK     bool    `json:"ok"`
	Checks []check `json:"checks"`
}

// ErrFailed means that the report, already printed, holds a failed check.
var ErrFailed = errors.New("some checks failed")

// Command makes `a4 doctor`.
func Command() *cobra.Command {
	e := &examination{}
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check the services' settings, without changing anything",
		Long: "Doctor reads the same flags and variables as api, worker and indexer, and makes the checks that they make at\n" +
			"start: Postgres, its pooler and schema; Redis and its scripts; each RPC endpoint's chain, simulations, history\n" +
			"and token index; the programs and the master key.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			found := e.run(command.Context(), service.ReadEnvironment(command.Flags()))
			asJSON, _ := command.Flags().GetBool("json")
			if err := found.print(command.OutOrStdout(), asJSON); err != nil || found.OK {
				return err
			}
			return ErrFailed
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	e.connections.Bind(flags)
	e.masterKey.Bind(flags)
	service.DescribeVariables(flags)
	flags.Bool("json", false, "print JSON")
	return command
}

func (r *report) add(name, status, format string, args ...any) {
	r.Checks = append(r.Checks, check{Name: name, Status: status, Detail: strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " ")})
	r.OK = r.OK && status != statusFailed
}

// failed records the error, if there is one.
func (r *report) failed(name string, err error) bool {
	if err != nil {
		r.add(name, statusFailed, "%v", err)
	}
	return err != nil
}

// flawed records the flaws, and reports whether there are any.
func (r *report) flawed(name string, flaws []service.Flaw) bool {
	for _, flaw := range flaws {
		status := statusWarning
		if flaw.Grave {
			status = statusFailed
		}
		r.add(name, status, "%s", flaw)
	}
	return len(flaws) > 0
}

func (r *report) print(out io.Writer, asJSON bool) error {
	if asJSON {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(r)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, c := range r.Checks {
		fmt.Fprintf(table, "%s\t%s\t%s\n", c.Status, c.Name, c.Detail)
	}
	return table.Flush()
}
