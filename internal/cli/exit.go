package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/wording"
	"paddock/sandbox"
)

// The last two are sysexits.h's EX_TEMPFAIL and EX_NOPERM.
const (
	exitOK         = 0
	exitFailure    = 1
	exitUsage      = 2
	exitRetryLater = 75
	exitNotAllowed = 77
)

type usageError struct{ error }

func (usageError) ExitCode() int { return exitUsage }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// outcomeError ends a command that has printed a result, but not the one that was hoped for.
type outcomeError struct {
	code    int
	message string
}

func (e outcomeError) Error() string { return e.message }
func (e outcomeError) ExitCode() int { return e.code }

func exitCode(err error) int {
	if coded, ok := errors.AsType[interface {
		error
		ExitCode() int
	}](err); ok && coded.ExitCode() > 0 {
		return coded.ExitCode()
	}
	if _, unknown := errors.AsType[*client.UnknownOutcomeError](err); unknown || errors.Is(err, client.ErrUnavailable) {
		return exitRetryLater
	}
	refusal, refused := errors.AsType[*sandbox.Refusal](err)
	if !refused {
		return exitFailure
	}
	switch refusal.Code {
	case sandbox.CodeUnauthorized, sandbox.CodeGrantMissing, sandbox.CodeActionNotGranted, sandbox.CodeNoneGranted, sandbox.CodeReadOutOfScope:
		return exitNotAllowed
	}
	if refusal.Retryable {
		return exitRetryLater
	}
	return exitFailure
}

// report explains an error on standard error and, under --json, on standard output too. It returns the exit code.
func (a *app) report(cmd *cobra.Command, err error) int {
	if err == nil {
		return exitOK
	}
	code := exitCode(err)
	var body any = map[string]any{"error": err.Error(), "retryable": code == exitRetryLater}
	refusal, refused := errors.AsType[*sandbox.Refusal](err)
	unknown, isUnknown := errors.AsType[*client.UnknownOutcomeError](err)
	switch {
	case isUnknown:
		body = map[string]any{"error": err.Error(), "retryable": true, "retryWith": sandbox.RetrySameKey, "idempotencyKey": unknown.IdempotencyKey}
		a.notef("a4: the action may or may not have run: %s", unknown.Err)
		a.notef("  Run the same command with --idempotency-key %s to find out. It will not run twice.", shellQuote(unknown.IdempotencyKey))
	case refused:
		body = refusal
		a.explain(strings.TrimSuffix(err.Error(), refusal.Error()), refusal)
	case errors.Is(err, context.Canceled):
		a.notef("a4: interrupted")
	default:
		for i, line := range strings.Split(strings.TrimSpace(err.Error()), "\n") {
			a.notef("%s %s", pick(i == 0, "a4:", "   "), line)
		}
	}
	if code == exitUsage {
		a.notef("See `%s --help`.", cmd.CommandPath())
	}
	if _, mounted := cmd.Annotations[printsItself]; a.json && !a.printed && !mounted {
		a.writeJSON(body)
	}
	return code
}

// printsItself marks a command from another package, whose standard output is its own.
const printsItself = "prints-itself"

func (a *app) explain(where string, refusal *sandbox.Refusal) {
	a.notef("a4: %s%s", where, a.mints.ForPeople(refusal.Message))
	field := func(name, value string) {
		if value != "" {
			a.notef("  %-12s %s", name, value)
		}
	}
	amount := func(name string, value *sandbox.Amount) {
		if value != nil {
			field(name, value.String())
		}
	}
	lamports := func(name string, value *sandbox.Amount) {
		if value != nil {
			field(name, fmt.Sprintf("%s lamports (%s)", value, wording.SOL(*value)))
		}
	}
	field("code", string(refusal.Code))
	field("rule", refusal.Rule)
	field("program", refusal.Program)
	field("instruction", refusal.Instruction)
	field("mint", refusal.Mint)
	field("destination", refusal.Destination)
	amount("attempted", refusal.Attempted)
	amount("cap", refusal.Cap)
	amount("remaining", refusal.Remaining)
	lamports("balance", refusal.BalanceLamports)
	lamports("shortfall", refusal.ShortfallLamports)
	field("missing", strings.Join(refusal.MissingAccounts, ", "))
	field("action", refusal.ActionID)
	for _, line := range refusal.Logs {
		field("log", line)
	}
	if refusal.RetryAfterSeconds > 0 {
		field("retry after", wording.Span(int64(refusal.RetryAfterSeconds)))
	}
	field("hint", refusal.Hint)
	noSandbox := refusal.Code == sandbox.CodeNotFound && strings.HasPrefix(refusal.Message, "There is no sandbox")
	if a.choseByFolder && (noSandbox || refusal.Code == sandbox.CodeGrantMissing) {
		field("note", "The sandbox is the one in this folder's "+choiceFile+"; `a4 sandbox use NAME` chooses another.")
	}
}

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
