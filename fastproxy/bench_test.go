package fastproxy

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"cliffproxy/codec"
)

// sink is an upstream that allocates nothing for a request, and gives okReply to all.
func sink(t testing.TB) string {
	listener := listen(t)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				in := bufio.NewReaderSize(conn, 256<<10)
				var head fasthttp.RequestHeader
				for reply := []byte(okReply); head.Read(in) == nil; {
					_, _ = in.Discard(max(0, head.ContentLength()))
					_, _ = conn.Write(reply) // after a failure the next read fails too
				}
			}()
		}
	}()
	return "http://" + listener.Addr().String()
}

func unobserved(c *Config) { c.Observers, c.Log = nil, slog.New(slog.DiscardHandler) }

// repeater returns a function that sends the same request again, and allocates nothing.
func repeater(t testing.TB, conn net.Conn, request string) func() {
	must(t, conn.SetDeadline(time.Time{}))
	raw, reply := []byte(request), make([]byte, len(okReply))
	return func() {
		if _, err := conn.Write(raw); err != nil {
			t.Fatal(err)
		}
		if _, err := io.ReadFull(conn, reply); err != nil || !bytes.Equal(reply, []byte(okReply)) {
			t.Fatalf("got %q, %v", reply, err)
		}
	}
}

// history is an Anthropic request of about so many messages and bytes.
func history(messages, size int) string {
	var b strings.Builder
	b.WriteString(strings.TrimSuffix(smallBody, "]}"))
	output := strings.Repeat(`a line of a file that was read\n`, max(1, (2*size/messages-220)/32))
	for i := range messages / 2 {
		fmt.Fprintf(&b, `,{"role":"assistant","content":[{"type":"tool_use","id":"t%d","name":"Read","input":{"file_path":"f%[1]d"}}]}`+
			`,{"role":"user","content":[{"type":"tool_result","tool_use_id":"t%[1]d","content":"%s"}]}`, i, output)
	}
	return b.String() + "]}"
}

var scales = []struct {
	name           string
	messages, size int
}{{"1MB", 200, 1 << 20}, {"10MB", 2000, 10 << 20}, {"100MB", 20_000, 100 << 20}, {"20000messages", 20_000, 4 << 20}}

// BenchmarkScale times whole requests on loopback, known to the trie and new to it.
func BenchmarkScale(b *testing.B) {
	for _, scale := range scales {
		request := rawPost(messagesPath, history(scale.messages, scale.size))
		for _, known := range []bool{true, false} {
			b.Run(fmt.Sprintf("%s/known=%t", scale.name, known), func(b *testing.B) {
				r := newRigTo(b, sink(b), unobserved, func(c *Config) {
					if !known {
						c.Engine = newEngineOf(b, 0)
					}
				})
				send := repeater(b, r.dial(), request)
				send()
				b.SetBytes(int64(len(request)))
				b.ReportAllocs()
				for b.Loop() {
					send()
				}
			})
		}
	}
}

// BenchmarkRequest times whole requests on loopback, beside the same sent direct.
func BenchmarkRequest(b *testing.B) {
	large := string(longSession(codec.Anthropic, 300).Last())
	for name, request := range map[string]string{
		"2kB":   rawPost(messagesPath, history(4, 2000)),
		"large": rawPost(messagesPath, large),
		"zstd":  strings.Replace(rawPost(messagesPath, compress(b, "zstd", large)), "Host:", "Content-Encoding: zstd\r\nHost:", 1),
	} {
		upstream := sink(b)
		for way, url := range map[string]string{"direct": upstream, "proxied": newRigTo(b, upstream, unobserved).url} {
			b.Run(name+"/"+way, func(b *testing.B) {
				conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
				must(b, err)
				defer conn.Close()
				send := repeater(b, conn, request)
				send()
				b.ReportAllocs()
				for b.Loop() {
					send()
				}
			})
		}
	}
}
