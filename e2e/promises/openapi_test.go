package promises

import (
	"fmt"
	"io"
	"net/http"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOpenAPI_KeepsTheRelease(t *testing.T) {
	t.Parallel()
	response, err := http.Get(stack(t).APIURL + "/openapi.json")
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	document := parseObject(t, string(body))
	delete(document, "info") // It names the build.
	hold(t, "openapi.json", indented(t, document), openAPIBreaks)
}

func openAPIBreaks(t *testing.T, released, current string) []string {
	c := &schemaComparison{released: parseObject(t, released), current: parseObject(t, current)}
	c.each("", c.released["paths"], c.current["paths"], func(path string, before, after object) {
		c.each(path+" ", before, after, c.operation)
	})
	return c.breaks
}

func (c *schemaComparison) operation(place string, before, after object) {
	if before["operationId"] != after["operationId"] {
		c.report(place, "its id is now %v", after["operationId"])
	}
	if !reflect.DeepEqual(before["security"], after["security"]) {
		c.report(place, "its callers are now %v", after["security"])
	}
	c.schema(place+" parameters", sent, parameters(c.released, before), parameters(c.current, after))

	oldBody, body := resolve(c.released, before["requestBody"]), resolve(c.current, after["requestBody"])
	if oldBody["required"] != true && body["required"] == true {
		c.report(place, "now requires a body")
	}
	c.content(place, sent, oldBody, body)
	c.each(place+" ", before["responses"], after["responses"], func(place string, before, after object) {
		c.content(place, received, before, after)
		c.each(place+" header ", before["headers"], after["headers"], c.holder(received))
	})
}

func (c *schemaComparison) content(place string, way direction, before, after object) {
	c.each(place+" ", before["content"], after["content"], c.holder(way))
}

// holder compares things that have a schema, such as a body or a header.
func (c *schemaComparison) holder(way direction) func(place string, before, after object) {
	return func(place string, before, after object) { c.schema(place, way, before["schema"], after["schema"]) }
}

// parameters gives an operation's parameters as the schema of one object.
func parameters(document, operation object) object {
	properties, required := object{}, []any{}
	for _, listed := range asList(operation["parameters"]) {
		parameter := resolve(document, listed)
		name := fmt.Sprint(parameter["in"], ":", parameter["name"])
		properties[name] = parameter["schema"]
		if parameter["required"] == true {
			required = append(required, name)
		}
	}
	return object{"properties": properties, "required": required}
}

const sampleOpenAPI = `{"paths": {"/actions": {"post": {"operationId": "act", "security": [{"agent": []}],
	"parameters": [{"in": "query", "name": "limit", "schema": {"type": "integer", "maximum": 100}}],
	"requestBody": {"content": {"application/json": {"schema": {"required": ["action"], "properties": {
		"action": {"enum": ["call", "withdraw"]}, "lamports": {"type": ["string", "integer"]}}}}}},
	"responses": {"403": {"content": {"application/json": {"schema": {"allOf": [{"type": "object"}, {"enum": ["paused", "revoked"]}]}}}},
		"200": {"content": {"application/json": {"schema": {"oneOf": [{"type": "null"}, {"$ref": "#/schemas/Record"}]}}}}}}}},
	"schemas": {"Record": {"type": "object", "required": ["id"], "properties": {
		"id": {"type": "string"}, "calls": {"items": {"$ref": "#/schemas/Record"}}, "fee": {"type": "number"}}}}}`

func TestOpenAPIBreaks_FindsBreaksAndPassesAdditions(t *testing.T) {
	t.Parallel()
	checkEdits(t, sampleOpenAPI, []edit{
		{`"/actions"`, `"/acts"`, "/actions: removed"},
		{`"post"`, `"put"`, "/actions post: removed"},
		{`"act"`, `"run"`, "its id is now run"},
		{`"agent"`, `"owner"`, "its callers are now"},
		{`"limit"`, `"most"`, "query:limit: removed"},
		{`"limit"`, `"limit", "required": true`, "now requires query:limit"},
		{`100`, `50`, "maximum is now 50"},
		{`"requestBody": {`, `"requestBody": {"required": true, `, "now requires a body"},
		{`["action"]`, `["action", "lamports"]`, "now requires lamports"},
		{`"call", `, ``, "lost the values [call]"},
		{`["string", "integer"]`, `"string"`, "lamports: takes string"},
		{`"200"`, `"201"`, "200: removed"},
		{`"paused"`, `"stopped"`, "lost the values [paused]"},
		{`"fee"`, `"cost"`, "fee: removed"},
		{`"number"`, `["number", "null"]`, "fee: gives [number null]"},
		{`["id"]`, `[]`, "may now leave out id"},

		{`{"/actions"`, `{"/new": {"get": {}}, "/actions"`, ""},
		{`"parameters": [`, `"parameters": [{"in": "query", "name": "since"}, `, ""},
		{`100`, `200`, ""},
		{`"call", `, `"call", "swap", `, ""},
		{`["action"]`, `[]`, ""},
		{`["id"], "properties": {`, `["id", "slot"], "properties": {"slot": {}, `, ""},
		{`Record`, `Action`, ""},
	}, openAPIBreaks)
}
