package socket

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// peerUserFunc is one way to do what PeerUser does.
type peerUserFunc func(net.Conn) (uid int, known bool)

// eachWay also runs macOS's way on any system that has lsof.
func eachWay(t *testing.T, test func(*testing.T, peerUserFunc)) {
	t.Run("this system", func(t *testing.T) { test(t, PeerUser) })
	t.Run("lsof", func(t *testing.T) {
		lsof, err := exec.LookPath("lsof")
		if err != nil {
			t.Skip(err)
		}
		test(t, func(conn net.Conn) (int, bool) {
			return ownerByLsof(lsof, conn.RemoteAddr().(*net.TCPAddr), conn.LocalAddr().(*net.TCPAddr))
		})
	})
}

func TestOnlyAnOpenConnectionHasAUser(t *testing.T) {
	eachWay(t, func(t *testing.T, peerUser peerUserFunc) {
		near, far := connectedPair(t)
		if uid, known := peerUser(near); !known || uid != os.Geteuid() {
			t.Errorf("the user's own connection is taken for user %d's, known: %v", uid, known)
		}
		far.Close()
		if uid, known := peerUser(near); known {
			t.Errorf("a closed connection is taken for user %d's", uid)
		}
	})
}

func TestAnotherUsersConnectionIsTheirs(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can start a process as another user")
	}
	eachWay(t, func(t *testing.T, peerUser peerUserFunc) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		const nobody = 65534
		other := exec.CommandContext(t.Context(), "bash", "-c", "read < /dev/tcp/"+strings.Replace(listener.Addr().String(), ":", "/", 1))
		other.Dir = "/"
		other.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		if err := other.Start(); err != nil {
			t.Skipf("there is no other user to try: %v", err)
		}
		theirs, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		if uid, known := peerUser(theirs); !known || uid != nobody {
			t.Errorf("another user's connection is taken for user %d's, known: %v", uid, known)
		}
		theirs.Close()
		_ = other.Wait() // Its read fails.
	})
}
