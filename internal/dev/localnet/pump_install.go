package localnet

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/dev/localnet/internal/usercache"
)

// The makers' crate, which holds builds of their programs.
const pumpCrate, pumpCrateVersion = "pump-rust-client", "0.5.0"

// ErrNoCargo says that Pump.fun's programs are not cached, and cannot be fetched because cargo is not installed.
var ErrNoCargo = errors.New("fetching Pump.fun's programs needs cargo 1.82 or newer on the PATH")

// The programs that Config.Pump deploys.
var (
	PumpProgram     = solana.MustPublicKeyFromBase58("6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P")
	PumpFeeProgram  = solana.MustPublicKeyFromBase58("pfeeUxB6jkeY1Hxd7CsFCAjcbHA9rWtchMGdZ6VojVZ")
	PumpSwapProgram = solana.MustPublicKeyFromBase58("pAMMBay6oceH9fJKBRHGP5D4bD4sWpmSwMn52FMfXEA")
	mayhemProgram   = solana.MustPublicKeyFromBase58("MAyhSmzXzV1pTf7LsNkrNwkWKTo4ougAJ1PPg47MD4e")
)

// build is one of the crate's programs.
type build struct {
	id           solana.PublicKey
	file, sha256 string
}

var pumpArtifacts = []build{
	{PumpProgram, "pump.so", "aa7b9ec411e08bdcf6941a986075ebceaac9087d1f859f263f766349fdaaabc3"},
	{PumpFeeProgram, "pump_fees.so", "5b6ceda57863f0dcc3e0e3623052f8342c2c81883379699e71d7ed5383cb3dcf"},
	{PumpSwapProgram, "pump_amm.so", "0f7963aa07aadab8a2846382d92ccde87669a7efd81223c9639933c07eccd054"},
	{mayhemProgram, "mayhem_program.so", "cc8a5a79f3e38a5014960ae9ba06d70ee1fe3966b8e804b43671c146fc3e014b"},
	{solana.TokenMetadataProgramID, "mpl_token_metadata.so", "bb0842f6d5740eabe8f9fb3b723b9ecd89cadf9f48ef9ad6a9dc6cfa8a9658e4"},
}

// HasPump reports whether Pump.fun is deployed and configured.
func (o *Outsider) HasPump() bool {
	// The admin's wallet is funded with the configuration, the last step.
	return o.cluster.Account(pumpAdmin) != nil
}

func (c *Chain) installPump(ctx context.Context) error {
	if c.HasPump() {
		return nil
	}
	programs, err := PumpPrograms(ctx, c.config.Log)
	if err != nil {
		return err
	}
	for _, program := range programs {
		// A program from Config.Programs takes precedence.
		if c.stored(program.ID) != nil {
			continue
		}
		if err := c.AddProgram(program.ID, program.ELF); err != nil {
			return err
		}
	}
	return c.configurePump()
}

// Compiled is a program's address and its code.
type Compiled struct {
	ID  solana.PublicKey
	ELF []byte
}

// PumpPrograms gives the makers' builds of Pump.fun and the programs that it calls. It fetches them on first use.
func PumpPrograms(ctx context.Context, log io.Writer) ([]Compiled, error) {
	return crateBuilds(ctx, "", log, pumpArtifacts...)
}

// crateBuilds reads builds from the cache folder whose name has the suffix, and fills that on first use.
func crateBuilds(ctx context.Context, suffix string, log io.Writer, builds ...build) ([]Compiled, error) {
	dir, err := usercache.Ensure(ctx, pumpCrate+"-"+pumpCrateVersion+suffix, func(dir string) error { return fetchPump(ctx, dir, log, builds...) })
	if err != nil {
		return nil, err
	}
	var programs []Compiled
	for _, artifact := range builds {
		elf, err := readPinned(filepath.Join(dir, artifact.file), artifact.sha256)
		if err != nil {
			return nil, fmt.Errorf("%w; remove %s to fetch it again", err, dir)
		}
		programs = append(programs, Compiled{artifact.id, elf})
	}
	return programs, nil
}

func readPinned(path, want string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if got := fmt.Sprintf("%x", sha256.Sum256(content)); got != want {
		return nil, fmt.Errorf("%s has the SHA-256 %s, not the pinned %s", path, got, want)
	}
	return content, nil
}

// fetchPump copies the pinned programs into dir. `cargo info` downloads and unpacks one crate, and builds nothing.
func fetchPump(ctx context.Context, dir string, log io.Writer, builds ...build) error {
	home := os.Getenv("CARGO_HOME")
	if user, err := os.UserHomeDir(); home == "" && err == nil {
		home = filepath.Join(user, ".cargo")
	}
	// This fails too for a cargo that is older than the command, and for rustup without a toolchain.
	if exec.CommandContext(ctx, "cargo", "info", "--help").Run() != nil && ctx.Err() == nil {
		return ErrNoCargo
	}
	_, _ = fmt.Fprintf(log, "Fetching programs from Pump.fun's crate, %s %s, with cargo into %s\n", pumpCrate, pumpCrateVersion, filepath.Dir(dir))
	info := exec.CommandContext(ctx, "cargo", "info", pumpCrate+"@"+pumpCrateVersion)
	info.Dir = dir
	out, fetchErr := info.CombinedOutput()
	unpacked, err := filepath.Glob(filepath.Join(home, "registry", "src", "*", pumpCrate+"-"+pumpCrateVersion, "artifacts"))
	if len(unpacked) == 0 {
		return errors.Join(fmt.Errorf("fetch %s with `cargo info`: it is not under %s\n%s", pumpCrate, home, out), fetchErr, err)
	}
	for _, artifact := range builds {
		elf, err := readPinned(filepath.Join(unpacked[0], artifact.file), artifact.sha256)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, artifact.file), elf, 0o600); err != nil {
			return err
		}
	}
	return nil
}
