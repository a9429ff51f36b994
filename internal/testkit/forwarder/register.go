package forwarder

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/gagliardetto/solana-go"
)

// The program's two deployments. A test can enable one and leave the other out.
var (
	ID     = solana.MustPublicKeyFromBase58("Forwarder1111111111111111111111111111111111")
	TwinID = solana.MustPublicKeyFromBase58("Forwarder2222222222222222222222222222222222")
)

// The names under which Register adds them.
const (
	Name     = "Forwarder"
	TwinName = "Forwarder Twin"
)

// The instructions. All run their script; they differ in what the IDL and the policy say of them.
const (
	// Bounded is in the safe set, and promises to spend at most its maximums.
	Bounded = "run"
	// Unbounded is in the safe set, and promises nothing.
	Unbounded = "run_unbounded"
	// Cosigned is in the safe set, and its vault must sign.
	Cosigned = "run_cosigned"
	// Unsafe has a policy but is not in the safe set.
	Unsafe = "run_unsafe"
	// Unknown has no policy.
	Unknown = "run_unknown"
)

// slots are writable accounts to which the policy gives no role.
var slots = []string{"first", "second", "third", "fourth"}

type object = map[string]any

// Register writes both deployments' folders into a directory for A4_PROGRAMS_DIR. Each may pay its vault.
func Register(dir string) error {
	return errors.Join(writeFolder(filepath.Join(dir, "forwarder"), ID, Name), writeFolder(filepath.Join(dir, "twin"), TwinID, TwinName))
}

func writeFolder(folder string, id solana.PublicKey, name string) error {
	roles := object{"protocol": []string{"vault"}, "beneficiaries": []string{"user"}}
	policy := object{
		"name": name, "safe": []string{Bounded, Unbounded, Cosigned},
		"instructions": object{
			Unbounded: roles, Cosigned: roles, Unsafe: roles,
			Bounded: object{"like": Unbounded, "spends": []object{{"mint": "SOL", "max": "max_lamports"}, {"mint": "mint", "max": "max_tokens"}}},
		},
	}
	return errors.Join(os.MkdirAll(folder, 0o750),
		writeJSON(filepath.Join(folder, "idl.json"), description(id)), writeJSON(filepath.Join(folder, "policy.json"), policy))
}

func description(id solana.PublicKey) object {
	var instructions []object
	for _, name := range []string{Bounded, Unbounded, Cosigned, Unsafe, Unknown} {
		accounts := []object{
			{"name": "user", "writable": true, "signer": true}, {"name": "vault", "writable": true, "signer": name == Cosigned}, {"name": "mint"},
		}
		for _, slot := range slots {
			accounts = append(accounts, object{"name": slot, "writable": true})
		}
		instructions = append(instructions, object{
			"name": name, "discriminator": discriminator(name), "accounts": accounts,
			"args": []object{
				{"name": "max_lamports", "type": "u64"}, {"name": "max_tokens", "type": "u64"},
				{"name": "seed", "type": "u64"}, {"name": "bump", "type": "u8"}, {"name": "script", "type": "bytes"},
			},
		})
	}
	return object{"address": id, "metadata": object{"name": "forwarder", "spec": "0.1.0"}, "instructions": instructions}
}

func discriminator(name string) [8]byte {
	sum := sha256.Sum256([]byte("global:" + name))
	return [8]byte(sum[:8])
}

func writeJSON(path string, value object) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}
