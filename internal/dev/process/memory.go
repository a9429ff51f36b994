package process

import (
	"fmt"
	"os"
	"strings"
)

// PeakMemoryMB is the most resident memory that a process has had, or zero where there is no /proc.
func PeakMemoryMB(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes float64
	_, _ = fmt.Sscan(rest, &kilobytes)
	return kilobytes / 1024
}
