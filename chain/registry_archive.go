package chain

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"slices"
)

// addedMark is an empty file in the archived folder of each program that the operator added.
const addedMark = "added"

// Archive gives the idl.json and policy.json of each loaded program, the built-in ones included, as a zip file.
// Registries with the same files give the same bytes.
func (r *Registry) Archive() []byte {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	// Writing to memory cannot fail.
	for _, name := range slices.Sorted(maps.Keys(r.files)) {
		file, _ := writer.CreateHeader(&zip.FileHeader{Name: name})
		_, _ = file.Write(r.files[name])
	}
	_ = writer.Close()
	return archive.Bytes()
}

// LoadArchive loads the baseline and the programs of a [Registry.Archive], in place of this build's own.
// The registry judges and decodes as the archived one did, and fills in no accounts.
func LoadArchive(archive []byte) (*Registry, error) {
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, fmt.Errorf("read the archive of programs: %w", err)
	}
	return loadRegistry(programsFolder{files: files, root: ".", shownRoot: "archived programs"})
}
