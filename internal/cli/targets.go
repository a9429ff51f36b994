package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"paddock/sandbox"
)

// targets are the sandboxes of a command that can act on many.
type targets struct {
	app    *app
	all    bool
	labels *words
}

func (a *app) targetFlags(cmd *cobra.Command) *targets {
	t := &targets{app: a, labels: labelFlag(cmd)}
	cmd.Flags().BoolVar(&t.all, "all", false, "act on every sandbox of yours")
	cmd.MarkFlagsMutuallyExclusive("all", "label")
	return t
}

func (t *targets) many() bool { return t.all || len(*t.labels) > 0 }

// selection takes the sandboxes that the command's arguments name, if it has such arguments.
func (t *targets) selection(ctx context.Context, named []string) (sandbox.Selection, error) {
	many := t.many()
	if t.app.sandboxFlag != "" {
		named = append(named, t.app.sandboxFlag)
	}
	switch {
	case many && len(named) > 0:
		return sandbox.Selection{}, usagef("name sandboxes, or give --all or --label, not both")
	case many || len(named) > 0:
		return sandbox.Selection{All: t.all, Labels: *t.labels, Sandboxes: named}, nil
	default:
		name, err := t.app.currentName(ctx)
		return sandbox.Selection{Sandboxes: []string{name}}, err
	}
}

// list gives each selected sandbox once. It is an error if there is none, so that a mistyped label does not pass for success.
func (t *targets) list(ctx context.Context, named []string) ([]sandbox.Summary, error) {
	selection, err := t.selection(ctx, named)
	if err != nil {
		return nil, err
	}
	if len(selection.Sandboxes) == 0 {
		boxes, err := t.app.allSandboxes(ctx, sandbox.ListQuery{Labels: selection.Labels})
		if err == nil && len(boxes) == 0 {
			err = errNoneSelected()
		}
		return boxes, err
	}
	var boxes []sandbox.Summary
	seen := map[string]bool{}
	for _, name := range selection.Sandboxes {
		detail, err := t.app.ownerClient.Sandbox(name).Status(ctx)
		if err != nil {
			return nil, err
		}
		if !seen[detail.ID] {
			seen[detail.ID], boxes = true, append(boxes, detail.Summary)
		}
	}
	return boxes, nil
}

func errNoneSelected() error {
	return sandbox.Refuse(sandbox.CodeNotFound, "No sandbox matches.").WithHint("`a4 owner list` shows your sandboxes and their labels.")
}

// result is how one sandbox fared.
type result struct {
	ID    string       `json:"id"`
	Name  string       `json:"name"`
	Code  sandbox.Code `json:"code,omitempty"`
	Error string       `json:"error,omitempty"`
	Hint  string       `json:"hint,omitempty"`
}

func newResult(box sandbox.Summary, err error) result {
	r := result{ID: box.ID, Name: box.Name}
	if refusal, refused := errors.AsType[*sandbox.Refusal](err); refused {
		r.Code, r.Error, r.Hint = refusal.Code, refusal.Message, refusal.Hint
	} else if err != nil {
		r.Error = err.Error()
	}
	return r
}

func (r result) failure() tinted { return tinted{"failed: " + r.Error + " " + r.Hint, red} }

// overall is nil if every sandbox fared well. Its exit code is the failures' own, if they agree.
func overall(errs []error) error {
	failed, code := 0, 0
	for _, err := range errs {
		if err != nil {
			failed, code = failed+1, pick(code == 0 || code == exitCode(err), exitCode(err), exitFailure)
		}
	}
	if failed == 0 {
		return nil
	}
	return outcomeError{code, fmt.Sprintf("not done for %d of %s", failed, sandboxes(len(errs)))}
}

func pageOf[T any](items []T) sandbox.Page[T] { return sandbox.Page[T]{Items: append([]T{}, items...)} }
