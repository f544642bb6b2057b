package provider

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/valyala/fasthttp"

	"cliffproxy/bench/wire"
	"cliffproxy/codec"
)

// Provider is the stand-in as an HTTP handler, on the real providers' paths
// and no others. The zero Provider is ready; set its fields before it serves.
type Provider struct {
	Rules
	// Script, if set, gives the reply to each accepted request for one.
	Script func(*Request) Reply
	// Observe, if set, sees every request with a history before it is answered,
	// refused or not. Like Script it runs on many goroutines, and may keep its argument.
	Observe func(*Request)

	mu       sync.Mutex
	judge    Judge
	requests int
	refusals []Violation
}

// Request is one request as the provider received it.
type Request struct {
	wire.Request
	Cloud
	// Number counts the requests with a history, from 1.
	Number  int
	Purpose codec.Purpose
	// URI is the path and the query.
	URI    string
	Header http.Header
	// Body is the body with any Content-Encoding undone.
	Body []byte
	// Violations is nil if the request was accepted.
	Violations []Violation
	Bill       Bill

	seal  *seal
	bound bool
}

// Server is a provider that listens on loopback.
type Server struct {
	// URL has no path, as in http://127.0.0.1:41234.
	URL  string
	http http.Server
}

// Start serves the provider on a free loopback port.
func (p *Provider) Start() (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return p.StartOn(listener), nil
}

// StartOn serves the provider on a listener.
func (p *Provider) StartOn(listener net.Listener) *Server {
	s := &Server{URL: "http://" + listener.Addr().String(), http: http.Server{Handler: p, ReadHeaderTimeout: time.Minute}}
	go func() { _ = s.http.Serve(listener) }() // it ends with Close
	return s
}

// Close stops the server and breaks its connections.
func (s *Server) Close() { _ = s.http.Close() }

// Requests is how many requests with a history have arrived.
func (p *Provider) Requests() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.requests
}

// Refusals returns the reason given for each request that was refused.
func (p *Provider) Refusals() []Violation {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.refusals)
}

func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if c := cloudOf(r.URL.EscapedPath()); c.Platform != "" {
		p.serveCloud(w, r, c)
		return
	}
	model, stream, isGemini := geminiTarget(r.URL.Path)
	if !isGemini && !slices.Contains(paths, r.URL.Path) {
		writeJSON(w, http.StatusNotFound, noSuchPath)
		return
	}
	d, purpose := codec.ForPath([]byte(r.URL.Path))
	if d == nil || r.Method != http.MethodPost {
		serveOther(w, r)
		return
	}
	q := &Request{Purpose: purpose, URI: r.RequestURI, Header: r.Header}
	q.model = model
	q.stream = stream
	sent, err := readAll(r)
	if err == nil {
		q.Body, err = decodeBody(r, sent)
	}
	p.serveConversation(w, d, q, err)
}

// serveConversation judges and answers a request. The error is that of reading its body.
func (p *Provider) serveConversation(w http.ResponseWriter, d *codec.Dialect, q *Request, err error) {
	p.admit(d, q, err)
	if p.Observe != nil {
		p.Observe(q)
	}
	w.Header().Set("Request-Id", fmt.Sprintf("req_%06d", q.Number))
	switch {
	case q.Violations != nil:
		refuse(w, q)
	case q.Purpose == codec.CountTokens && d == codec.Gemini:
		writeJSON(w, http.StatusOK, `{"totalTokens":%d}`, round(q.Bill.Tokens))
	case q.Purpose == codec.CountTokens:
		writeJSON(w, http.StatusOK, `{"input_tokens":%d}`, round(q.Bill.Tokens))
	case q.Purpose == codec.ClientCompaction:
		writeCompaction(w, q)
	default:
		reply := Reply{Text: "Done."}
		if p.Script != nil {
			reply = p.Script(q)
		}
		newAnswer(q, reply).write(w)
	}
}

const noSuchPath = `{"type":"error","error":{"type":"not_found_error","message":"no such path"}}`

