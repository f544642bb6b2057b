//go:build !linux

package wire

import (
	"net"

	"golang.org/x/sys/unix"
)

const peerClosed = unix.POLLHUP

// socket is the connection as the net package has it.
type socket struct{ net.Conn }

type iovecs struct{}

func (s *socket) attach(conn net.Conn) { s.Conn = conn }

func (s *socket) writeAll(b *batch) error {
	_, err := b.unsent.WriteTo(s.Conn)
	return err
}

func pollNow(fds *[1]unix.PollFd) { _, _ = unix.Poll(fds[:], 0) }

// Yield does nothing here.
func Yield() {}
