package promises

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

type object = map[string]any

func asObject(value any) object { o, _ := value.(object); return o }

func asList(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return list
	}
	return []any{value}
}

func keys(o object) []string { return slices.Sorted(maps.Keys(o)) }

func parseObject(t *testing.T, text string) (o object) {
	require.NoError(t, json.Unmarshal([]byte(text), &o))
	return o
}

func indented(t *testing.T, value any) string {
	text, err := json.MarshalIndent(value, "", " ")
	require.NoError(t, err)
	return string(text) + "\n"
}

// A direction says who writes a value. What callers send may only widen, and what they receive may only narrow.
type direction bool

const (
	sent     direction = true
	received direction = false
)

// schemaComparison gathers the breaks between the JSON schemas of two documents.
type schemaComparison struct {
	released, current object
	breaks            []string
	// open holds the references that are being compared, since a schema may contain itself.
	open []string
}

func (c *schemaComparison) report(place, format string, args ...any) {
	c.breaks = append(c.breaks, place+": "+fmt.Sprintf(format, args...))
}

// each compares the members that both objects have, and reports those that are gone.
func (c *schemaComparison) each(place string, before, after any, compare func(place string, before, after object)) {
	for _, key := range keys(asObject(before)) {
		if member, kept := asObject(after)[key]; kept {
			compare(place+key, resolve(c.released, asObject(before)[key]), resolve(c.current, member))
		} else {
			c.report(place+key, "removed")
		}
	}
}

func resolve(document object, value any) object {
	reference, ok := asObject(value)["$ref"].(string)
	if !ok {
		return asObject(value)
	}
	target := document
	for _, key := range strings.Split(reference, "/")[1:] {
		target = asObject(target[key])
	}
	return resolve(document, target)
}

func (c *schemaComparison) schema(place string, way direction, released, current any) {
	before, after := resolve(c.released, released), resolve(c.current, current)
	pair := fmt.Sprintf("%p %p", before, after)
	if before == nil || slices.Contains(c.open, pair) {
		return
	}
	c.open = append(c.open, pair)
	defer func() { c.open = c.open[:len(c.open)-1] }()

	if parts := asList(before["allOf"]); len(parts) > 0 && len(parts) == len(asList(after["allOf"])) {
		for i, part := range asList(after["allOf"]) {
			c.schema(place, way, parts[i], part)
		}
		return
	}
	if len(alternatives(before)) > 1 || len(alternatives(after)) > 1 {
		c.someAlternative(place, way, before, after)
		return
	}
	if way == sent {
		c.acceptsAsMuch(place, before, after)
	} else {
		c.guaranteesAsMuch(place, before, after)
	}
	if lost := without(asList(before["enum"]), asList(after["enum"])); after["enum"] != nil && len(lost) > 0 {
		c.report(place, "lost the values %v", lost)
	}
	c.each(place+".", before["properties"], after["properties"], func(place string, before, after object) { c.schema(place, way, before, after) })
	c.schema(place+"[]", way, before["items"], after["items"])
	c.schema(place+".*", way, before["additionalProperties"], after["additionalProperties"])
}

// alternatives gives the schemas that one is made of, or else itself.
func alternatives(schema object) []any {
	if list := slices.Concat(asList(schema["oneOf"]), asList(schema["anyOf"]), asList(schema["allOf"])); len(list) > 0 {
		return list
	}
	return []any{schema}
}

// someAlternative wants each part of a released schema to live on in one part of the current one.
func (c *schemaComparison) someAlternative(place string, way direction, before, after object) {
	for _, form := range alternatives(before) {
		var outcomes [][]string
		for _, candidate := range alternatives(after) {
			trial := schemaComparison{released: c.released, current: c.current, open: slices.Clone(c.open)}
			trial.schema(place, way, form, candidate)
			outcomes = append(outcomes, trial.breaks)
		}
		c.breaks = append(c.breaks, slices.MinFunc(outcomes, func(a, b []string) int { return len(a) - len(b) })...)
	}
}

func (c *schemaComparison) acceptsAsMuch(place string, before, after object) {
	if !typesWithin(before, after) {
		c.report(place, "takes %v, and took %v", after["type"], before["type"])
	}
	for _, name := range without(asList(after["required"]), asList(before["required"])) {
		c.report(place, "now requires %v", name)
	}
	if before["enum"] == nil && after["enum"] != nil {
		c.report(place, "now takes only %v", after["enum"])
	}
	if before["additionalProperties"] != false && after["additionalProperties"] == false {
		c.report(place, "now refuses other keys")
	}
	for _, key := range []string{"pattern", "format", "const"} {
		if after[key] != nil && after[key] != before[key] {
			c.report(place, "%s is now %v", key, after[key])
		}
	}
	if before["default"] != nil && fmt.Sprint(before["default"]) != fmt.Sprint(after["default"]) {
		c.report(place, "default is now %v", after["default"])
	}
	for _, key := range []string{"minimum", "minLength", "minItems", "maximum", "maxLength", "maxItems"} {
		old, wasSet := before[key].(float64)
		bound, isSet := after[key].(float64)
		if isSet && (!wasSet || bound != old && (bound > old) == strings.HasPrefix(key, "min")) {
			c.report(place, "%s is now %v", key, bound)
		}
	}
}

func (c *schemaComparison) guaranteesAsMuch(place string, before, after object) {
	if !typesWithin(after, before) {
		c.report(place, "gives %v, and gave %v", after["type"], before["type"])
	}
	for _, name := range without(asList(before["required"]), asList(after["required"])) {
		c.report(place, "may now leave out %v", name)
	}
	for _, key := range []string{"pattern", "format", "const"} {
		if before[key] != nil && after[key] != before[key] {
			c.report(place, "%s is now %v", key, after[key])
		}
	}
}

// typesWithin reports whether wide allows each type that narrow does. A schema with no type allows all.
func typesWithin(narrow, wide object) bool {
	return wide["type"] == nil || narrow["type"] != nil && len(without(asList(narrow["type"]), asList(wide["type"]))) == 0
}
