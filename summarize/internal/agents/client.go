package agents

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/textutil"
)

// Client reads one session's messages. It never changes, and is safe for concurrent use.
type Client struct {
	// agent is nil if the client was not recognised.
	agent *profile
	// speakers are the agents whose wrappers a text can hold.
	speakers []*profile
	// declared holds the kind that each declared tool's schema suggests.
	declared   map[string]Kind
	configured []configuredKind
	hasShell   bool
}

// configuredKind is one line of the config's [tools] table.
type configuredKind struct {
	pattern string
	kind    Kind
}

// NewClient recognises the agent from a request's tools and its head, the messages before the model's first. A client
// that is not recognised judges each call by the agents that have such a tool, or else by its schema. kinds maps a
// tool's name, or a path.Match pattern, in any letter case, to a Kind's name, and wins over all else.
func NewClient(tools []codec.Tool, head []*codec.Message, kinds map[string]string) *Client {
	tools = slices.Clip(tools)
	for _, m := range head {
		tools = append(tools, m.Tools...)
	}
	c := &Client{
		agent:      recognise(tools, head),
		speakers:   profiles,
		declared:   make(map[string]Kind, len(tools)),
		configured: sortedKinds(kinds),
	}
	if c.agent != nil {
		c.speakers = []*profile{c.agent}
		if c.agent.borrows != nil {
			c.speakers = append(c.speakers, c.agent.borrows)
		}
		c.hasShell = len(tools) == 0 && c.agent.textShell
	}
	for _, t := range tools {
		c.declared[strings.Clone(t.Name)] = kindBySchema(t)
		hasParam := func(name string) bool { return slices.Contains(t.Params, name) }
		c.hasShell = c.hasShell || c.classify(&codec.Block{Name: t.Name}, hasParam).Kind == Shell
	}
	return c
}

// sortedKinds puts names before patterns, and longer patterns before shorter ones, so that the closest match wins.
func sortedKinds(kinds map[string]string) (sorted []configuredKind) {
	for pattern, name := range kinds {
		if kind, err := ParseKind(name); err == nil {
			sorted = append(sorted, configuredKind{strings.ToLower(pattern), kind})
		}
	}
	wildcards := func(k configuredKind) int { return min(1, strings.Count(k.pattern, "*")+strings.Count(k.pattern, "?")) }
	slices.SortFunc(sorted, func(a, b configuredKind) int {
		return cmp.Or(wildcards(a)-wildcards(b), len(b.pattern)-len(a.pattern), cmp.Compare(a.pattern, b.pattern), cmp.Compare(a.kind, b.kind))
	})
	return sorted
}

// recognise goes by the tools first, since agents copy each other's prompts.
func recognise(tools []codec.Tool, head []*codec.Message) *profile {
	for _, p := range profiles {
		if slices.ContainsFunc(p.signatures, func(signature string) bool { return declaresAll(tools, signature) }) {
			return p
		}
	}
	for _, p := range profiles {
		if p.introducedIn(head) && p.hasOneOf(tools) {
			return p
		}
	}
	return nil
}

func declaresAll(tools []codec.Tool, signature string) bool {
	for entry := range strings.FieldsSeq(signature) {
		name, param, _ := strings.Cut(entry, ".")
		fits := func(t codec.Tool) bool { return t.Name == name && (param == "" || slices.Contains(t.Params, param)) }
		if !slices.ContainsFunc(tools, fits) {
			return false
		}
	}
	return true
}

func (p *profile) introducedIn(head []*codec.Message) bool {
	for _, m := range head {
		for i := range m.Blocks {
			text := m.Blocks[i].Text
			if textutil.HasAnyPrefix(text, p.intros...) || containsAny(text, p.keywords...) {
				return true
			}
		}
	}
	return false
}

// hasOneOf reports whether the agent has one of the tools, or there are none.
func (p *profile) hasOneOf(tools []codec.Tool) bool {
	return len(tools) == 0 || slices.ContainsFunc(tools, func(t codec.Tool) bool {
		_, found := p.tools[t.Name]
		return found
	})
}

// HasShell reports whether the request declares a way to run a command: a shell tool, or a known text protocol.
func (c *Client) HasShell() bool { return c.hasShell }

// Call reads a codec.Call block.
func (c *Client) Call(b *codec.Block) Call {
	call := c.classify(b, arguments(b.Args).has)
	if call.tool.refine != nil {
		call.tool.refine(&call)
		if call.Name != b.Name {
			return c.Call(call.Block) // The tool only passes a call on to another.
		}
	}
	call.does = call.Kind
	call.memo = new(callMemo)
	if call.loadsSkill() {
		call.Kind = Skill
	}
	return call
}

// classify finds the agents that a call can belong to, and its kind.
func (c *Client) classify(b *codec.Block, hasArg func(string) bool) Call {
	call := Call{Block: b}
	if c.agent != nil {
		call.agents = c.speakers[:1]
		call.tool, call.listed = c.agent.tools[b.Name]
		if !call.listed {
			call.tool, call.listed = c.agent.tools[strings.ToLower(b.Name)]
		}
		call.certain = call.listed
	} else {
		call.findAgents(hasArg)
	}
	if !call.listed {
		call.tool = c.toolBySchema(b)
	}
	if kind, found := c.configuredKind(b.Name); found {
		call.tool.kind = kind
		call.tool.refine = nil
	}
	call.Kind = call.tool.kind
	return call
}

// findAgents lists every agent that has a tool of the call's name and arguments.
func (c *Call) findAgents(hasArg func(string) bool) {
	family, _, inFamily := strings.Cut(c.Name, "__")
	for _, p := range profiles {
		t, found := p.tools[c.Name]
		if found && (t.needs == "" || hasArg(t.needs)) {
			if !c.listed {
				c.tool = t
			}
			c.listed = true
			c.agents = append(c.agents, p)
		} else if inFamily {
			if _, found := p.tools[family+"__*"]; found {
				c.agents = append(c.agents, p)
			}
		}
	}
}

func (c *Client) configuredKind(name string) (Kind, bool) {
	for _, k := range c.configured {
		if matched, _ := path.Match(k.pattern, strings.ToLower(name)); matched || strings.EqualFold(k.pattern, name) {
			return k.kind, true
		}
	}
	return Other, false
}

// TextCall finds the call in an assistant's text, for an agent with no tool calls. Its Block is made up.
func (c *Client) TextCall(assistantText string) (Call, bool) {
	if len(c.declared) > 0 {
		return Call{}, false
	}
	for _, p := range c.speakers {
		if p.textCall == nil {
			continue
		}
		name, args := p.textCall(assistantText, p == c.agent)
		if name == "" {
			continue
		}
		slices.SortStableFunc(args, func(a, b argument) int { return cmp.Compare(a.Name, b.Name) })
		caller := Client{agent: p, speakers: []*profile{p}, configured: c.configured}
		return caller.Call(&codec.Block{Kind: codec.Call, Name: name, Args: args}), true
	}
	return Call{}, false
}
