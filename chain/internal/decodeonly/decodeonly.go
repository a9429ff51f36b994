// Package decodeonly holds the IDLs of programs that Paddock can explain but never enables: they have no policy.
// Each is in a file named after its program's id, and is parsed when first needed.
package decodeonly

import (
	"embed"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/idl"
)

//go:embed *.json
var files embed.FS

var byID = func() map[solana.PublicKey]func() (*idl.IDL, error) {
	loaders := map[solana.PublicKey]func() (*idl.IDL, error){}
	names, _ := fs.Glob(files, "*.json") // the pattern is valid
	for _, name := range names {
		id := solana.MustPublicKeyFromBase58(strings.TrimSuffix(name, path.Ext(name)))
		loaders[id] = sync.OnceValues(func() (*idl.IDL, error) {
			text, err := files.ReadFile(name)
			if err != nil {
				return nil, err
			}
			return idl.Parse(text)
		})
	}
	return loaders
}()

// ByID gives a program's IDL.
func ByID(id solana.PublicKey) (*idl.IDL, bool) {
	load, ok := byID[id]
	if !ok {
		return nil, false
	}
	parsed, err := load()
	return parsed, err == nil
}
