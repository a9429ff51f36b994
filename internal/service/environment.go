package service

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"paddock/internal/base/textfile"
)

const (
	variableAnnotation = "paddock-variable"
	secretAnnotation   = "paddock-secret"
	requiredAnnotation = "paddock-required"
)

// Variable names the environment variable of a flag: A4_RPC_URL for --rpc-url.
func Variable(flag string) string {
	return "A4_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// Blame names the setting that an error is about.
func Blame(flag string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s (--%s): %w", Variable(flag), flag, err)
}

// Require marks flags without which the command does not start.
func Require(flags *pflag.FlagSet, names ...string) { annotate(flags, requiredAnnotation, names) }

// IsRequired reports whether Require marked the flag.
func IsRequired(flag *pflag.Flag) bool { return flag.Annotations[requiredAnnotation] != nil }

// Secret marks flags whose value may also come from the file that the variable with _FILE appended names.
func Secret(flags *pflag.FlagSet, names ...string) { annotate(flags, secretAnnotation, names) }

func annotate(flags *pflag.FlagSet, annotation string, names []string) {
	for _, name := range names {
		if err := flags.SetAnnotation(name, annotation, []string{"true"}); err != nil {
			panic(err) // A misspelt name in our own code.
		}
	}
}

// DescribeVariables gives each flag that is defined so far a variable, and names it in the flag's help.
func DescribeVariables(flags *pflag.FlagSet) {
	flags.VisitAll(func(flag *pflag.Flag) {
		// The annotation keeps what the flag means, for the error that says it is not set.
		_ = flags.SetAnnotation(flag.Name, variableAnnotation, []string{strings.ReplaceAll(flag.Usage, "`", "")})
		if IsRequired(flag) {
			flag.Usage += "; required"
		}
		flag.Usage += " [" + Variable(flag.Name) + "]"
	})
}

// ReadEnvironment gives each flag that has a variable, and is not on the command line, that variable's
// value. It reports every missing or unreadable setting at once.
func ReadEnvironment(flags *pflag.FlagSet) error {
	var problems []error
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Annotations[variableAnnotation] != nil {
			problems = append(problems, Blame(flag.Name, readFlag(flag)))
		}
	})
	return errors.Join(problems...)
}

func readFlag(flag *pflag.Flag) error {
	if !flag.Changed {
		value, err := lookUp(flag)
		if err != nil {
			return err
		}
		if value != "" && flag.Value.Set(value) != nil {
			return fmt.Errorf("%q is not %s", value, expectation(flag.Value.Type()))
		}
	}
	switch value, kind := strings.TrimSpace(flag.Value.String()), flag.Value.Type(); {
	case IsRequired(flag) && value == "":
		return errors.New("not set: " + flag.Annotations[variableAnnotation][0])
	case kind != "string" && (strings.HasPrefix(value, "-") || value == "NaN" || value == "+Inf"):
		return fmt.Errorf("%s is out of range: it must be 0 or more", value)
	}
	return nil
}

func lookUp(flag *pflag.Flag) (string, error) {
	name := Variable(flag.Name)
	value := unquote(os.Getenv(name))
	path := unquote(os.Getenv(name + "_FILE"))
	if path == "" || flag.Annotations[secretAnnotation] == nil {
		return value, nil
	}
	if value != "" {
		return "", fmt.Errorf("set it or %s_FILE, not both", name)
	}
	if strings.Contains(path, "://") {
		return "", fmt.Errorf("%s_FILE takes the name of a file, not a URL", name)
	}
	content, err := textfile.Read(path)
	if err != nil {
		return "", fmt.Errorf("%s_FILE: %w", name, err)
	}
	return unquote(string(content)), nil
}

// unquote drops what env files leave on a value: white space, a carriage return, a pair of quotes.
func unquote(value string) string {
	value = strings.TrimSpace(value)
	if last := len(value) - 1; last > 0 && value[0] == value[last] && (value[0] == '"' || value[0] == '\'') {
		return value[1:last]
	}
	return value
}

func expectation(kind string) string {
	switch kind {
	case "duration":
		return "a duration such as 500ms, 30s or 24h"
	case "bool":
		return "true or false"
	case "float64":
		return "a number"
	}
	return "a whole number"
}

// List splits a setting that holds several values, with commas or white space between them.
func List(value string) []string { return strings.Fields(strings.ReplaceAll(value, ",", " ")) }
