package sandbox

import (
	"bytes"
	"encoding/json"
)

// Page is one page of a list. NextCursor is empty on the last.
type Page[T any] struct {
	Items      []T    `json:"items"`
	NextCursor string `json:"nextCursor" nullable:"true"`
}

// MarshalJSON writes the last page's cursor as null, so that a script finds the key on every page.
func (p Page[T]) MarshalJSON() ([]byte, error) {
	written := struct {
		Items      []T     `json:"items"`
		NextCursor *string `json:"nextCursor"`
	}{Items: p.Items}
	if p.NextCursor != "" {
		written.NextCursor = &p.NextCursor
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // The caller's encoder decides.
	err := encoder.Encode(written)
	return text.Bytes(), err
}
