// Package privatefile writes files that hold secrets.
package privatefile

import (
	"errors"
	"os"
	"path/filepath"
)

// Write replaces the file with one that only its user can read. When it returns the data is on disk;
// after a crash the file is the old one or the new one, never a mix.
// The usual library, renameio, does not sync the folder, so with it a crash could lose keys that are shown only once.
func Write(path string, data []byte) error {
	temporary, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(data)
	if err := errors.Join(err, temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	if err := os.Rename(temporary.Name(), path); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
