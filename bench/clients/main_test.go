//go:build clients && linux

package clients

import (
	"fmt"
	"log"
	"net"
	"testing"

	"golang.org/x/sys/unix"

	"cliffproxy/bench/cliffbin"
)

func TestMain(m *testing.M) {
	if err := raiseLoopback(); err != nil {
		log.Fatalf("%v; run make test-clients", err)
	}
	cliffbin.Main(m)
}

// raiseLoopback refuses to work anywhere but in a new network namespace, since
// the agents call their makers' servers unasked.
func raiseLoopback() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 {
			return fmt.Errorf("this is no new network namespace: %s is up", i.Name)
		}
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
