// Command idlgen writes the built-in IDLs, and the NOTICE that credits them, from their makers' pinned packages.
// It needs npm and cargo.
package main

//go:generate go run . .. ../../../NOTICE

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"paddock/chain/internal/idl"
)

const noticeHead = `Paddock's built-in IDLs (under chain/internal) are generated from packages that the
programs' makers publish. They are changed: only names, types, flags, addresses, seeds, error codes and
discriminators are kept, and fields that the makers have documented since are added.
Each stays under the licence that its package states.
`

// kept lists the keys that state facts about a program's interface. Prose (docs, msg) and constants are left out.
var kept = []string{
	"name", "discriminator", "accounts", "args", "code",
	"writable", "signer", "optional", "isMut", "isSigner", "isOptional", "address", "relations",
	"pda", "seeds", "program", "programId", "kind", "value", "path", "account",
	"type", "fields", "variants", "alias", "generics", "generic", "defined", "vec", "option", "coption", "array",
	"serialization", "repr", "packed",
}

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("usage: idlgen CHAIN_INTERNAL_DIR NOTICE_FILE")
	}
	scratch, err := os.MkdirTemp("", "idlgen")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	notice := noticeHead
	for _, s := range sources {
		from, err := fetch(ctx, s.pkg, scratch)
		if err == nil {
			err = generate(s, from, args[0])
		}
		if err != nil {
			return fmt.Errorf("%s: %w", s.title, err)
		}
		notice += fmt.Sprintf("\n%s, by %s\n  %s in %s %s\n  Licence: %[6]s, https://spdx.org/licenses/%[6]s.html\n",
			s.title, s.pkg.makers, s.path, s.pkg.name, s.pkg.version, from.licence)
	}
	return os.WriteFile(args[1], []byte(notice), 0o600)
}

func generate(s source, from unpacked, root string) error {
	original, err := os.ReadFile(filepath.Join(from.dir, s.path))
	if err != nil {
		return err
	}
	reduced, err := reduce(s, original)
	if err != nil {
		return err
	}
	if _, err := idl.Parse(reduced); err != nil {
		return err
	}
	file := filepath.Join(root, "venues", s.venue, "programs", s.folder, "idl.json")
	if s.folder == "" {
		file = filepath.Join(root, "decodeonly", s.address+".json")
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o750); err != nil {
		return err
	}
	return os.WriteFile(file, reduced, 0o600)
}

// read runs none of a package's code: a bundler's object literal is also YAML.
func read(s source, original []byte) (document map[string]any, err error) {
	if s.variable == "" {
		err = json.Unmarshal(original, &document)
		return document, err
	}
	_, rest, _ := bytes.Cut(original, []byte("\nvar "+s.variable+" = {"))
	body, _, found := bytes.Cut(rest, []byte("\n};"))
	if !found {
		return nil, fmt.Errorf("%s does not declare %s", s.path, s.variable)
	}
	err = yaml.Unmarshal(slices.Concat([]byte("{"), body, []byte("}")), &document)
	return document, err
}

// reduce writes one entry a line, so that an upgrade reads well as a diff.
func reduce(s source, original []byte) ([]byte, error) {
	document, err := read(s, original)
	if err != nil {
		return nil, err
	}
	if stated, ok := document["address"].(string); ok && stated != s.address {
		return nil, fmt.Errorf("the IDL is for %s", stated)
	}
	if err := s.additions.apply(document); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	fmt.Fprintf(&out, "{\n\"address\": %q,\n\"name\": %q", s.address, s.title)
	for _, section := range []string{"instructions", "accounts", "events", "types", "errors"} {
		entries, _ := document[section].([]any)
		lines := make([][]byte, len(entries))
		for i, entry := range entries {
			if lines[i], err = json.Marshal(strip(entry)); err != nil {
				return nil, err
			}
		}
		fmt.Fprintf(&out, ",\n%q: [\n%s\n]", section, bytes.Join(lines, []byte(",\n")))
	}
	return append(out.Bytes(), "\n}\n"...), nil
}

func strip(value any) any {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(key string, member any) bool {
			return !slices.Contains(kept, key) || strip(member) == false
		})
	case []any:
		for _, item := range value {
			strip(item)
		}
	}
	return value
}
