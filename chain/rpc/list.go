package rpc

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A plan can be upgraded, so a longer list is tried again after this time.
const listLimitLifetime = 10 * time.Minute

// listLimit is the longest list that an endpoint takes in one method.
type listLimit struct {
	longest int
	learned time.Time
}

// inChunks asks about items in order, in chunks of at most size, and in shorter ones where an endpoint demands it.
func inChunks[T any](items []T, size int, ask func(chunk []T) error) error {
	for len(items) > 0 {
		chunk := items[:min(size, len(items))]
		switch err := ask(chunk); {
		case err == nil:
			items = items[len(chunk):]
		case longestList(err) > 0:
			size = longestList(err)
		default:
			return err
		}
	}
	return nil
}

func longestList(err error) int {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.longestList
	}
	return 0
}

// checkLength spares the endpoint a list that it is known to refuse.
func (e *endpoint) checkLength(r request, now time.Time) *Error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if limit := e.lists[r.method]; r.items > limit.longest && now.Sub(limit.learned) < listLimitLifetime {
		return &Error{Kind: ErrUnsupported, Detail: fmt.Sprintf("it takes at most %d items", limit.longest), longestList: limit.longest}
	}
	return nil
}

// refusesLength knows the ways of QuickNode, and of an Agave node with a lower limit than its default.
func refusesLength(failure *Error, answer response) bool {
	return answer.status == http.StatusRequestEntityTooLarge || failure.Code == codeListTooLong || strings.HasPrefix(failure.Detail, "Too many inputs")
}

var statedLength = regexp.MustCompile(`(?:limited to(?: an?)?|max) (\d+)`)

// shorterThan gives the length to try after a refusal: that which the reason states, or else half.
func shorterThan(refused int, reason string) int {
	if match := statedLength.FindStringSubmatch(reason); match != nil {
		if stated, err := strconv.Atoi(match[1]); err == nil && 0 < stated && stated < refused {
			return stated
		}
	}
	return refused / 2
}
