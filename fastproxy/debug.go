package fastproxy

import (
	"bytes"
	"time"

	"cliffproxy/codec"
	"cliffproxy/fastproxy/dump"
	"cliffproxy/summarize"
)

// dump writes the request's debug file. A failure there fails no request.
func (x *exchange) dump() {
	x.label()
	e := &x.event
	file := dump.File{
		Time: e.Start.UTC().Truncate(time.Microsecond), Dialect: e.Dialect.Name, Path: string(x.path),
		Model: e.Model, Session: e.Session, Agent: e.Agent, Outcome: string(e.Outcome), Reason: e.Reason,
	}
	secrets := append(x.keys(), x.header.Peek(TokenHeader))
	file.Before = codec.Redact(x.body.plain(), secrets)
	file.After = codec.Redact(bytes.Join(x.foldedParts(), nil), secrets)
	if err := x.proxy.dumps.Write(file); err != nil {
		x.proxy.config.Log.Warn("cannot write a debug file", "error", err)
	}
}

// foldedParts is the body that was sent or, in shadow mode, would have been.
func (x *exchange) foldedParts() [][]byte {
	parts := x.fold.parts
	if settings := x.fold.settings; settings.Mode == summarize.Shadow {
		settings.Mode = summarize.On
		x.guard(func() {
			if result, err := x.fold.request.Rewrite(&settings, summarize.Pin{}); err == nil {
				parts = result.Parts
			}
		})
	}
	return parts
}
