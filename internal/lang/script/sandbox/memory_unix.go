//go:build unix

package sandbox

import "golang.org/x/sys/unix"

func mapMemory(size int) ([]byte, error) {
	return unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
}

func protectMemory(mapping []byte) error { return unix.Mprotect(mapping, unix.PROT_NONE) }
func unmapMemory(mapping []byte) error   { return unix.Munmap(mapping) }
