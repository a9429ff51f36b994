package promises

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/testkit/teststack"
)

var (
	subcommandList = regexp.MustCompile(`(?s)\nAvailable Commands:\n(.*?)\n\n`)
	usageLine      = regexp.MustCompile(`\nUsage:\n +(.*)`)
	aliasLine      = regexp.MustCompile(`\nAliases:\n +(.*)`)
	flagLine       = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--\S+)( \S+)? {2,}(.*)$`)
	defaultValue   = regexp.MustCompile(`\(default (.*)\)$`)
	variableName   = regexp.MustCompile(`\b(?:A4|VAULT)_[A-Z0-9_]+`)
)

func TestCommands_KeepTheRelease(t *testing.T) {
	t.Parallel()
	bin, dir := teststack.Binaries(t), t.TempDir()
	run := func(command string, env []string, args ...string) (string, error) {
		words := append(strings.Fields(command), args...)
		cmd := exec.CommandContext(t.Context(), filepath.Join(bin, words[0]), words[1:]...)
		cmd.Dir, cmd.Env = dir, append([]string{"HOME=" + dir}, env...)
		output, err := cmd.CombinedOutput()
		return string(output), err
	}

	services := []string{"api", "worker", "indexer"}
	commands := append([]string{"a4"}, services...)
	var facts []string
	for i := 0; i < len(commands); i++ {
		command := commands[i]
		help, err := run(command, nil, "--help")
		require.NoError(t, err, help)
		facts = append(facts, commandFacts(command, help)...)
		for _, line := range lines(submatch(subcommandList, help)) {
			commands = append(commands, command+" "+strings.Fields(line)[0])
		}
		if !slices.Contains(services, command) {
			continue
		}
		// Help does not say which settings may come from a file, but a service names each such file that it cannot open.
		var missingFiles []string
		for _, variable := range variableName.FindAllString(help, -1) {
			missingFiles = append(missingFiles, variable+"_FILE=missing")
		}
		complaints, err := run(command, missingFiles)
		require.Error(t, err)
		for _, found := range regexp.MustCompile(`(A4_\w+_FILE): open missing`).FindAllStringSubmatch(complaints, -1) {
			facts = append(facts, command+": reads "+found[1])
		}
	}
	hold(t, "commands.txt", sortedLines(facts), commandBreaks)
}

func submatch(pattern *regexp.Regexp, text string) string {
	if found := pattern.FindStringSubmatch(text); found != nil {
		return found[1]
	}
	return ""
}

// commandFacts reads a command's help, and leaves out its wording.
func commandFacts(command, help string) (facts []string) {
	state := func(format string, args ...any) { facts = append(facts, command+": "+fmt.Sprintf(format, args...)) }
	state("exists")
	for _, alias := range strings.Fields(strings.ReplaceAll(submatch(aliasLine, help), ",", " ")) {
		state("is also called %s", alias)
	}
	arguments := strings.Fields(strings.TrimPrefix(submatch(usageLine, help), command))
	for i, argument := range without(arguments, []string{"[flags]", "[command]"}) {
		state("takes argument %d", i+1)
		if !strings.HasPrefix(argument, "[") {
			state("requires argument %d", i+1)
		}
		if strings.Contains(argument, "...") {
			state("repeats argument %d", i+1)
		}
	}
	for _, line := range flagLine.FindAllStringSubmatch(help, -1) {
		short, name, value, meaning := line[1], line[2], line[3], line[4]
		if value == "" {
			state("%s is a switch", name)
		} else {
			state("%s takes a value", name)
		}
		if short != "" {
			state("%s is also %s", name, short)
		}
		if fallback := submatch(defaultValue, meaning); fallback != "" {
			state("%s defaults to %s", name, fallback)
		}
		if strings.Contains(meaning, "; required") {
			state("requires %s", name)
		}
		for _, variable := range variableName.FindAllString(meaning, -1) {
			state("reads %s", variable)
		}
	}
	return facts
}

// commandBreaks treats a requirement the other way round from other facts: to gain one is a break, and to lose one is not.
func commandBreaks(t *testing.T, released, current string) []string {
	isRequirement := func(fact string) bool { return strings.Contains(fact, ": requires ") }
	breaks := slices.DeleteFunc(lostFacts(t, released, current), isRequirement)
	for _, fact := range without(lines(current), lines(released)) {
		command, _, _ := strings.Cut(fact, ":")
		if isRequirement(fact) && slices.Contains(lines(released), command+": exists") {
			breaks = append(breaks, "new: "+fact)
		}
	}
	return breaks
}

const sampleHelp = `Send SOL

Usage:
  a4 fund AMOUNT [SANDBOX...] [flags]

Flags:
      --port int      the API's port [A4_PORT] (default 8080)
      --rpc-url URL   the node; required
  -y, --yes           do not ask
`

func TestCommandBreaks_FindsBreaksAndPassesAdditions(t *testing.T) {
	t.Parallel()
	describe := func(help string) string {
		return sortedLines(commandFacts(strings.Join(strings.Fields(submatch(usageLine, help))[:2], " "), help))
	}
	checkEdits(t, sampleHelp, []edit{
		{"a4 fund", "a4 pay", "a4 fund: exists"},
		{"--port", "--listen", "--port takes a value"},
		{"--yes ", "--yes word", "--yes is a switch"},
		{"-y,", "   ", "--yes is also -y"},
		{"8080", "9090", "--port defaults to 8080"},
		{"A4_PORT", "A4_API_PORT", "reads A4_PORT"},
		{"API's port", "API's port; required", "new: a4 fund: requires --port"},
		{"[SANDBOX...]", "SANDBOX...", "new: a4 fund: requires argument 2"},
		{"[SANDBOX...]", "[SANDBOX]", "repeats argument 2"},

		{"Flags:\n", "Flags:\n      --memo text   a note [A4_MEMO]\n", ""},
		{"the node; required", "where the chain is", ""},
		{"AMOUNT", "[SOL]", ""},
	}, func(t *testing.T, released, current string) []string {
		return commandBreaks(t, describe(released), describe(current))
	})
}
