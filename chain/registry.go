package chain

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/build"
	"paddock/chain/internal/fill"
	"paddock/chain/internal/idl"
	_ "paddock/chain/internal/venues" // Each built-in protocol registers itself.
	"paddock/internal/base/baseline"
	"paddock/internal/base/names"
	"paddock/internal/base/policy"
	"paddock/internal/base/textfile"
)

// Registry holds the programs that Paddock knows. Once loaded, it is safe for concurrent reads.
type Registry struct {
	programs []*Program
	byID     map[solana.PublicKey]*Program
	byName   map[string]*Program
	// files holds each idl.json and policy.json, under its name in the archive.
	files map[string][]byte
	// switchedOff holds, by venue, why it was left out.
	switchedOff map[string]string
}

// Program is one program of a registry.
type Program struct {
	ID   solana.PublicKey
	Name string
	// Baseline is set for the programs that every sandbox may use.
	Baseline bool

	base    *baseline.Program
	idl     *idl.IDL
	policy  *policy.Policy
	recipes *fill.Recipes
}

// Policy is for package guard; its type is no part of the public API.
// It is nil for the baseline and for a program that is only decoded.
func (p *Program) Policy() *policy.Policy { return p.policy }

// LoadRegistry loads the baseline, the built-in programs and, unless programsDir is empty, each folder in it.
// A program's folder holds idl.json, policy.json and, optionally, fills.json.
// A venue that was built in after the first release gives way to a folder that collides with it: see [Registry.SwitchedOff].
func LoadRegistry(programsDir string) (*Registry, error) {
	var folders []programsFolder
	for _, venue := range build.Venues() {
		folders = append(folders, programsFolder{files: venue.Files, root: "programs", shownRoot: "built-in programs", venue: venue.Name})
	}
	if programsDir != "" {
		folders = append(folders, programsFolder{files: os.DirFS(programsDir), root: ".", shownRoot: programsDir, added: true})
	}
	return loadRegistry(folders...)
}

// programsFolder holds one folder for each program. Errors call it shownRoot.
type programsFolder struct {
	files           fs.FS
	root, shownRoot string
	// venue is set for a built-in folder, and added for the operator's. An archive has neither.
	venue string
	added bool
}

func loadRegistry(folders ...programsFolder) (*Registry, error) {
	r := &Registry{byID: map[solana.PublicKey]*Program{}, byName: map[string]*Program{}, files: map[string][]byte{}}
	for _, base := range baseline.Programs {
		if err := r.add(&Program{ID: base.ID, Name: base.Name, Baseline: true, base: base}, base.Aliases); err != nil {
			return nil, err
		}
	}
	var sources []programSource
	for _, folder := range folders {
		read, err := folder.read()
		if err != nil {
			return nil, err
		}
		sources = append(sources, read...)
	}
	r.switchedOff = yieldingVenues(sources)
	sources = slices.DeleteFunc(sources, func(source programSource) bool { return r.switchedOff[source.venue] != "" })
	for _, source := range sources {
		if err := r.add(source.program, source.file.Aliases); err != nil {
			return nil, fmt.Errorf("%s/policy.json: %w", source.place, err)
		}
		for name, text := range source.archived {
			r.files[source.program.ID.String()+"/"+name] = text
		}
	}
	// Helpers and exits name other programs, so they are linked once all are loaded.
	for _, source := range sources {
		if err := r.linkPolicy(source.program.policy, source.file); err != nil {
			return nil, fmt.Errorf("%s/policy.json: %w", source.place, err)
		}
	}
	return r, nil
}

// programSource is a loaded program, and where it came from.
type programSource struct {
	program      *Program
	file         *policyFile
	place, venue string
	// archived holds, by name, the files that go into an archive.
	archived map[string][]byte
}

func (f programsFolder) read() ([]programSource, error) {
	files, root, shownRoot := f.files, f.root, f.shownRoot
	entries, err := fs.ReadDir(files, root)
	if err != nil {
		return nil, fmt.Errorf("read the programs folder %s: %w", shownRoot, err)
	}
	var sources []programSource
	for _, entry := range entries {
		if entry.Name() == "policy.json" {
			return nil, fmt.Errorf("%s holds a policy.json itself: name its parent, which holds one folder for each program", shownRoot)
		}
		folder, place := path.Join(root, entry.Name()), path.Join(shownRoot, entry.Name())
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		// Stat follows links, which is how Kubernetes mounts folders.
		info, err := fs.Stat(files, folder)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", place, err)
		}
		if !info.IsDir() {
			continue
		}
		source, err := readProgram(files, folder)
		if err != nil {
			return nil, fmt.Errorf("%s/%w", place, err)
		}
		source.place, source.venue = place, f.venue
		if _, err := fs.Stat(files, path.Join(folder, addedMark)); f.added || err == nil {
			source.program.policy.Added, source.archived[addedMark] = true, nil
		}
		sources = append(sources, source)
	}
	return sources, nil
}

