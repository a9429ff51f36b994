package process

import (
	"slices"

	system "github.com/shirou/gopsutil/v4/process"
)

// Descendants lists the living processes beneath pid, at any depth.
func Descendants(pid int) []int {
	children := map[int][]int{}
	all, _ := system.Pids()
	for _, id := range all {
		// A process that has ended since the listing has no parent.
		if parent, err := (&system.Process{Pid: id}).Ppid(); err == nil {
			children[int(parent)] = append(children[int(parent)], int(id))
		}
	}
	found := children[pid]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return slices.DeleteFunc(found, func(pid int) bool { return !Alive(pid) })
}

// Alive reports whether pid is running. A zombie is not.
func Alive(pid int) bool {
	status, err := (&system.Process{Pid: int32(pid)}).Status()
	return err == nil && !slices.Contains(status, system.Zombie)
}
