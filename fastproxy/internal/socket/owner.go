package socket

import (
	"context"
	"net"
	"net/netip"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// PeerUser returns the id of the user at the other end of an open loopback connection, which every
// user of a machine can make. On macOS only root can learn that of another user's. It takes milliseconds.
func PeerUser(conn net.Conn) (uid int, known bool) {
	peer, isTCP := conn.RemoteAddr().(*net.TCPAddr)
	if !isTCP || !peer.IP.IsLoopback() {
		return 0, false
	}
	local := conn.LocalAddr().(*net.TCPAddr)
	if runtime.GOOS == "darwin" {
		return ownerByLsof("/usr/sbin/lsof", peer, local)
	}
	return ownerByProc(peer, local)
}

// ownerByProc finds the user of the socket that is connected from one address to another.
func ownerByProc(from, to *net.TCPAddr) (uid int, found bool) {
	const (
		// A socket that was closed has no owner, and is listed as root's.
		established = 1
		// The kernel lists sockets a page at a time, and may skip one while others come and go.
		attempts = 3
	)
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, false
	}
	for range attempts {
		//nolint:staticcheck // Netlink is faster on a busy machine, but is another library, and this runs once for a connection.
		for _, list := range []func() (procfs.NetTCP, error){fs.NetTCP, fs.NetTCP6} {
			sockets, _ := list() // A kernel without IPv6 has no such list.
			for _, s := range sockets {
				startsThere := int(s.LocalPort) == from.Port && s.LocalAddr.Equal(from.IP)
				endsHere := int(s.RemPort) == to.Port && s.RemAddr.Equal(to.IP)
				if startsThere && endsHere && s.St == established {
					return int(s.UID), true
				}
			}
		}
	}
	return 0, false
}

// ownerByLsof does the same on macOS, which ships lsof and has no public interface to its table of sockets.
func ownerByLsof(program string, from, to *net.TCPAddr) (uid int, found bool) {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	// The first flags keep it from looking up any name or waiting for any disk. It exits with 1 when it finds nothing.
	out, _ := exec.CommandContext(ctx, program, "-nPlbw", "-iTCP:"+strconv.Itoa(from.Port), "-sTCP:ESTABLISHED", "-Fun").Output()

	// Each line is a field, named by its first letter. A process's user comes before its sockets.
	user := ""
	for field := range strings.FieldsSeq(string(out)) {
		start, end, _ := strings.Cut(field[1:], "->")
		switch {
		case field[0] == 'u':
			user = field[1:]
		case field[0] == 'n' && spells(start, from) && spells(end, to):
			uid, err := strconv.Atoi(user)
			return uid, err == nil
		}
	}
	return 0, false
}

// spells reports whether a text names an address. An IPv6 socket can hold an IPv4 connection.
func spells(text string, address *net.TCPAddr) bool {
	named, err := netip.ParseAddrPort(text)
	return err == nil && int(named.Port()) == address.Port && address.IP.Equal(named.Addr().AsSlice())
}
