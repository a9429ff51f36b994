package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var licenceLine = regexp.MustCompile(`(?m)^\s*"?license"?\s*[:=]\s*"([^"]+)"`)

// unpacked is a package on disk.
type unpacked struct{ dir, licence string }

// fetch gets a package with its registry's own client, which checks its checksum, and refuses a restrictive licence.
func fetch(ctx context.Context, p pkg, scratch string) (unpacked, error) {
	get, manifest := fetchNPM, "package.json"
	if p.crate {
		get, manifest = fetchCrate, "Cargo.toml"
	}
	dir, err := get(ctx, p, scratch)
	if err != nil {
		return unpacked{}, err
	}
	text, err := os.ReadFile(filepath.Join(dir, manifest))
	if err != nil {
		return unpacked{}, err
	}
	stated := licenceLine.FindSubmatch(text)
	if stated == nil || !slices.Contains(permissive, string(stated[1])) {
		return unpacked{}, fmt.Errorf("%s states none of the licences %s", p.name, strings.Join(permissive, ", "))
	}
	return unpacked{dir: dir, licence: string(stated[1])}, nil
}

func fetchNPM(ctx context.Context, p pkg, scratch string) (string, error) {
	dir, err := os.MkdirTemp(scratch, "npm")
	if err != nil {
		return "", err
	}
	archive, err := output(ctx, dir, "npm", "pack", "--silent", "--prefer-offline", "--ignore-scripts", p.name+"@"+p.version)
	if err != nil {
		return "", err
	}
	_, err = output(ctx, dir, "tar", "-xzf", archive)
	return filepath.Join(dir, "package"), err
}

func fetchCrate(ctx context.Context, p pkg, scratch string) (string, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	cargoHome := cmp.Or(os.Getenv("CARGO_HOME"), filepath.Join(home, ".cargo"))
	pattern := filepath.Join(cargoHome, "registry", "src", "*", p.name+"-"+p.version)
	if found, _ := filepath.Glob(pattern); len(found) > 0 {
		return found[0], nil
	}
	if _, err := output(ctx, scratch, "cargo", "info", p.name+"@"+p.version); err != nil {
		return "", err
	}
	if found, _ := filepath.Glob(pattern); len(found) > 0 {
		return found[0], nil
	}
	return "", fmt.Errorf("cargo did not unpack %s at %s", p.name, pattern)
}

func output(ctx context.Context, dir, program string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Stderr = dir, os.Stderr
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", program, strings.Join(args, " "), err)
	}
	return strings.TrimSpace(string(out)), nil
}
