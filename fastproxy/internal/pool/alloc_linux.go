package pool

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// allocate returns at least size bytes; a large buffer gets whole huge pages,
// where the kernel allows. Filling it then takes one page fault and one TLB
// entry, and not hundreds.
func allocate(size int) []byte {
	if size < hugePage/2 {
		return make([]byte, size)
	}
	pages := max(size, hugePage)
	buf := make([]byte, pages+hugePage)
	buf = buf[-uintptr(unsafe.Pointer(&buf[0]))%hugePage:][:pages]
	// It is only a hint. The call is raw for the reason that wire's are.
	_, _, _ = unix.RawSyscall(unix.SYS_MADVISE, uintptr(unsafe.Pointer(&buf[0])), uintptr(pages), unix.MADV_HUGEPAGE)
	return buf
}
