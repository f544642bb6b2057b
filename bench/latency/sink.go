package latency

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http/httputil"
	"strconv"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"cliffproxy/codec"
)

// The value of each of these headers names a group of streams.
const (
	// joinHeader asks the sink for a stream that is silent until its group plays.
	joinHeader = "X-Bench-Join"
	// playHeader has the group carry events for playTime, and is answered after that.
	playHeader = "X-Bench-Play"
)

const (
	playTime = time.Second
	// The streams of a group share this rate, however many they are.
	eventsPerMillisecond = 5
	eventsPerPlay        = eventsPerMillisecond * int(playTime/time.Millisecond)
)

// sinkReplies are short, and hold usage so that a proxy has its bookkeeping to do.
var sinkReplies = map[*codec.Dialect]string{
	codec.Anthropic: `{"id":"msg_1","type":"message","role":"assistant","content":[{"type":"text","text":"Done."}],"stop_reason":"end_turn",` +
		`"usage":{"input_tokens":3,"cache_creation_input_tokens":900,"cache_read_input_tokens":80000,"output_tokens":5}}`,
	codec.Chat: `{"id":"chatcmpl_1","object":"chat.completion","choices":[{"index":0,"message":{"role":"assistant","content":"Done."},"finish_reason":"stop"}],` +
		`"usage":{"prompt_tokens":80900,"completion_tokens":5,"prompt_tokens_details":{"cached_tokens":80000}}}`,
	codec.Responses: `{"id":"resp_1","object":"response","status":"completed","output":[{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Done."}]}],` +
		`"usage":{"input_tokens":80900,"input_tokens_details":{"cached_tokens":80000},"output_tokens":5}}`,
	codec.Gemini: `{"candidates":[{"content":{"role":"model","parts":[{"text":"Done."}]},"finishReason":"STOP"}],` +
		`"usageMetadata":{"promptTokenCount":80900,"cachedContentTokenCount":80000,"candidatesTokenCount":5}}`,
	nil: `{}`,
}

// sink is the provider of the speed rows. It reads each body, keeps none of it, and answers at once.
type sink struct {
	replies map[*codec.Dialect][]byte

	mu     sync.Mutex
	groups map[string][]stream
}

// stream is a reply that is under way.
type stream struct {
	conn   net.Conn
	format *streamFormat
}

func serveSink(listener net.Listener) error {
	s := &sink{replies: map[*codec.Dialect][]byte{}, groups: map[string][]stream{}}
	for d, body := range sinkReplies {
		s.replies[d] = fmt.Appendf(nil, "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	}
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		go s.serve(conn)
	}
}

func (s *sink) serve(conn net.Conn) {
	defer conn.Close()
	// The buffer is large so that a body takes few reads.
	in := bufio.NewReaderSize(conn, 256<<10)
	var header fasthttp.RequestHeader
	for header.Read(in) == nil && discardBody(in, header.ContentLength()) == nil {
		path, _, _ := bytes.Cut(header.RequestURI(), []byte("?"))
		if group := string(header.Peek(joinHeader)); group != "" {
			s.join(group, stream{conn, formatAt(path)})
			return
		}
		if group := header.Peek(playHeader); len(group) > 0 {
			s.play(string(group))
		}
		d, _ := codec.ForPath(path)
		if _, err := conn.Write(s.replies[d]); err != nil {
			return
		}
	}
}

// chunked is fasthttp's length for a body that comes in chunks.
const chunked = -1

func discardBody(in *bufio.Reader, length int) error {
	if length == chunked {
		if _, err := io.Copy(io.Discard, httputil.NewChunkedReader(in)); err != nil {
			return err
		}
		length = len("\r\n")
	}
	_, err := in.Discard(max(length, 0))
	return err
}

// join starts a stream, and returns when its reader has gone. That ends the whole group.
func (s *sink) join(group string, reply stream) {
	s.mu.Lock()
	s.groups[group] = append(s.groups[group], reply)
	s.mu.Unlock()

	const start = `{"type":"message_start","message":{"usage":{"input_tokens":3,"cache_read_input_tokens":80000}}}`
	head := fmt.Appendf(nil, "HTTP/1.1 200 OK\r\nContent-Type: %s\r\nTransfer-Encoding: chunked\r\n\r\n", reply.format.contentType)
	if _, err := reply.conn.Write(appendChunk(head, reply.format.frame("message_start", start))); err == nil {
		_, _ = reply.conn.Read(make([]byte, 1))
	}

	s.mu.Lock()
	delete(s.groups, group)
	s.mu.Unlock()
}

// play sends events to a group's streams in turn. Each holds the time at which it was sent.
func (s *sink) play(group string) {
	s.mu.Lock()
	streams := s.groups[group]
	s.mu.Unlock()
	if streams == nil {
		return
	}
	ticks := time.NewTicker(time.Millisecond)
	defer ticks.Stop()
	var chunk []byte
	for n := range eventsPerPlay {
		if n%eventsPerMillisecond == 0 {
			<-ticks.C
		}
		to := streams[n%len(streams)]
		event := `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"@` + strconv.FormatInt(time.Now().UnixNano(), 10) + `"}}`
		chunk = appendChunk(chunk[:0], to.format.frame("content_block_delta", event))
		_, _ = to.conn.Write(chunk) // The reader notices a stream that has broken.
	}
}

func appendChunk(out, data []byte) []byte { return fmt.Appendf(out, "%x\r\n%s\r\n", len(data), data) }

// sentAt reads the time in an event, if it has one.
func sentAt(event []byte) (time.Time, bool) {
	_, rest, _ := bytes.Cut(event, []byte{'@'})
	digits, _, _ := bytes.Cut(rest, []byte{'"'})
	if len(digits) == 0 {
		return time.Time{}, false
	}
	nanoseconds, err := strconv.ParseInt(string(digits), 10, 64)
	return time.Unix(0, nanoseconds), err == nil
}
