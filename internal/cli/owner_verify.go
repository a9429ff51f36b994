package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/cli/privatefile"
	"paddock/sandbox"
)

type verifyFlags struct {
	pin, key string
	accept   bool
}

func (a *app) verifyCommand() *cobra.Command {
	var flags verifyFlags
	cmd := &cobra.Command{
		Use: "verify", Short: "Check that no record or operation of yours was edited, removed or inserted", Args: cobra.NoArgs,
		Long: "Holds your history and your log against the Merkle log that the workers sign, and exits 1 if they disagree.\n\n" +
			"It keeps the workers' key and the last checkpoint in a file, and so also notices a log that was cut short or rewritten.",
		RunE: a.asOwner(func(ctx context.Context, owner *client.Owner, _ []string) error { return a.verify(ctx, owner, flags) }),
	}
	cmd.Flags().StringVar(&flags.pin, "pin", "", "the `file` that keeps the key and the last checkpoint (default: one under ~/.local/state/a4)")
	cmd.Flags().StringVar(&flags.key, "key", "", "the checkpoint `key` to expect, which a worker logs when it starts (default: the first one seen)")
	cmd.Flags().BoolVar(&flags.accept, "accept", false, "pin the log as it now stands, and leave today's findings out from now on")
	return cmd
}

func (a *app) verify(ctx context.Context, owner *client.Owner, flags verifyFlags) error {
	if a.sandboxFlag != "" {
		return usagef("verify covers all your sandboxes, so it takes no --sandbox")
	}
	address, err := a.verifiedOwner(ctx, owner)
	if err != nil {
		return err
	}
	path := a.pinPath(flags.pin, address)
	pin, err := a.readPin(path)
	if err != nil {
		return err
	}
	if key := strings.TrimSpace(flags.key); key != "" && key != pin.Key {
		if pin.Key != "" {
			return usagef("--key is not the key that %s pins, which is %s", path, pin.Key)
		}
		pin.Key = key
	}
	result, err := owner.Verify(ctx, address, pin)
	if err != nil {
		return err
	}
	accepted := flags.accept && result.AcceptingPin != nil && path != ""
	if accepted {
		result.Pin = *result.AcceptingPin
	}
	if path == "" {
		result.Notes = append(result.Notes, "Nothing is pinned, since HOME is not set. Give --pin FILE.")
	}
	saveErr := writePin(path, result.Pin)
	if err := cmp.Or(a.print(result, func() { a.writeVerification(result, path) }), saveErr); err != nil {
		return err
	}
	switch found := len(result.Findings); {
	case found == 0:
		return nil
	case accepted:
		a.notef("Accepted. From now on these are left out.")
		return nil
	case flags.accept:
		return outcomeError{exitFailure, "not accepted: that takes a pin file, and a log that is sound and up to date"}
	default:
		return outcomeError{exitFailure, "history and its sealed log disagree: " + counted(found, "finding")}
	}
}

// verifiedOwner takes the server's word only where there is no keypair to tell.
func (a *app) verifiedOwner(ctx context.Context, owner *client.Owner) (string, error) {
	if a.ownerKey != nil {
		return a.ownerKey.PublicKey().String(), nil
	}
	session, err := owner.Session(ctx)
	if err != nil {
		return "", err
	}
	return session.OwnerAddress, nil
}

// pinPath is not under the cache's folder, which may be emptied at any time.
func (a *app) pinPath(flag, owner string) string {
	if flag != "" {
		return a.path(flag)
	}
	state := a.env.Getenv("XDG_STATE_HOME")
	if home := a.env.Getenv("HOME"); state == "" && home != "" {
		state = filepath.Join(home, ".local", "state")
	}
	if state == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(strings.TrimRight(a.apiURL(), "/") + " " + owner))
	return filepath.Join(state, "a4", fmt.Sprintf("pin-%x.json", sum[:12]))
}

func (a *app) readPin(path string) (pin sandbox.AuditPin, err error) {
	if path == "" {
		return pin, nil
	}
	text, err := a.readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return pin, nil
	}
	if err != nil {
		return pin, err
	}
	// Any other file is left as it is.
	var keys map[string]json.RawMessage
	if json.Unmarshal(text, &keys) != nil || keys["key"] == nil || json.Unmarshal(text, &pin) != nil {
		return pin, fmt.Errorf("%s is not a pin that `a4 owner verify` wrote: put your copy back, or name another file with --pin", path)
	}
	return pin, nil
}

func writePin(path string, pin sandbox.AuditPin) error {
	if path == "" || pin.PinnedAt.IsZero() {
		return nil
	}
	text, err := json.MarshalIndent(pin, "", "  ")
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err == nil {
		err = privatefile.Write(path, append(text, '\n'))
	}
	if err != nil {
		return fmt.Errorf("keep the pin: %w", err)
	}
	return nil
}

func (a *app) writeVerification(result *sandbox.Verification, path string) {
	a.writeFindings("", result.Findings)
	a.linef("Checked %s and %s%s", counted(result.Records, "record"), counted(result.Operations, "operation"),
		pick(len(result.Findings) == 0, ": all are as sealed.", "."))
	if corrected := len(result.Corrected); corrected > 0 {
		a.linef("The log has a later outcome for %s, as after a late reading, a dropped fork or a backfill. --json lists them.", counted(corrected, "record"))
	}
	for _, note := range result.Notes {
		a.linef("%s", note)
	}
	if path != "" && result.Pin.Checkpoint != "" {
		a.linef("The checkpoint of %s UTC is pinned in %s.", timestamp(result.Pin.PinnedAt), path)
	}
}

func (a *app) writeFindings(indent string, findings []sandbox.Finding) {
	for _, found := range findings {
		var subject []string
		for _, part := range [][2]string{{"record ", found.RecordID}, {"operation ", found.OperationID}, {"transaction ", found.Signature}} {
			if part[1] != "" {
				subject = append(subject, part[0]+part[1])
			}
		}
		a.linef("%s%s  %s", indent, tinted{found.Kind, red}, strings.Join(subject, ", "))
		a.linef("%s    %s", indent, found.Detail)
	}
}

func counted(count int, noun string) string {
	return fmt.Sprintf("%d %s%s", count, noun, pick(count == 1, "", "s"))
}
