package api

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	"paddock/sandbox"
)

// cursor holds the sort key of a page's last item. Callers see it as opaque text.
func encodeCursor(key ...string) string {
	data, _ := json.Marshal(key) //nolint:errchkjson // Strings always encode.
	return base64.RawURLEncoding.EncodeToString(data)
}

// decodeCursor gives empty parts for the first page.
func decodeCursor(text string, parts int) ([]string, error) {
	if text = strings.TrimSpace(text); text == "" {
		return make([]string, parts), nil
	}
	var key []string
	data, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || json.Unmarshal(data, &key) != nil || len(key) != parts || strings.Contains(strings.Join(key, ""), "\x00") {
		return nil, badCursor()
	}
	return key, nil
}

func badCursor() error {
	return invalid("cursor: it is not one that this list gave out.").WithHint("Pass a page's nextCursor as it is, or none for the first page.")
}

// pageOf makes a page from a query that asked for one more than limit.
func pageOf[T any](items []T, limit int, key func(T) []string) sandbox.Page[T] {
	if len(items) <= limit {
		return wholeList(items)
	}
	return sandbox.Page[T]{Items: items[:limit], NextCursor: encodeCursor(key(items[limit-1])...)}
}

func wholeList[T any](items []T) sandbox.Page[T] {
	if items == nil {
		items = []T{}
	}
	return sandbox.Page[T]{Items: items}
}

func mapped[In, Out any](items []In, convert func(In) Out) []Out {
	converted := make([]Out, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
