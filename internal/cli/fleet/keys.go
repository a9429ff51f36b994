package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"paddock/internal/base/strictjson"
	"paddock/internal/base/textfile"
	"paddock/internal/cli/privatefile"
	"paddock/sandbox"
)

// keysFile names its owner and chain, so that one key is never given to two deployments by mistake.
type keysFile struct {
	OwnerAddress string `json:"ownerAddress"`
	Cluster      string `json:"cluster"`
	// Keys are by agent name.
	Keys map[string]string `json:"keys"`
	// Tokens are the owner's, by name.
	Tokens map[string]string `json:"tokens,omitempty"`
}

// reserveKeys gives each agent a key and has it on disk before it returns. It keeps every key that the file has, and
// uses one that an interrupted run left there.
func reserveKeys(path string, session *sandbox.Session, agents []string) (map[string]string, error) {
	stored, err := updateKeys(path, session, func(file *keysFile) {
		for _, agent := range agents {
			if file.Keys[agent] == "" {
				file.Keys[agent] = sandbox.NewAgentKey()
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return stored.Keys, nil
}

// updateKeys has a change to the file on disk before it returns.
func updateKeys(path string, session *sandbox.Session, change func(*keysFile)) (*keysFile, error) {
	// The folder is locked, since the file itself is replaced.
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	if err := unix.Flock(int(folder.Fd()), unix.LOCK_EX); err != nil && !errors.Is(err, unix.ENOTSUP) && !errors.Is(err, unix.EBADF) {
		return nil, fmt.Errorf("lock its folder: %w", err)
	}
	stored, err := readKeys(path, session)
	if err != nil {
		return nil, err
	}
	if stored.Tokens == nil {
		stored.Tokens = map[string]string{}
	}
	change(stored)
	text, err := json.MarshalIndent(stored, "", "  ")
	if err != nil {
		return nil, err
	}
	return stored, privatefile.Write(path, append(text, '\n'))
}

func readKeys(path string, session *sandbox.Session) (*keysFile, error) {
	text, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && len(text) == 0) {
		return &keysFile{OwnerAddress: session.OwnerAddress, Cluster: session.Cluster, Keys: map[string]string{}}, nil
	}
	if err != nil {
		return nil, err
	}
	var stored keysFile
	if err := strictjson.Decode(text, &stored); err != nil || stored.Keys == nil {
		return nil, errors.New("the file exists and is not a keys file; it was left as it is, so name another with --keys")
	}
	if stored.OwnerAddress != session.OwnerAddress || stored.Cluster != session.Cluster {
		return nil, errors.New("the file holds the keys of another owner or chain; name another with --keys")
	}
	return &stored, nil
}
