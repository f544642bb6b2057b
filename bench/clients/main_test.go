//go:build clients && linux

package clients

import (
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"path/filepath"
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

// newHome returns a home in which the named command starts an installed script.
func newHome(t *testing.T, name, script string) *cliffbin.Home {
	t.Helper()
	h := cliffbin.NewHome(t)
	installed, absErr := filepath.Abs(filepath.Join("../../.tools/clients/node_modules", script))
	_, statErr := os.Stat(installed)
	node, nodeErr := filepath.Abs("../../.tools/node/bin/node")
	if err := errors.Join(absErr, statErr, nodeErr); err != nil {
		t.Fatalf("%v; run make test-clients", err)
	}
	command := h.Write("bin/"+name, fmt.Sprintf("#!/bin/sh\nexec '%s' '%s' \"$@\"\n", node, installed))
	h.Env["PATH"], h.Env["TMPDIR"] = filepath.Dir(command)+":"+h.Env["PATH"], t.TempDir()
	return h
}
