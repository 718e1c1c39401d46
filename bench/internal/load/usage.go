package load

import (
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/prometheus/procfs"
)

// tick is the unit of the times in /proc.
const tick = 10 * time.Millisecond

// CPU returns the user and system time of processes and their children, living
// or dead. It passes over a pid of 0.
func CPU(pids ...int) (time.Duration, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return 0, err
	}
	var ticks int
	for _, p := range all {
		stat, err := p.Stat() // fails for one that has just ended
		if err == nil && (slices.Contains(pids, stat.PID) || stat.PPID != 0 && slices.Contains(pids, stat.PPID)) {
			ticks += int(stat.UTime+stat.STime) + stat.CUTime + stat.CSTime
		}
	}
	return time.Duration(ticks) * tick, nil
}

// PeakMemory returns the highest resident size that a process has had, in bytes.
func PeakMemory(pid int) (int64, error) {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	status, err := p.NewStatus()
	return int64(status.VmHWM), err
}

// Size returns the bytes of the files in a folder. Those that vanish meanwhile count as none.
func Size(dir string) (bytes int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}
