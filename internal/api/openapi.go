package api

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"paddock/internal/base/version"
	"paddock/sandbox"
)

const contentTypeEvents = "text/event-stream"

var refusalType = reflect.TypeFor[sandbox.Refusal]()

// refusalCode gives the document its list of codes.
type refusalCode string

func (refusalCode) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeString, Enum: mapped(sandbox.Codes(), func(code sandbox.Code) any { return string(code) })}
}

// actionStatus gives the document its list of statuses.
type actionStatus string

func (actionStatus) Schema(huma.Registry) *huma.Schema {
	schema := &huma.Schema{Type: huma.TypeString}
	for _, status := range sandbox.Statuses() {
		schema.Enum = append(schema.Enum, string(status))
	}
	return schema
}

func newOpenAPI() *huma.OpenAPI {
	schemas := huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
	schemas.RegisterTypeAlias(reflect.TypeFor[httpRefusal](), refusalType)
	schemas.RegisterTypeAlias(reflect.TypeFor[sandbox.Code](), reflect.TypeFor[refusalCode]())
	schemas.RegisterTypeAlias(reflect.TypeFor[sandbox.Status](), reflect.TypeFor[actionStatus]())
	return &huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info: &huma.Info{
			Title: "Paddock", Version: version.String(),
			Description: "Sandbox wallets for AI agents on Solana. Amounts are decimal strings. Every error is a Refusal.",
		},
		Components: &huma.Components{Schemas: schemas, SecuritySchemes: map[string]*huma.SecurityScheme{
			string(agents): {Type: "http", Scheme: "bearer", Description: "An agent's key."},
			string(owners): {Type: "http", Scheme: "bearer", Description: "The token of an owner's session, or a token with the route's x-least-role."},
		}},
	}
}

// document adds to a registered operation what huma cannot see in its handler's types.
func document(spec *huma.OpenAPI, r route, method, path string) {
	item, schemas := spec.Paths[path], spec.Components.Schemas
	operation := map[string]*huma.Operation{
		http.MethodGet: item.Get, http.MethodPost: item.Post, http.MethodPut: item.Put, http.MethodDelete: item.Delete,
	}[method]
	operation.Tags = []string{string(r.audience)}
	if r.audience != anyone {
		operation.Security = []map[string][]string{{string(r.audience): {}}}
	}
	if r.audience == owners && r.role != "" {
		operation.Extensions = map[string]any{"x-least-role": r.role, "x-keeps-to-labels": r.openToLabelledTokens()}
	}
	if strings.Contains(path, "{sandbox}") {
		operation.Parameters = slices.Insert(operation.Parameters, 0, &huma.Param{
			Name: "sandbox", In: "path", Required: true, Description: "A sandbox's id or name.", Schema: &huma.Schema{Type: huma.TypeString},
		})
	}
	if r.rawBody != nil {
		operation.RequestBody = &huma.RequestBody{Required: true, Content: jsonContent(schemas.Schema(r.rawBody, true, ""))}
	}
	switch r.rawBody {
	case actionType:
		operation.RequestBody.Content = jsonContent(describeActions(schemas))
	case actionBatchType:
		schemas.Schema(reflect.TypeFor[batchedAction](), false, "").Properties["request"] = describeActions(schemas)
	}
	if r.bodies != nil {
		kinds := mapped(r.bodies, func(body reflect.Type) *huma.Schema { return schemas.Schema(body, true, "") })
		operation.Responses["200"].Content = jsonContent(&huma.Schema{OneOf: kinds})
	}
	if r.mayAccept {
		operation.Responses["200"].Description = "The action is final, and its landing has been read."
		operation.Responses["202"] = &huma.Response{Description: "The action is accepted and not yet done.", Content: operation.Responses["200"].Content}
	}
	if r.events != nil {
		operation.Responses["200"] = describeStream(schemas, r.events)
	}
	delete(operation.Responses, "default")
	for _, status := range refusalStatuses() {
		operation.Responses[strconv.Itoa(status)] = &huma.Response{Ref: "#/components/responses/Refusal" + strconv.Itoa(status)}
	}
}

func jsonContent(schema *huma.Schema) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{contentTypeJSON: {Schema: schema}}
}

var eventMeanings = map[string]string{
	"action":    "An action reached a new status, or its landing was read.",
	"finalized": "An action's landing can no longer be dropped with its fork.",
	"sandbox":   "A sandbox was created, provisioned, paused, resumed, labelled or given new rules.",
	"reset":     "What followed Last-Event-ID cannot be replayed. The stream goes on from the present.",
	"account":   "The account as it now stands.",
	"error":     "The server ends the stream. This event is the last.",
}

func describeStream(schemas huma.Registry, events map[string]reflect.Type) *huma.Response {
	var kinds []*huma.Schema
	for _, name := range slices.Sorted(maps.Keys(events)) {
		kind := &huma.Schema{Type: huma.TypeObject, Description: eventMeanings[name], Required: []string{"event", "data"}, Properties: map[string]*huma.Schema{
			"event": {Type: huma.TypeString, Enum: []any{name}},
			"data":  schemas.Schema(events[name], true, ""),
		}}
		if events["reset"] != nil && name != "error" {
			kind.Properties["id"] = &huma.Schema{Type: huma.TypeString, Description: "Opaque. Send the last one as Last-Event-ID to resume."}
		}
		kinds = append(kinds, kind)
	}
	return &huma.Response{
		Description: "Server-sent events, each with its data as one line of JSON. Skip events of other names. " +
			"On a stream that takes Last-Event-ID, a heartbeat has an id and no data: keep that id too.",
		Content: map[string]*huma.MediaType{contentTypeEvents: {Schema: &huma.Schema{Type: huma.TypeArray, Items: &huma.Schema{OneOf: kinds}}}},
	}
}

// otherStatuses are those that a code is sent with, besides its own, when HTTP has a more exact one.
var otherStatuses = map[sandbox.Code][]int{
	sandbox.CodeUnauthorized: {http.StatusForbidden},
	sandbox.CodeRequestInvalid: {
		http.StatusMethodNotAllowed, http.StatusRequestTimeout, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusRequestURITooLong,
	},
}

func codesByStatus() map[int][]any {
	byStatus := map[int][]any{}
	for _, code := range sandbox.Codes() {
		for _, status := range append([]int{statusOf(code)}, otherStatuses[code]...) {
			byStatus[status] = append(byStatus[status], string(code))
		}
	}
	return byStatus
}

func refusalStatuses() []int { return slices.Sorted(maps.Keys(codesByStatus())) }

// describe finishes the document, once every route is registered.
func describe(spec *huma.OpenAPI) ([]byte, error) {
	refusal := spec.Components.Schemas.Schema(refusalType, true, "")
	spec.Components.Responses = map[string]*huma.Response{}
	for status, codes := range codesByStatus() {
		withCodes := &huma.Schema{Type: huma.TypeObject, Properties: map[string]*huma.Schema{"code": {Type: huma.TypeString, Enum: codes}}}
		spec.Components.Responses["Refusal"+strconv.Itoa(status)] = &huma.Response{
			Description: http.StatusText(status), Content: jsonContent(&huma.Schema{AllOf: []*huma.Schema{refusal, withCodes}}),
		}
	}
	data, err := json.Marshal(spec)
	if err != nil {
		return nil, fmt.Errorf("write the OpenAPI document: %w", err)
	}
	return data, nil
}
