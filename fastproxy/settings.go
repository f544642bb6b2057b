package fastproxy

import (
	"bytes"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"cliffproxy/codec"
	"cliffproxy/fastproxy/cloud"
	"cliffproxy/fastproxy/holdout"
	"cliffproxy/summarize"
	"cliffproxy/summarize/clientwindow"
)

// ClientWindowHeader tells the proxy what the user has set in the client about
// its own compaction, as clientwindow.Config spells it.
const ClientWindowHeader = "X-Cliff-Client-Window"

var errClientWindow = &fault{Refused, http.StatusBadRequest, "cliff_bad_header", "bad " + ClientWindowHeader,
	"give window, max-window, percent or trigger a positive number, as in trigger=150000"}

// stayUnderClientTrigger lowers the request's threshold to where the proxy
// cuts before the client would compact by itself.
func (x *exchange) stayUnderClientTrigger() *fault {
	if x.event.Row == nil {
		return nil
	}
	request := clientwindow.Request{
		Client:      clientwindow.Identify(x.header.UserAgent()),
		Model:       x.event.Model,
		ModelWindow: x.event.Row.Window,
		LongContext: x.asksForLongContext(),
		OnCloud:     cloud.SellsClaude(x.event.Upstream) || codec.Anthropic.ModelInPath(x.path) != "",
	}
	request.Config = x.proxy.config.ClientWindows[request.Client]
	if header := x.header.Peek(ClientWindowHeader); len(header) > 0 {
		config, ok := clientwindow.ParseConfig(string(header))
		if !ok {
			return errClientWindow
		}
		request.Config = config
	}
	x.event.ClientTrigger = request.Trigger()
	x.event.ClientKeepsTurn = request.Client == clientwindow.ClaudeCode
	x.fold.settings.Threshold = request.Budget(x.fold.settings.Threshold)
	return nil
}

// overrides is how one request asks to differ from the proxy's settings.
type overrides struct {
	threshold int
	mode      summarize.Mode
	hasMode   bool
}

var modes = map[string]summarize.Mode{"on": summarize.On, "shadow": summarize.Shadow, "off": summarize.Off}

func (o *overrides) read(threshold, mode []byte) *fault {
	if len(threshold) > 0 {
		var err error
		o.threshold, err = ParseTokens(string(threshold))
		if err != nil {
			return errThreshold
		}
	}
	if len(mode) > 0 {
		o.mode, o.hasMode = modes[strings.ToLower(string(mode))]
		if !o.hasMode {
			return errMode
		}
	}
	return nil
}

// settingsFor returns the settings for a model: the user's, under the request's overrides.
func (x *exchange) settingsFor(model string) summarize.Settings {
	config := &x.proxy.config
	settings := SettingsFor(model, config.PerModel, config.Settings)
	if x.admission.policy != nil {
		settings = x.admission.policy.SettingsFor(model)
	}
	settings.Strict = config.Strict
	o := x.overrides
	if o.threshold > 0 {
		settings.Threshold = o.threshold
	}
	if o.hasMode {
		settings.Mode = o.mode
	}
	return settings
}

// Separators must group thousands, since "1,5k" could mean 1500 or 15000.
var tokenCount = regexp.MustCompile(`^(?:(\d+|\d{1,3}(?:[,_]\d{3})+)|(\d+(?:\.\d{1,3})?) ?([km]))$`)

// ParseTokens reads a positive count of tokens: 128000, 128,000, 128k or 1.5M.
func ParseTokens(text string) (int, error) {
	if m := tokenCount.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text))); m != nil {
		n, err := strconv.ParseFloat(strings.NewReplacer(",", "", "_", "").Replace(m[1]+m[2]), 64)
		switch m[3] {
		case "k":
			n *= 1e3
		case "m":
			n *= 1e6
		}
		if err == nil && n >= 1 && n <= math.MaxInt32 {
			return int(math.Round(n)), nil
		}
	}
	return 0, fmt.Errorf("%.40q is not a positive number of tokens, such as 128000, 128,000 or 128k", text)
}

// asksForLongContext reports whether Claude Code asks for the 1M window. On Bedrock it does so near the end of the body.
func (x *exchange) asksForLongContext() bool {
	betas := x.header.Peek("Anthropic-Beta")
	if strings.HasPrefix(x.path, "/model/") {
		body := x.body.plain()
		_, list, _ := bytes.Cut(body[max(len(body)-4096, 0):], []byte(`"anthropic_beta":[`))
		betas, _, _ = bytes.Cut(list, []byte("]"))
	}
	return bytes.Contains(betas, []byte("context-1m-"))
}

// joinGroup puts the request on its session's side of the comparison, if there is one.
// A request whose mode is off, is shadow or was chosen by its header takes no part.
func (x *exchange) joinGroup() {
	e := &x.event
	share := x.proxy.config.Holdout
	if share == 0 || x.fold.settings.Mode != summarize.On || x.overrides.hasMode {
		return
	}
	session := x.firstHeader(sessionHeaders)
	if session == "" {
		session = strconv.FormatUint(x.fold.request.HeadHash(), 16)
	}
	e.Holdout = share
	e.Group = share.GroupOf(e.User, session)
	if e.Group == holdout.HeldOut {
		x.fold.settings.Mode = summarize.Off
	}
}

// stopHoldingOut lets a session of the control group be cut, once the provider has refused its
// size. It may have grown behind the proxy before it was held out, and would else be dead.
func (x *exchange) stopHoldingOut() {
	if x.event.Group == holdout.HeldOut {
		x.fold.settings.Mode = summarize.On
	}
}
