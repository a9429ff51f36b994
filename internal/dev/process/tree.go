package process

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// Descendants lists the living processes beneath pid, at any depth.
func Descendants(pid int) []int {
	children := map[int][]int{}
	for child, parent := range parents() {
		children[parent] = append(children[parent], child)
	}
	found := children[pid]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return found
}

// Alive reports whether pid is running. A zombie is not.
func Alive(pid int) bool {
	_, ok := parents()[pid]
	return ok
}

// parents maps each living process to its parent, from /proc or, on macOS, from ps.
func parents() map[int]int {
	table := map[int]int{}
	add := func(pid, state, parent string) {
		id, err := strconv.Atoi(pid)
		if err == nil && !strings.HasPrefix(state, "Z") {
			table[id], _ = strconv.Atoi(parent)
		}
	}

	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range files {
		stat, _ := os.ReadFile(file)
		// The name before the last bracket may itself hold spaces and brackets.
		if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 1 {
			add(filepath.Base(filepath.Dir(file)), fields[0], fields[1])
		}
	}
	if len(files) > 0 {
		return table
	}

	listing, _ := exec.Command("ps", "-A", "-o", "pid=", "-o", "state=", "-o", "ppid=").Output()
	for line := range strings.Lines(string(listing)) {
		if fields := strings.Fields(line); len(fields) == 3 {
			add(fields[0], fields[1], fields[2])
		}
	}
	return table
}
