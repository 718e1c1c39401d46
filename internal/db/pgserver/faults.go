//go:build unix

package pgserver

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

// processes returns the ids of the server's processes, the parent first.
func (s *Server) processes() ([]int, error) {
	parent, err := s.PID()
	if err != nil {
		return nil, err
	}
	children, err := exec.Command("pgrep", "-P", strconv.Itoa(parent)).Output()
	if err != nil {
		return nil, fmt.Errorf("list the server's processes: %w", err)
	}
	pids := []int{parent}
	for child := range strings.FieldsSeq(string(children)) {
		pid, err := strconv.Atoi(child)
		if err != nil {
			return nil, err
		}
		pids = append(pids, pid)
	}
	return pids, nil
}

// LimitFiles makes the running server's writes fail beyond an offset in any file. It works only on Linux.
func (s *Server) LimitFiles(size int) error {
	pids, err := s.processes()
	if err != nil {
		return err
	}
	for i, pid := range pids {
		// A child may have just ended. Later ones inherit the limit.
		err := s.command("prlimit", fmt.Sprintf("--pid=%d", pid), fmt.Sprintf("--fsize=%d", size)).Run()
		if err != nil && i == 0 {
			return fmt.Errorf("prlimit: %w", err)
		}
	}
	return nil
}

// Freeze stops the server's processes and leaves their connections open, as a machine
// that loses its power does. The function that it returns crashes the server.
func (s *Server) Freeze() (crash func() error, err error) {
	parent, err := s.PID()
	if err != nil {
		return nil, err
	}
	signal := func(sig syscall.Signal, pids ...int) {
		for _, pid := range pids {
			_ = syscall.Kill(pid, sig) // it may have just ended
		}
	}
	signal(syscall.SIGSTOP, parent)
	pids, err := s.processes()
	signal(syscall.SIGSTOP, pids...)
	return func() error {
		signal(syscall.SIGQUIT, pids[1:]...) // so that none of them answers a client when it wakes
		signal(syscall.SIGCONT, pids...)
		return s.Crash()
	}, err
}
