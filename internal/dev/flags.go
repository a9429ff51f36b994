package dev

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/spf13/cobra"

	"paddock/internal/dev/localnet"
)

const (
	defaultDir  = ".paddock"
	defaultPort = 8080
)

// flags holds the settings of `a4 dev`.
type flags struct {
	config   Config
	programs []string
}

// The variables are A4_DEV_*, so that a shell which has sourced the env file, A4_RPC_URL and all,
// can start the stack again.
var flagVariables = map[string]string{
	"dir": "A4_DEV_DIR", "port": "A4_DEV_PORT", "rpc-url": "A4_DEV_RPC_URL",
	"program": "A4_DEV_PROGRAM", "account": "A4_DEV_ACCOUNT", "slot-time": "A4_DEV_SLOT_TIME",
	"fee-floor": "A4_DEV_FEE_FLOOR", "fee-estimator": "A4_DEV_FEE_ESTIMATOR",
}

func (f *flags) register(cmd *cobra.Command) {
	set := cmd.Flags()
	set.StringVar(&f.config.Dir, "dir", defaultDir, "`folder` for the chain, the database, keys and logs")
	set.IntVar(&f.config.Port, "port", defaultPort, "the API's port; the other servers take the next ones. 0 picks free ports")
	set.StringVar(&f.config.RPCURL, "rpc-url", "", "use the chain at this `URL`, such as solana-test-validator, in place of the local one")
	set.StringArrayVar(&f.programs, "program", nil, "load a compiled program into the local chain, as `ID=FILE`; repeatable")
	set.StringArrayVar(&f.config.Chain.AccountFiles, "account", nil, "load a `FILE` written by 'solana account --output json'; repeatable")
	set.DurationVar(&f.config.Chain.SlotTime, "slot-time", localnet.DefaultSlotTime, "the local chain's time per slot")
	set.Uint64Var(&f.config.Market.Floor, "fee-floor", 0, "congest the local chain: drop what offers less than about this `priority`, such as 500000, and run a relay")
	set.BoolVar(&f.config.Market.Estimator, "fee-estimator", false, "have the congested chain answer getPriorityFeeEstimate")
	for name, variable := range flagVariables {
		set.Lookup(name).Usage += " (" + variable + ")"
	}
}

// check completes the config from the environment, and finds errors of usage.
func (f *flags) check(cmd *cobra.Command, args []string) error {
	if err := cobra.NoArgs(cmd, args); err != nil {
		return err
	}
	set := cmd.Flags()
	for name, variable := range flagVariables {
		if value := strings.TrimSpace(os.Getenv(variable)); value != "" && !set.Changed(name) {
			if err := set.Set(name, value); err != nil {
				return fmt.Errorf("%s: %w", variable, err)
			}
		}
	}
	for _, name := range []string{"program", "account", "slot-time", "fee-floor", "fee-estimator"} {
		if f.config.RPCURL != "" && set.Changed(name) {
			return fmt.Errorf("--%s sets up the local chain, so it cannot go with --rpc-url", name)
		}
	}
	if f.config.Chain.SlotTime < time.Millisecond {
		return fmt.Errorf("--slot-time must be 1ms or more, not %s", f.config.Chain.SlotTime)
	}
	f.config.Chain.Pump = true
	for _, text := range f.programs {
		program, err := parseProgram(text)
		if err != nil {
			return err
		}
		f.config.Chain.Programs = append(f.config.Chain.Programs, program)
	}
	return f.config.validate()
}

func parseProgram(text string) (localnet.Program, error) {
	id, file, _ := strings.Cut(text, "=")
	if file == "" {
		return localnet.Program{}, fmt.Errorf("--program takes ID=FILE, not %q", text)
	}
	address, err := solana.PublicKeyFromBase58(strings.TrimSpace(id))
	if err != nil {
		return localnet.Program{}, fmt.Errorf("--program: %q is not an address", id)
	}
	if _, err := os.Stat(file); err != nil {
		return localnet.Program{}, fmt.Errorf("--program: %w", err)
	}
	return localnet.Program{ID: address, File: file}, nil
}
