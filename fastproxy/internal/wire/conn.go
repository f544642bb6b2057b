// Package wire moves HTTP/1.1 messages over one connection, for both sides of
// the proxy. fasthttp parses the heads.
//
// fasthttp's own server and client keep a buffer as large as the largest
// allowed head for as long as a stream lasts, and copy each body through
// another. A Conn keeps a few kilobytes, and lends its bytes in place.
package wire

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"

	"github.com/valyala/fasthttp"
)

// MaxHead allows 64 KiB of header fields after a first line of 8 KiB.
const MaxHead = 72 << 10

// QuickBytes is the largest body whose handling is too brief to hold up other
// connections. A larger one goes through the net package, which wakes the
// runtime's monitor to let them in.
const QuickBytes = 4 << 20

// ErrHeadTooLarge reports a head of more than MaxHead bytes.
var ErrHeadTooLarge = errors.New("the headers are over 64 KiB")

// Conn is a connection. One goroutine may read while another writes.
type Conn struct {
	net.Conn
	// Socket is the connection beneath any TLS. Closing it never blocks.
	Socket net.Conn
	probe

	// What each read and write touches lies together: an open stream is seldom in the cache.

	// Body reads the body that follows the last head.
	Body   Body
	secure bool
	in     *bufio.Reader
	small  bufio.Reader // what in is, except for a large head
	stream socket
}

// NewConn wraps a connection with a read buffer of the given size.
func NewConn(conn net.Conn, readBuffer int) *Conn {
	c := &Conn{Conn: conn, Socket: conn}
	c.stream.attach(conn)
	c.small = *bufio.NewReaderSize(&c.stream, readBuffer)
	for {
		secured, ok := c.Socket.(*tls.Conn)
		if !ok {
			break
		}
		c.Socket, c.secure = secured.NetConn(), true
	}
	c.in, c.Body.conn = &c.small, c
	c.attach(c.Socket)
	return c
}

// Await blocks until a byte can be read.
func (c *Conn) Await() error {
	c.shrink()
	_, err := c.in.Peek(1)
	return err
}

// Read reads bytes as they come, whatever their framing.
func (c *Conn) Read(p []byte) (int, error) {
	c.shrink()
	return c.in.Read(p)
}

// Buffered is the count of bytes that were received and not yet read.
func (c *Conn) Buffered() int { return c.in.Buffered() }

// Head is a fasthttp request or response header.
type Head interface{ Read(*bufio.Reader) error }

// ReadHead parses the next head. Its error may quote the head: never show it.
func (c *Conn) ReadHead(head Head) error {
	err := head.Read(c.in)
	if overflowed(err) && c.in == &c.small {
		start, _ := c.small.Peek(c.small.Buffered())
		c.in = bufio.NewReaderSize(io.MultiReader(bytes.NewReader(start), &c.stream), MaxHead)
		c.small.Reset(&c.stream)
		err = head.Read(c.in)
	}
	if overflowed(err) {
		return ErrHeadTooLarge
	}
	return err
}

func overflowed(err error) bool {
	_, is := errors.AsType[*fasthttp.ErrSmallBuffer](err)
	return is
}

// shrink lets go of a large head's buffer once that is drained.
func (c *Conn) shrink() {
	if c.in != &c.small && c.in.Buffered() == 0 {
		c.in = &c.small
	}
}
