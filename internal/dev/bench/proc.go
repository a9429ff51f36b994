package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Linux reports CPU time in hundredths of a second.
const clockTick = 10 * time.Millisecond

// Positions in /proc/PID/stat, counted from the field after the command's name.
const (
	statParent = 1
	statUser   = 11
	statReaped = 13
	statEnd    = 15
)

func statFields(path string) []string {
	stat, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	return strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
}

// cpuTime is what a process has used, with its descendants if asked, or zero where there is no /proc.
func cpuTime(pid int, descendants bool) time.Duration {
	fields := statFields(fmt.Sprintf("/proc/%d/stat", pid))
	if len(fields) < statEnd {
		return 0
	}
	if !descendants {
		return sumTicks(fields[statUser:statReaped])
	}
	used := sumTicks(fields[statUser:statEnd])
	others, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range others {
		if fields := statFields(path); len(fields) >= statEnd && fields[statParent] == strconv.Itoa(pid) {
			child, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			used += cpuTime(child, true)
		}
	}
	return used
}

func sumTicks(fields []string) (used time.Duration) {
	for _, field := range fields {
		ticks, _ := strconv.Atoi(field)
		used += time.Duration(ticks) * clockTick
	}
	return used
}
