package chain

import (
	"slices"
	"strconv"
	"strings"
)

const logTruncated = "Log truncated"

// runtimeLine is a log line about a call, which only the runtime can write: what a program prints always
// follows "Program log:", "Program data:" or "Program return:".
type runtimeLine struct {
	program string
	// height is set when the call starts.
	height        int
	ended, failed bool
}

func readRuntimeLine(line string) runtimeLine {
	rest, isProgram := strings.CutPrefix(line, "Program ")
	program, rest, _ := strings.Cut(rest, " ")
	if !isProgram || len(program) < 32 || strings.HasSuffix(program, ":") {
		return runtimeLine{}
	}
	read := runtimeLine{program: program, failed: strings.HasPrefix(rest, "failed: ")}
	read.ended = read.failed || rest == "success"
	if height, ok := strings.CutPrefix(rest, "invoke ["); ok {
		read.height, _ = strconv.Atoi(strings.TrimSuffix(height, "]"))
	}
	return read
}

// wholeLogs gives the lines before the cut. Short lines still appear after it, but with gaps that hide whose they are.
func (t *Trace) wholeLogs() (lines []string, truncated bool) {
	if cut := slices.Index(t.Logs, logTruncated); cut >= 0 {
		return t.Logs[:cut], true
	}
	return t.Logs, false
}

// loggedHeights lists the stack height of each inner call that the logs show.
func (t *Trace) loggedHeights() []int {
	var heights []int
	lines, _ := t.wholeLogs()
	for _, line := range lines {
		if height := readRuntimeLine(line).height; height > 1 {
			heights = append(heights, height)
		}
	}
	return heights
}

// checkInnerAgainstLogs catches a node that leaves calls out. The logs can make a reply fail, never pass.
func (t *Trace) checkInnerAgainstLogs(groups []innerJSON) error {
	listed := 0
	for _, group := range groups {
		listed += len(group.Instructions)
	}
	if logged := len(t.loggedHeights()); logged > listed && t.Err == nil {
		return incomplete("its logs show %d inner instructions but it lists %d", logged, listed)
	}
	return nil
}
