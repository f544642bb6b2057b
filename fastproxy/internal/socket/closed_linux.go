package socket

import "golang.org/x/sys/unix"

// peerClosed is the event for a peer that has closed its sending side.
const peerClosed = unix.POLLRDHUP
