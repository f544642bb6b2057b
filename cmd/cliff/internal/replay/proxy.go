package replay

import (
	"bytes"

	"cliffproxy/bench/measure"
	"cliffproxy/summarize"
)

// offlineProxy folds the requests of one session. Like the proxy, it sends
// the original where the fold declines.
type offlineProxy struct {
	fold     measure.Fold
	declined int
	cause    error
}

// newProxy gives each session an engine of its own, whose trie goes with it.
func (p plan) newProxy(s summarize.Settings) *offlineProxy {
	return &offlineProxy{fold: measure.Fold{Engine: summarize.New(p.Models, summarize.DefaultStoreBytes), Settings: s}}
}

func (p *offlineProxy) Forward(q measure.Request, upstream *bytes.Buffer) (measure.Forwarded, error) {
	forwarded, err := p.fold.Forward(q, upstream)
	if err != nil {
		p.declined++
		p.cause = err
		upstream.Write(q.Body)
	}
	return forwarded, nil
}
