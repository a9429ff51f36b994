package dashboard

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// mergeRules applies to theirs the edits that made mine out of start. All three are spelled-out documents.
// Where both changed one setting, mine is taken. It works on the JSON, so that it needs no list of the keys.
func mergeRules(start, mine, theirs string) ([]byte, error) {
	var s, m, t any
	if err := errors.Join(json.Unmarshal([]byte(start), &s), json.Unmarshal([]byte(mine), &m), json.Unmarshal([]byte(theirs), &t)); err != nil {
		return nil, err
	}
	return json.Marshal(merged(s, m, t))
}

// merged takes and gives nil for a value that is absent.
func merged(start, mine, theirs any) any {
	switch {
	case reflect.DeepEqual(start, mine):
		return theirs
	case reflect.DeepEqual(start, theirs):
		return mine
	}
	// An empty list may be left out of a document, so one side is enough to tell a list.
	myList, isMyList := mine.([]any)
	theirList, isTheirList := theirs.([]any)
	if isMyList || isTheirList {
		startList, _ := start.([]any)
		return mergedList(startList, myList, theirList)
	}
	myFields, _ := mine.(map[string]any)
	theirFields, _ := theirs.(map[string]any)
	// A limit's amount means nothing apart from its window.
	if myFields == nil || theirFields == nil || myFields["windowSeconds"] != nil {
		return mine
	}
	startFields, _ := start.(map[string]any)
	fields := maps.Clone(theirFields)
	maps.Copy(fields, myFields)
	for key := range fields {
		if fields[key] = merged(startFields[key], myFields[key], theirFields[key]); fields[key] == nil {
			delete(fields, key)
		}
	}
	return fields
}

func mergedList(start, mine, theirs []any) []any {
	started, mineByName, theirsByName := byName(start), byName(mine), byName(theirs)
	list, seen := []any{}, map[string]bool{}
	for _, entry := range slices.Concat(theirs, mine) {
		name := entryName(entry)
		if kept := merged(started[name], mineByName[name], theirsByName[name]); kept != nil && !seen[name] {
			list = append(list, kept)
		}
		seen[name] = true
	}
	return list
}

func byName(list []any) map[string]any {
	named := map[string]any{}
	for _, entry := range list {
		named[entryName(entry)] = entry
	}
	return named
}

// entryName tells the entries of a list apart: programs by id, tokens by mint, and text by itself.
func entryName(entry any) string {
	if fields, isObject := entry.(map[string]any); isObject {
		return fmt.Sprint(cmp.Or(fields["programId"], fields["mint"]))
	}
	return fmt.Sprint(entry)
}