// paths holds what Anthropic, OpenAI and ChatGPT serve. None of them takes a path
// with its /v1 missing or doubled, or with another prefix.
var paths = []string{
	"/api/hello", "/v1/models", "/v1/messages", "/v1/messages/count_tokens", "/v1/chat/completions",
	"/v1/responses", "/v1/responses/input_tokens", "/v1/responses/compact",
	"/backend-api/codex/models", "/backend-api/codex/responses", "/backend-api/codex/responses/compact",
}

// memoBytes bounds what a long-lived provider remembers.
const memoBytes = 32 << 20

func (p *Provider) admit(d *codec.Dialect, q *Request, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests++
	if p.requests == 1 {
		p.judge.Rules = p.Rules
		p.judge.Reader.Memo = &wire.Memo{MaxBytes: memoBytes}
	}
	q.Number = p.requests
	q.Dialect = d

	var read *wire.Request
	if err == nil {
		read, err = p.judge.Read(d, q.Body)
	}
	if err != nil {
		q.Violations = []Violation{unreadable(err)}
	} else {
		q.Violations = q.complete(read, q.Body)
		q.Violations = append(q.Violations, p.judge.Violations()...)
		q.Request = *read
		q.Messages = slices.Clone(read.Messages)
	}
	if q.Purpose == codec.CountTokens && len(q.Violations) == 1 && q.Violations[0].Rule == Overflow {
		q.Violations = nil
	}
	switch {
	case q.Violations != nil:
		p.refusals = append(p.refusals, q.Violations[0])
	case q.Purpose == codec.CountTokens:
		q.Bill = Bill{Dialect: d, Tokens: p.judge.Tokens()}
	default:
		q.Bill = p.judge.Bill()
		q.seal = p.judge.nextSeal()
		q.bound = p.judge.bound()
	}
}

func readAll(r *http.Request) ([]byte, error) {
	buffer := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), defaultMaxBytes)+bytes.MinRead))
	_, err := buffer.ReadFrom(r.Body)
	return buffer.Bytes(), err
}

func decodeBody(r *http.Request, sent []byte) ([]byte, error) {
	encoding := r.Header.Get("Content-Encoding")
	switch encoding {
	case "", "identity":
		return sent, nil
	case "gzip":
		return fasthttp.AppendGunzipBytes(nil, sent)
	case "zstd":
		return zstd.DecodeTo(nil, sent)
	}
	return nil, fmt.Errorf("unsupported Content-Encoding %q", encoding)
}

// serveOther answers what clients ask besides: a greeting, a list of models, a WebSocket.
func serveOther(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Header.Get("Upgrade") != "":
		w.WriteHeader(http.StatusUpgradeRequired)
	case r.Method == http.MethodGet || r.Method == http.MethodHead:
		writeJSON(w, http.StatusOK, `{"object":"list","data":[],"models":[],"has_more":false}`)
	default:
		writeJSON(w, http.StatusNotFound, noSuchPath)
	}
}

func refuse(w http.ResponseWriter, q *Request) {
	v := q.Violations[0]
	if q.Dialect == codec.Gemini {
		refuseGemini(w, v)
		return
	}
	if refuseOnCloud(w, q.Platform, v) {
		return
	}
	status := http.StatusBadRequest
	errorType := "invalid_request_error"
	code := "null"
	switch v.Rule {
	case TooLarge:
		status = http.StatusRequestEntityTooLarge
		errorType = "request_too_large"
	case Overflow:
		code = `"context_length_exceeded"`
	}
	message := wire.JSON(v.String())
	switch {
	case q.Dialect == codec.Anthropic:
		writeJSON(w, status, `{"type":"error","error":{"type":%q,"message":%s}}`, errorType, message)
	case q.Dialect == codec.Responses && q.Stream && v.Rule == Overflow:
		failResponse(w, q, code, message)
	default:
		writeJSON(w, status, `{"error":{"message":%s,"type":%q,"param":%q,"code":%s}}`, message, errorType, wire.HistoryKey(q.Dialect), code)
	}
}
