// Package settings declares what a user can set, and gathers each value from
// a flag, a variable, config.toml or the default, in that order.
//
// A field is a setting. Its flag is --its-name, its variable CLIFF_ITS_NAME
// and its key its_name. A `var` tag names another variable, and a ! before
// that name inverts it.
package settings

import (
	"time"

	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/fastproxy"
	"cliffproxy/summarize"
)

// All holds every setting. A command embeds it, or a part of it, to take the
// flags, and then reads the values from Load.
type All struct {
	Session `embed:""`
	Listen  `embed:"" group:"Listening"`
}

// Session holds the settings of any proxy, be it only for one command.
type Session struct {
	Threshold Tokens `var:"CLIFF_THRESHOLD_TOKENS" placeholder:"TOKENS" group:"Compaction" help:"Compact a request that is estimated to be larger than this: 128000, 128,000 or 128k."`
	Fold      `embed:""`
	Relay     `embed:"" group:"Proxy"`
	Limits    `embed:"" group:"Limits"`
}

// Fold holds the settings that decide what goes upstream, but for the threshold.
type Fold struct {
	KeepRecent       Count `placeholder:"TURNS" group:"Compaction" help:"Keep at least this many of the last turns verbatim."`
	ResultMaxChars   Count `placeholder:"N" group:"Compaction" help:"Leave a longer tool result out of the recap; 0 leaves all out."`
	ThoughtMaxChars  Count `placeholder:"N" group:"Compaction" help:"Cap a turn's assistant text in the recap; 0 is no cap."`
	ThinkingMaxChars Count `placeholder:"N" group:"Compaction" help:"Cap a turn's readable thinking in the recap; 0 is no cap."`
	DropThinking     bool  `var:"!CLIFF_KEEP_THINKING" group:"Compaction" help:"Leave thinking out of the recap."`
	CmdMaxChars      Count `placeholder:"N" group:"Compaction" help:"Cap a tool call's line in the recap; 0 is no cap."`
	HumanMaxChars    Count `placeholder:"N" group:"Compaction" help:"Cap one human message in the summary; 0 is no cap."`

	Trim          Trim      `placeholder:"WHEN" group:"Tool output" help:"Shrink old tool results: auto (when it lowers the bill), always (for a provider with no cache) or never."`
	CapAge        Count     `placeholder:"TURNS" group:"Tool output" help:"A trim caps the results that are older than this."`
	CapChars      Count     `placeholder:"N" group:"Tool output" help:"The length of a capped result; 0 is no cap."`
	StaleAge      Count     `placeholder:"TURNS" group:"Tool output" help:"A trim treats the results that are older than this as stale."`
	StaleChars    Count     `placeholder:"N" group:"Tool output" help:"The length of a stale result; 0 is no cap."`
	NoClean       bool      `group:"Tool output" help:"Leave new shell output as it is, with its colours, overdrawn lines and repeats."`
	CleanMaxLines Count     `placeholder:"N" group:"Tool output" help:"Cut new shell output to this many lines, keeping its ends and its errors; 0 is no cap."`
	SkipRule      []Rule    `placeholder:"RULE" group:"Tool output" help:"Switch these rules off."`
	KeepTool      []Pattern `placeholder:"PATTERN" group:"Tool output" help:"Never clean or trim the results of the tools that match, such as mcp__*."`

	Config string `type:"path" placeholder:"FILE" help:"Read this file in place of the instance's config.toml."`
}

// Relay holds the settings for forwarding.
type Relay struct {
	AnthropicUpstream URL        `placeholder:"URL" help:"Where Anthropic's requests go."`
	OpenAIUpstream    URL        `name:"openai-upstream" placeholder:"URL" help:"Where OpenAI's requests go."`
	ChatGPTUpstream   URL        `name:"chatgpt-upstream" placeholder:"URL" help:"Where the requests of a ChatGPT login go."`
	Upstream          []NamedURL `placeholder:"NAME=URL" help:"Add an upstream, which clients reach under /NAME."`
	OpenAIPrefix      string     `name:"openai-prefix" placeholder:"PATH" help:"The path that follows the OpenAI upstream in a client's base URL; / is none."`
	CACert            string     `name:"ca-cert" type:"path" placeholder:"FILE" help:"Trust the PEM certificates in this file for upstreams, beside the system's."`

	Shadow   bool   `help:"Decide and report, but send every request as it came."`
	Strict   bool   `help:"Answer 400 to a request that cannot be brought under the budget."`
	DebugDir string `type:"path" placeholder:"DIR" help:"Write each request here, before and after, without credentials."`
	Verbose  bool   `short:"v" help:"Log each request."`
}

