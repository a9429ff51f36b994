package draft

import (
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/sandbox"
)

// fill sets every value that the type can hold, and gives a way to change each, by its place.
func fill(t *testing.T, v reflect.Value, place string, changes map[string]func()) {
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			fill(t, value, place+"."+field.Name, changes)
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem(), place, changes)
		changes[place+" left out"] = v.SetZero
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(t, v.Index(0), place+"[0]", changes)
		changes[place+" left out"] = v.SetZero
	case reflect.Map:
		key, element := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(t, element, place, map[string]func(){})
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, element)
		changes[place] = func() { v.SetMapIndex(key, reflect.Zero(element.Type())) }
	case reflect.String:
		v.SetString("file")
		changes[place] = func() { v.SetString("server") }
	case reflect.Bool:
		v.SetBool(true)
		changes[place] = v.SetZero
	default:
		require.True(t, v.CanInt() || v.CanUint() || v.CanFloat(), "fill cannot set %s, a %s", place, v.Type())
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
		changes[place] = func() { v.Set(reflect.ValueOf(2).Convert(v.Type())) }
	}
}

// The keys come from the type, so one that is added to the rules is tried here without anyone remembering to.
func TestCompare_NoticesAChangeToAnyKey(t *testing.T) {
	t.Parallel()
	filled := func() (*sandbox.Rules, map[string]func()) {
		rules, changes := new(sandbox.Rules), map[string]func(){}
		fill(t, reflect.ValueOf(rules).Elem(), "Rules", changes)
		return rules, changes
	}
	// Beside its id, a program's name is a caption that the server writes.
	captions := " Rules.Programs[0].Name Rules.Programs[0].Helpers[0].Name Rules.Programs[0].Exits[0].Name "
	file, places := filled()
	require.Contains(t, places, "Rules.Tokens[0].BuyLimit.WindowSeconds")
	for place := range places {
		draft, changes := filled()
		require.NoError(t, compare(*file, *draft))
		changes[place]()
		if err := compare(*file, *draft); strings.Contains(captions, " "+place+" ") {
			require.NoError(t, err, place)
		} else {
			require.ErrorContains(t, err, "the server's draft differs", place)
		}
	}
}

func TestCheck_PassesAnotherOrderAndFilledDefaults(t *testing.T) {
	t.Parallel()
	const a, b = `"11111111111111111111111111111111"`, `"So11111111111111111111111111111111111111112"`
	require.NoError(t, Check(
		[]byte(`{"version": 3, "transferAllowlist": [`+a+`, `+b+`], "tokens": [{"mint": `+a+`}, {"mint": `+b+`}]}`),
		`{"version": 3, "transferAllowlist": [`+b+`, `+a+`], "tokens": [{"mint": `+b+`}, {"mint": `+a+`}],
			"limits": {"maxNetworkFeeLamports": "1000000"}}`))
}
