// Package fastjson decodes JSON on hot paths.
package fastjson

import (
	"bytes"
	"encoding/json"

	goccy "github.com/goccy/go-json"
)

// Unmarshal leaves text with escapes, which is rare, to the standard decoder: on an escaped key the fast one makes
// a pointer past the end of its buffer, which the runtime may treat as fatal.
func Unmarshal(text []byte, into any) error {
	if bytes.IndexByte(text, '\\') >= 0 {
		return json.Unmarshal(text, into)
	}
	return goccy.Unmarshal(text, into)
}
