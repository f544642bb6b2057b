package wire

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const peerClosed = unix.POLLRDHUP

// socket reads and writes a plain TCP connection with raw system calls. The
// descriptor never blocks, so the scheduler need not hear of them; telling it
// wakes its monitor thread, which costs more than folding a turn does. Waiting,
// deadlines and closing remain the net package's. The calls are the socket's own,
// which spare the checks that read and writev make of a file.
//
// The kernel sees a caller's bytes only for the length of one call.
type socket struct {
	conn net.Conn
	raw  syscall.RawConn

	// A reader and a writer may be at work at once, so they share no field.
	into      []byte
	got       int
	readErrno syscall.Errno
	unsent    []unix.Iovec
	sendErrno syscall.Errno

	// These are bound once, so that a call allocates nothing.
	tryRead, trySend func(fd uintptr) bool
}

type iovecs []unix.Iovec

const maxIovecs = 1024 // IOV_MAX

func (s *socket) attach(conn net.Conn) {
	s.conn = conn
	if tcp, ok := conn.(*net.TCPConn); ok {
		s.raw, _ = tcp.SyscallConn()
	}
	s.tryRead, s.trySend = s.read, s.send
}

func (s *socket) Read(p []byte) (int, error) {
	if s.raw == nil || len(p) == 0 || cap(p) > QuickBytes {
		return s.conn.Read(p)
	}
	s.into = p
	err := s.raw.Read(s.tryRead)
	switch s.into = nil; {
	case err != nil:
		return 0, err
	case s.readErrno != 0:
		return 0, os.NewSyscallError("recvfrom", s.readErrno)
	case s.got == 0:
		return 0, io.EOF
	}
	return s.got, nil
}

func (s *socket) read(fd uintptr) (done bool) {
	n, _, errno := syscall.RawSyscall6(unix.SYS_RECVFROM, fd, uintptr(unsafe.Pointer(&s.into[0])), uintptr(len(s.into)), 0, 0, 0)
	s.got, s.readErrno = int(n), errno
	return errno != syscall.EAGAIN
}

// writeAll writes the parts in order.
func (s *socket) writeAll(b *batch) error {
	total := 0
	for _, part := range b.parts {
		total += len(part)
	}
	if s.raw == nil || total > QuickBytes {
		_, err := b.unsent.WriteTo(s.conn)
		return err
	}
	for _, part := range b.parts {
		if len(part) > 0 {
			b.vector = append(b.vector, unix.Iovec{Base: &part[0]})
			b.vector[len(b.vector)-1].SetLen(len(part))
		}
	}
	s.unsent, s.sendErrno = b.vector, 0
	err := s.raw.Write(s.trySend)
	clear(b.vector)
	b.vector, s.unsent = b.vector[:0], nil
	if err == nil && s.sendErrno != 0 {
		err = os.NewSyscallError("sendmsg", s.sendErrno)
	}
	return err
}

func (s *socket) send(fd uintptr) (done bool) {
	for len(s.unsent) > 0 {
		message := unix.Msghdr{Iov: &s.unsent[0]}
		message.SetIovlen(min(len(s.unsent), maxIovecs))
		n, _, errno := syscall.RawSyscall(unix.SYS_SENDMSG, fd, uintptr(unsafe.Pointer(&message)), unix.MSG_NOSIGNAL)
		if errno == syscall.EAGAIN {
			return false
		}
		if s.sendErrno = errno; errno != 0 {
			break
		}
		for left := int(n); left > 0; {
			first := &s.unsent[0]
			if left < int(first.Len) {
				first.Base = (*byte)(unsafe.Add(unsafe.Pointer(first.Base), left))
				first.SetLen(int(first.Len) - left)
				break
			}
			left, s.unsent = left-int(first.Len), s.unsent[1:]
		}
	}
	return true
}

// pollNow asks for a descriptor's events without waiting. A failure reports none.
func pollNow(fds *[1]unix.PollFd) {
	var noWait unix.Timespec
	_, _, _ = syscall.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(fds)), 1, uintptr(unsafe.Pointer(&noWait)), 0, 0, 0)
}

// Yield lets a local peer read what was just sent. The kernel often wakes it on
// the sender's processor, where it would wait until the sender sleeps.
func Yield() { _, _, _ = syscall.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }
