// Package fastjson decodes JSON on hot paths, several times faster than encoding/json.
package fastjson

import (
	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// The old way of reporting errors is left out, because it reads the whole text twice.
var likeStandard = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))

// Unmarshal reads what encoding/json reads. After an error, into may be partly filled.
func Unmarshal(text []byte, into any) error { return json.Unmarshal(text, into, likeStandard) }
