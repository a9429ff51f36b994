package client

import (
	"iter"
	"net/url"
	"strconv"
	"strings"

	"paddock/sandbox"
)

// params makes a query from names and values, leaving out the empty ones.
func params(pairs ...string) url.Values {
	query := url.Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return query
}

func number(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func flag(set bool) string {
	if set {
		return "true"
	}
	return ""
}

func joined(labels []string) string { return strings.Join(labels, ",") }

// segment keeps a name within one segment of a path, even a name that is empty or all dots.
func segment(name string) string {
	name = strings.TrimSpace(name)
	if strings.Trim(name, ".") == "" {
		return "/%20" + name
	}
	return "/" + url.PathEscape(name)
}

func listParams(q sandbox.ListQuery) url.Values {
	return params("cursor", q.Cursor, "limit", number(q.Limit), "search", q.Search, "label", joined(q.Labels), "status", string(q.Status),
		"archived", flag(q.Archived))
}

func historyParams(q sandbox.HistoryQuery) url.Values {
	return params("cursor", q.Cursor, "limit", number(q.Limit), "status", string(q.Status), "program", q.Program, "mint", q.Mint,
		"agent", q.Agent, "action", joined(q.Actions), "byOwner", flag(q.ByOwner), "since", q.Since, "until", q.Until,
		"includeRaw", flag(q.IncludeRaw), "includeCosts", flag(q.IncludeCosts), "label", joined(q.Labels))
}

// All yields the items of every page of a list. It calls page with an empty cursor, then with each next cursor.
// It ends after yielding an error.
func All[T any](page func(cursor string) (*sandbox.Page[T], error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for cursor := ""; ; {
			current, err := page(cursor)
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, item := range current.Items {
				if !yield(item, nil) {
					return
				}
			}
			if cursor = current.NextCursor; cursor == "" {
				return
			}
		}
	}
}

func items[T any](page *sandbox.Page[T], err error) ([]T, error) {
	if err != nil {
		return nil, err
	}
	return page.Items, nil
}
