package sandbox

import "golang.org/x/sys/windows"

func mapMemory(size int) ([]byte, error) {
	address, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_RESERVE|windows.MEM_COMMIT,
		windows.PAGE_READWRITE)
	if err != nil {
		return nil, err
	}
	return bytesAt(address, uintptr(size)), nil
}

func protectMemory(mapping []byte) error {
	return windows.VirtualProtect(addressOf(mapping), uintptr(len(mapping)), windows.PAGE_NOACCESS, new(uint32))
}

func unmapMemory(mapping []byte) error {
	return windows.VirtualFree(addressOf(mapping), 0, windows.MEM_RELEASE)
}