// Limits holds the bounds on memory, disk and waiting.
type Limits struct {
	MaxBody       Bytes    `placeholder:"SIZE" help:"Answer 413 to a larger request body, as sent or decoded."`
	MemoryBudget  Bytes    `placeholder:"SIZE" help:"Bound the request bodies in flight; past it requests wait, then get 503."`
	StoreMaxBytes Bytes    `placeholder:"SIZE" help:"Bound the memory that spares known messages from being read again."`
	DebugMaxBytes Bytes    `placeholder:"SIZE" help:"Bound the files in the debug directory; the oldest go first."`
	HeaderTimeout Duration `placeholder:"TIME" help:"Wait this long for an upstream to start its reply."`
	IdleTimeout   Duration `placeholder:"TIME" help:"End a reply whose upstream has been silent for this long."`
	ClientTimeout Duration `placeholder:"TIME" help:"Drop a client that has stalled for this long."`
}

// Listen holds the settings of a proxy that outlives one agent.
type Listen struct {
	Host         string        `placeholder:"HOST" help:"The address to listen on. Any but loopback needs tokens."`
	Port         instance.Port `placeholder:"PORT" help:"The port to listen on; 0 takes a free one."`
	AllowHost    []string      `placeholder:"NAME" help:"Let callers without a token use these host names, beside localhost and IP addresses."`
	TLSCert      string        `name:"tls-cert" type:"path" placeholder:"FILE" help:"Serve HTTPS with this PEM certificate chain."`
	TLSKey       string        `name:"tls-key" type:"path" placeholder:"FILE" help:"The certificate's PEM key."`
	DrainTimeout Duration      `placeholder:"TIME" help:"After SIGTERM, let open streams run for this long."`
}

func defaults() All {
	fold := summarize.Defaults()
	session := Session{
		Threshold: Tokens(fold.Threshold),
		Fold: Fold{
			KeepRecent:       Count(fold.KeepRecent),
			ResultMaxChars:   Count(fold.ResultMaxChars),
			ThoughtMaxChars:  Count(fold.ThoughtMaxChars),
			ThinkingMaxChars: Count(fold.ThinkingMaxChars),
			DropThinking:     fold.DropThinking,
			CmdMaxChars:      Count(fold.CmdMaxChars),
			HumanMaxChars:    Count(fold.HumanMaxChars),
			Trim:             Trim(fold.Trim),
			CapAge:           Count(fold.CapAge),
			CapChars:         Count(fold.CapChars),
			StaleAge:         Count(fold.StaleAge),
			StaleChars:       Count(fold.StaleChars),
			CleanMaxLines:    Count(fold.CleanMaxLines),
		},
		Relay: Relay{
			AnthropicUpstream: "https://api.anthropic.com",
			OpenAIUpstream:    "https://api.openai.com",
			ChatGPTUpstream:   "https://chatgpt.com",
			OpenAIPrefix:      "/v1",
		},
		Limits: Limits{
			MaxBody:       fastproxy.DefaultMaxBody,
			MemoryBudget:  fastproxy.DefaultMemoryBudget,
			StoreMaxBytes: summarize.DefaultStoreBytes,
			DebugMaxBytes: fastproxy.DefaultDebugMaxBytes,
			HeaderTimeout: Duration(fastproxy.DefaultHeaderTimeout),
			IdleTimeout:   Duration(fastproxy.DefaultIdleTimeout),
			ClientTimeout: Duration(fastproxy.DefaultClientTimeout),
		},
	}
	return All{session, Listen{Host: "127.0.0.1", Port: 8257, DrainTimeout: Duration(10 * time.Minute)}}
}

// Summarize returns the settings as the fold takes them.
func (a *All) Summarize() summarize.Settings {
	s := summarize.Defaults()
	if a.Shadow {
		s.Mode = summarize.Shadow
	}
	s.Threshold, s.KeepRecent = int(a.Threshold), int(a.KeepRecent)
	s.ResultMaxChars, s.CmdMaxChars, s.HumanMaxChars = int(a.ResultMaxChars), int(a.CmdMaxChars), int(a.HumanMaxChars)
	s.ThoughtMaxChars, s.ThinkingMaxChars, s.DropThinking = int(a.ThoughtMaxChars), int(a.ThinkingMaxChars), a.DropThinking
	s.Trim, s.CleanMaxLines = summarize.TrimPolicy(a.Trim), int(a.CleanMaxLines)
	s.CapAge, s.CapChars = int(a.CapAge), int(a.CapChars)
	s.StaleAge, s.StaleChars = int(a.StaleAge), int(a.StaleChars)
	if a.NoClean {
		s.Skip |= summarize.CleanRules
	}
	for _, rule := range a.SkipRule {
		s.Skip = s.Skip.With(summarize.Rule(rule))
	}
	for _, pattern := range a.KeepTool {
		s.KeepTools = append(s.KeepTools, string(pattern))
	}
	return s
}
