package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/gagliardetto/solana-go"
	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/base/textfile"
	"paddock/internal/wording"
	"paddock/sandbox"
)

const defaultAPIURL = "http://127.0.0.1:8080"

// app is the state of one run.
type app struct {
	env Env
	printer

	apiURLFlag, apiKeyFlag, keypairFlag, sandboxFlag string
	// ownerOnly is set under `a4 owner`, where an agent's key counts for nothing.
	ownerOnly bool
	// choseByFolder is set once the sandbox has been taken from the folder's choice.
	choseByFolder bool

	ownerKey    solana.PrivateKey
	ownerClient *client.Owner
	// savedToken is the session that an earlier run left.
	savedToken string

	readMints mintReader
	mints     wording.Mints
}

func newApp(env Env) *app {
	if env.Getenv == nil {
		env.Getenv = func(string) string { return "" }
	}
	if env.Stdin == nil {
		env.Stdin = strings.NewReader("")
	}
	return &app{env: env, printer: newPrinter(env)}
}

func (a *app) connectionFlags(cmd *cobra.Command) {
	cmd.PersistentFlags().StringVar(&a.apiURLFlag, "api-url", "", "the API's `URL` (A4_API_URL; default "+defaultAPIURL+")")
	cmd.PersistentFlags().Var(&parsed[string]{parse: func(text string) (_ string, err error) {
		a.sandboxFlag, err = nonEmpty(text)
		return a.sandboxFlag, err
	}}, "sandbox", "the sandbox's id or `name` (A4_SANDBOX; default: this folder's, else the only one)")
	_ = cmd.RegisterFlagCompletionFunc("sandbox", a.completeSandbox)
}

func (a *app) agentFlag(cmd *cobra.Command) {
	cmd.PersistentFlags().StringVar(&a.apiKeyFlag, "api-key", "", "the agent's `key` (A4_API_KEY, which other users of the machine cannot see)")
}

func (a *app) ownerFlag(cmd *cobra.Command) {
	cmd.PersistentFlags().StringVar(&a.keypairFlag, "owner-keypair", "", "the owner's Solana CLI keypair `file` (A4_OWNER_KEYPAIR)")
}

// setting gives a flag's value, or else its variable's.
func (a *app) setting(flag, variable string) string {
	return cmp.Or(strings.TrimSpace(flag), strings.TrimSpace(a.env.Getenv(variable)))
}

func (a *app) apiURL() string { return cmp.Or(a.setting(a.apiURLFlag, "A4_API_URL"), defaultAPIURL) }

// actsAsOwner prefers an agent's key, the weaker of the two, unless the command line itself names a keypair.
func (a *app) actsAsOwner() bool {
	if a.ownerOnly || (a.keypairFlag != "" && a.apiKeyFlag == "") {
		return true
	}
	return a.setting(a.apiKeyFlag, "A4_API_KEY") == "" && cmp.Or(a.ownerToken(), a.setting(a.keypairFlag, "A4_OWNER_KEYPAIR")) != ""
}

// ownerToken is preferred to the keypair, being the weaker of the two, unless the command line itself names a keypair.
func (a *app) ownerToken() string {
	return pick(a.keypairFlag == "", a.setting("", "A4_OWNER_TOKEN"), "")
}

func (a *app) agent() (*client.Client, error) {
	key := a.setting(a.apiKeyFlag, "A4_API_KEY")
	if key == "" {
		return nil, sandbox.Refuse(sandbox.CodeUnauthorized, "No key is set.").
			WithHint("Set A4_API_KEY to an agent's key. An owner makes one with `a4 owner agent create NAME`, or reads with A4_OWNER_KEYPAIR.")
	}
	agent, err := client.New(a.apiURL(), key)
	if err != nil {
		return nil, usageError{err}
	}
	a.readMintsWith(agent.Mints)
	return agent, nil
}

func (a *app) owner() (*client.Owner, error) {
	if a.ownerClient != nil {
		return a.ownerClient, nil
	}
	var err error
	if token := a.ownerToken(); token != "" {
		if a.ownerClient, err = client.ResumeOwner(a.apiURL(), token, nil); err != nil {
			return nil, usageError{err}
		}
		a.readMintsWith(a.ownerClient.Mints)
		return a.ownerClient, nil
	}
	if a.ownerKey, err = a.keypair(); err != nil {
		return nil, err
	}
	a.savedToken = a.loadSession()
	if a.ownerClient, err = client.ResumeOwner(a.apiURL(), a.savedToken, a.ownerKey); err != nil {
		return nil, usageError{err}
	}
	a.readMintsWith(a.ownerClient.Mints)
	return a.ownerClient, nil
}

// keypair reads the owner's key from the file that the flag or the variable names.
func (a *app) keypair() (solana.PrivateKey, error) {
	path := a.setting(a.keypairFlag, "A4_OWNER_KEYPAIR")
	if path == "" {
		return nil, sandbox.Refuse(sandbox.CodeUnauthorized, "No owner's keypair is set.").
			WithHint("Set A4_OWNER_KEYPAIR, or --owner-keypair, to a Solana CLI keypair file; or set A4_OWNER_TOKEN to a token.")
	}
	return a.readKeypair(path)
}

// asOwner makes the body of a command that needs the owner's client.
func (a *app) asOwner(run func(ctx context.Context, owner *client.Owner, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		owner, err := a.owner()
		if err != nil {
			return err
		}
		return run(cmd.Context(), owner, args)
	}
}

func (a *app) path(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok && a.env.Getenv("HOME") != "" {
		return filepath.Join(a.env.Getenv("HOME"), rest)
	}
	if filepath.IsAbs(name) || a.env.Dir == "" {
		return name
	}
	return filepath.Join(a.env.Dir, name)
}

// readFile returns the clean text of a file, or of standard input for "-".
func (a *app) readFile(name string) ([]byte, error) {
	if name == "-" {
		return textfile.ReadFrom(a.env.Stdin, "standard input")
	}
	file, err := os.Open(a.path(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return textfile.ReadFrom(file, name)
}
