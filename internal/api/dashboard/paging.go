package dashboard

import (
	"maps"
	"net/url"
	"slices"
)

const (
	pageSize = 50
	// maxTrail bounds the cursors that a link carries for the way back.
	maxTrail = 20
)

// pager links to the pages around this one. A link is empty where there is no such page.
type pager struct{ First, Previous, Next string }

// pagerAt keeps the request's filters. The API's cursors only go forward, so a link remembers those that led to it.
func (v *visit) pagerAt(path, next string) pager {
	query := v.r.URL.Query()
	cursor, trail := query.Get("cursor"), query["trail"]
	link := func(cursors []string) string {
		target := maps.Clone(query)
		delete(target, "cursor")
		delete(target, "trail")
		if last := len(cursors) - 1; last >= 0 {
			target["cursor"], target["trail"] = cursors[last:], cursors[max(0, last-maxTrail):last]
		}
		return (&url.URL{Path: path, RawQuery: target.Encode()}).String()
	}
	var links pager
	if cursor != "" {
		links.First = link(nil)
		if len(trail) > 0 {
			links.Previous = link(trail)
		}
	}
	if next != "" {
		links.Next = link(slices.Concat(trail, []string{cursor, next}))
	}
	return links
}
