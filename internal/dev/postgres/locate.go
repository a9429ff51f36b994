package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// ErrNotInstalled means that the machine has no PostgreSQL server binaries.
var ErrNotInstalled = errors.New("the PostgreSQL server is not installed: run `apt-get install postgresql` or " +
	"`brew install postgresql@17`, or put initdb and postgres on PATH")

// Packagers keep the server's binaries off PATH, in these places.
var packagedDirs = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
}

var versionLine = regexp.MustCompile(`^postgres \(PostgreSQL\) (\d+)`)

// An Installation is a folder with initdb and postgres.
type Installation struct {
	Dir   string
	Major string
}

var installations = sync.OnceValue(func() []Installation {
	var dirs []string
	if initdb, err := exec.LookPath("initdb"); err == nil {
		if target, err := filepath.EvalSymlinks(initdb); err == nil {
			dirs = append(dirs, filepath.Dir(target))
		}
	}
	for _, pattern := range packagedDirs {
		matches, _ := filepath.Glob(pattern)
		dirs = append(dirs, matches...)
	}

	var found []Installation
	for _, dir := range dirs {
		if _, err := os.Stat(filepath.Join(dir, "initdb")); err != nil {
			continue
		}
		output, _ := exec.Command(filepath.Join(dir, "postgres"), "--version").Output()
		if version := versionLine.FindSubmatch(output); version != nil {
			found = append(found, Installation{Dir: dir, Major: string(version[1])})
		}
	}
	slices.SortStableFunc(found, func(a, b Installation) int {
		return cmp.Or(cmp.Compare(len(b.Major), len(a.Major)), cmp.Compare(b.Major, a.Major))
	})
	return found
})

// Locate returns the newest installation on the machine.
func Locate() (Installation, error) {
	if found := installations(); len(found) > 0 {
		return found[0], nil
	}
	return Installation{}, ErrNotInstalled
}

// locateFor returns an installation that can open dataDir: only the major version that made it can.
func locateFor(dataDir string) (Installation, error) {
	newest, err := Locate()
	if err != nil {
		return Installation{}, err
	}
	version, err := os.ReadFile(filepath.Join(dataDir, "PG_VERSION"))
	if errors.Is(err, os.ErrNotExist) {
		return newest, nil
	} else if err != nil {
		return Installation{}, err
	}
	major := strings.TrimSpace(string(version))
	for _, installation := range installations() {
		if installation.Major == major {
			return installation, nil
		}
	}
	return Installation{}, fmt.Errorf("%s was made by PostgreSQL %s, but this machine has %s: install %[2]s, or use a new folder",
		dataDir, major, newest.Major)
}