// readProgram's errors start with the name of the file at fault.
func readProgram(files fs.FS, folder string) (programSource, error) {
	program := &Program{}
	text, err := readProgramFile(files, folder, "idl.json")
	if err == nil {
		program.idl, err = idl.Parse(text)
	}
	if err != nil {
		return programSource{}, fmt.Errorf("idl.json: %w", err)
	}
	idlText := text
	var file *policyFile
	if text, err = readProgramFile(files, folder, "policy.json"); err == nil {
		program.policy, file, err = compilePolicy(text, program.idl)
	}
	if err != nil {
		return programSource{}, fmt.Errorf("policy.json: %w", err)
	}
	program.ID, program.Name = program.policy.Program, program.policy.Name
	archived := map[string][]byte{"idl.json": idlText, "policy.json": text}
	if text, err = readProgramFile(files, folder, "fills.json"); err == nil || errors.Is(err, fs.ErrNotExist) {
		program.recipes, err = fill.Compile(program.ID, program.idl, text)
	}
	if err != nil {
		return programSource{}, fmt.Errorf("fills.json: %w", err)
	}
	return programSource{program: program, file: file, archived: archived}, nil
}

func readProgramFile(files fs.FS, folder, name string) ([]byte, error) {
	text, err := fs.ReadFile(files, path.Join(folder, name))
	if err != nil {
		return nil, err
	}
	return textfile.Clean(text)
}

func (r *Registry) add(program *Program, aliases []string) error {
	if other, taken := r.byID[program.ID]; taken {
		return fmt.Errorf("the program id %s is already that of %s", program.ID, other.Name)
	}
	for _, name := range append([]string{program.Name}, aliases...) {
		if other, taken := r.byName[names.Fold(name)]; taken && other != program {
			return fmt.Errorf("the name %q is already that of %s", name, other.ID)
		}
		r.byName[names.Fold(name)] = program
	}
	r.byID[program.ID] = program
	r.programs = append(r.programs, program)
	return nil
}

// Lookup finds a program by its id, or by its name however spelled.
func (r *Registry) Lookup(nameOrID string) (*Program, bool) {
	if id, err := parseProgramID(nameOrID); err == nil {
		return r.ByID(id)
	}
	program, ok := r.byName[names.Fold(nameOrID)]
	return program, ok
}

func parseProgramID(text string) (solana.PublicKey, error) {
	text = strings.TrimSpace(text)
	if len(text) >= 32 && len(text) <= 44 {
		if id, err := solana.PublicKeyFromBase58(text); err == nil {
			return id, nil
		}
	}
	return solana.PublicKey{}, fmt.Errorf("%.60q is not a Solana address", text)
}

// ByID finds a program by its id.
func (r *Registry) ByID(id solana.PublicKey) (*Program, bool) {
	program, ok := r.byID[id]
	return program, ok
}

// Programs lists the baseline, then the built-in programs, then those that were added.
func (r *Registry) Programs() []*Program { return slices.Clone(r.programs) }

// AddIDL has a program's instructions and events decoded with an IDL. It changes no policy, so it allows nothing.
// Call it before the registry is shared.
func (r *Registry) AddIDL(id solana.PublicKey, idlJSON []byte) error {
	parsed, err := idl.Parse(idlJSON)
	if err != nil {
		return err
	}
	if program, known := r.byID[id]; known {
		if program.Baseline {
			return fmt.Errorf("%s is part of the baseline, which needs no IDL", program.Name)
		}
		program.idl, program.recipes = parsed, nil // Recipes belong to the IDL that they were made from.
		return nil
	}
	name := parsed.Name
	if _, taken := r.byName[names.Fold(name)]; taken || names.Fold(name) == "" {
		name = id.String()
	}
	return r.add(&Program{ID: id, Name: name, idl: parsed}, nil)
}
