package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/cli/fleet"
	"paddock/internal/wording"
	"paddock/sandbox"
)

func (a *app) ownerRulesCommand() *cobra.Command {
	return group("rules", "Sign rules, and read past revisions", a.rulesSignCommand(), a.rulesListCommand(), a.rulesGetCommand(), a.rulesValidateCommand())
}

type signResult struct {
	result
	Revision int `json:"revision,omitempty"`
	// Signed is false if the rules were already in force, or for a dry run.
	Signed    bool     `json:"signed"`
	Unchanged bool     `json:"unchanged"`
	Changes   []string `json:"changes,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
}

// signing is one rules file on its way to many sandboxes.
type signing struct {
	owner  *client.Owner
	text   []byte
	boxes  []sandbox.Summary
	drafts []*sandbox.RulesDraft
	errs   []error
	// showLimits has the signed text spell out every limit.
	showLimits bool
}

func (a *app) rulesSignCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "sign FILE", Short: "Show what a rules file changes, then sign it and put it in force", Args: cobra.ExactArgs(1)}
	targets := a.targetFlags(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "show what would change, and sign nothing")
	once := cmd.Flags().Bool("one-signature", false, "put it in force on all the sandboxes or on none, with one signature, as --message-out does")
	showLimits := showLimitsFlag(cmd)
	elsewhere := a.detachedFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("dry-run", "message-out", "signature")
	var yes bool
	yesFlag(cmd, &yes)
	cmd.RunE = a.asOwner(func(ctx context.Context, owner *client.Owner, args []string) (err error) {
		if !*dryRun {
			if err := elsewhere.checkSigner(ctx, owner, "Signing rules"); err != nil {
				return err
			}
		}
		s := &signing{owner: owner, showLimits: *showLimits}
		if s.text, _, err = a.readRules(args[0]); err != nil {
			return err
		}
		if s.boxes, err = targets.list(ctx, nil); err != nil {
			return err
		}
		due := s.draft(ctx, a.newProgress())
		if len(s.boxes) == 1 && s.errs[0] != nil {
			return s.errs[0]
		}
		a.noteDrafts(s)
		if due > 0 && !*dryRun {
			if err := a.confirm(ctx, yes || elsewhere.inUse(), "Sign these rules for "+pick(len(s.boxes) == 1, s.boxes[0].Name, sandboxes(due))+"?"); err != nil {
				return err
			}
			if !*once && !elsewhere.inUse() {
				s.signEach(ctx, elsewhere, a.newProgress())
			} else if written, err := s.signOnce(ctx, elsewhere); written || err != nil {
				return err
			}
		}
		return a.printSigning(s, *dryRun)
	})
	return cmd
}

// draft returns how many sandboxes have something to sign.
func (s *signing) draft(ctx context.Context, progress *progress) (due int) {
	defer progress.clear()
	s.drafts = make([]*sandbox.RulesDraft, len(s.boxes))
	s.errs = fleet.Each(ctx, "Drafting rules", len(s.boxes), fleet.Parallelism, progress.update, func(ctx context.Context, i int) (err error) {
		s.drafts[i], err = s.owner.Sandbox(s.boxes[i].ID).DraftRules(ctx, s.text)
		return err
	})
	for _, draft := range s.drafts {
		if draft != nil && !draft.Unchanged {
			due++
		}
	}
	return due
}

func (s *signing) signEach(ctx context.Context, signer *detached, progress *progress) {
	defer progress.clear()
	s.errs = fleet.Each(ctx, "Signing rules", len(s.boxes), fleet.Parallelism, progress.update, func(ctx context.Context, i int) error {
		if s.errs[i] != nil || s.drafts[i].Unchanged {
			return s.errs[i]
		}
		if s.showLimits {
			_, err := signer.signRules(ctx, s.owner, s.text, map[string]*sandbox.RulesDraft{s.boxes[i].ID: s.drafts[i]}, true)
			return err
		}
		_, err := s.owner.Sandbox(s.boxes[i].ID).SignRules(ctx, s.text, s.drafts[i])
		return err
	})
}

// signOnce takes one signature for all the sandboxes that change. written means that the text went to a file instead.
func (s *signing) signOnce(ctx context.Context, signer *detached) (written bool, err error) {
	drafts := map[string]*sandbox.RulesDraft{}
	for i, box := range s.boxes {
		if s.errs[i] != nil {
			return false, fmt.Errorf("nothing was signed: sandbox %s: %w", box.Name, s.errs[i])
		}
		if !s.drafts[i].Unchanged {
			drafts[box.ID] = s.drafts[i]
		}
	}
	return signer.signRules(ctx, s.owner, s.text, drafts, s.showLimits)
}

func (a *app) noteDrafts(s *signing) {
	var changes, warnings remarks
	for i, draft := range s.drafts {
		if draft != nil {
			changes.add(s.boxes[i].Name, draft.Changes...)
			warnings.add(s.boxes[i].Name, draft.Warnings...)
		}
	}
	for _, line := range changes.lines(len(s.boxes)) {
		a.notef("  %s", line)
	}
	for _, line := range warnings.lines(len(s.boxes)) {
		a.notef("Warning: %s", line)
	}
}

func (a *app) printSigning(s *signing, dryRun bool) error {
	results := make([]signResult, len(s.boxes))
	rows := make([][]any, len(s.boxes))
	for i, box := range s.boxes {
		r := signResult{result: newResult(box, s.errs[i])}
		var text any = r.failure()
		if draft := s.drafts[i]; s.errs[i] == nil {
			r.Revision, r.Unchanged, r.Signed = pick(draft.Unchanged, box.RulesRevision, draft.Revision), draft.Unchanged, !draft.Unchanged && !dryRun
			r.Changes, r.Warnings = draft.Changes, draft.Warnings
			text = fmt.Sprintf("revision %d %s", r.Revision, pick(r.Unchanged, "already says this", pick(dryRun, "would be signed", "signed and in force")))
		}
		results[i], rows[i] = r, []any{box.Name, text}
	}
	return errors.Join(a.print(pageOf(results), func() { a.table("", rows) }), overall(s.errs))
}

// remarks gathers sentences about many sandboxes, so that each is said once.
type remarks struct {
	order []string
	about map[string][]string
}

func (r *remarks) add(name string, sentences ...string) {
	if r.about == nil {
		r.about = map[string][]string{}
	}
	for _, sentence := range sentences {
		if r.about[sentence] == nil {
			r.order = append(r.order, sentence)
		}
		r.about[sentence] = append(r.about[sentence], name)
	}
}

func (r *remarks) lines(total int) []string {
	lines := make([]string, len(r.order))
	for i, sentence := range r.order {
		lines[i] = sentence + pick(total > 1, " ("+someOf(r.about[sentence])+")", "")
	}
	return lines
}

// someOf lists a few names, and counts the rest.
func someOf(names []string) string {
	const most = 3
	if len(names) <= most+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

func (a *app) rulesListCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the signed revisions, newest first", Args: cobra.NoArgs,
		RunE: a.onOwned(func(ctx context.Context, box *client.OwnedSandbox, _ []string) error {
			all, err := collect(func(cursor string) (*sandbox.Page[sandbox.SignedRules], error) { return box.Revisions(ctx, cursor, 0) })
			if err != nil {
				return err
			}
			rows := [][]any{{"REVISION", "SIGNED (UTC)", "SIGNATURE"}}
			for _, signed := range all {
				rows = append(rows, []any{signed.Revision, timestamp(signed.SignedAt), wording.Short(signed.Signature)})
			}
			return a.print(pageOf(all), func() { a.tableOr(rows, "No rules are signed yet.") })
		}),
	}
}

func (a *app) rulesGetCommand() *cobra.Command {
	return &cobra.Command{
		Use: "get [REVISION]", Short: "Print a revision, by default the newest, as a file to edit and sign", Args: cobra.MaximumNArgs(1),
		RunE: a.onOwned(func(ctx context.Context, box *client.OwnedSandbox, args []string) error {
			signed, err := readRevision(ctx, box, args)
			if err != nil {
				return err
			}
			rules, err := sandbox.ParseRules([]byte(signed.Document))
			if err != nil {
				return err
			}
			return a.print(signed, func() { a.writeJSON(rules) })
		}),
	}
}

func readRevision(ctx context.Context, box *client.OwnedSandbox, args []string) (*sandbox.SignedRules, error) {
	if len(args) == 1 {
		revision, err := strconv.Atoi(strings.TrimSpace(args[0]))
		if err != nil || revision < 1 {
			return nil, usagef("%q is not a revision's number", args[0])
		}
		return box.Revision(ctx, revision)
	}
	newest, err := box.Revisions(ctx, "", 1)
	if err != nil {
		return nil, err
	}
	if len(newest.Items) == 0 {
		return nil, sandbox.Refuse(sandbox.CodeRulesMissing, "No rules are signed yet.").WithHint("Sign some with `a4 owner rules sign FILE`.")
	}
	return &newest.Items[0], nil
}

func (a *app) programsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "programs", Short: "List the programs and instructions that rules can allow", Args: cobra.NoArgs,
		RunE: a.asOwner(func(ctx context.Context, owner *client.Owner, _ []string) error {
			programs, err := owner.Programs(ctx)
			if err != nil {
				return err
			}
			return a.print(pageOf(programs), func() {
				for _, program := range programs {
					a.linef("%s  %s", program.Name, program.ProgramID)
					a.table("  ", facts{
						{"safe set", listOr(program.SafeSet, "none")}, {"may be listed", listOr(program.Instructions, "none")}, {"exits", listOr(program.Exits, "none")},
					})
				}
			})
		}),
	}
}
