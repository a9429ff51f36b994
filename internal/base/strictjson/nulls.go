package strictjson

import (
	"bytes"
	"fmt"
	"strings"
)

// Nulls lists the places of a document's nulls, which [Decode] passes over in silence. They are written as in an [Error].
// A document that is not valid has none.
func Nulls(data []byte) []string {
	d, err := open(bytes.TrimPrefix(data, []byte("\ufeff")))
	if err != nil {
		return nil
	}
	var places []string
	var visit func(place string) error
	visit = func(place string) error {
		switch d.tokens.PeekKind() {
		case '{':
			return d.object(func(key string) error { return visit(place + "." + key) })
		case '[':
			return d.list(func(i int) error { return visit(fmt.Sprintf("%s[%d]", place, i)) })
		case 'n':
			places = append(places, strings.TrimPrefix(place, "."))
		}
		return d.skip()
	}
	if visit("") != nil {
		return nil
	}
	return places
}
