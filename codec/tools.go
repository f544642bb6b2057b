package codec

import (
	"cmp"
	"slices"
	"strings"
)

// Tool is a tool that a request offers to the model.
type Tool struct {
	Name string
	// Description is the start of the tool's description.
	Description string
	// Params names the top-level properties of its schema, in sorted order.
	Params []string
}

const descriptionBytes = 200

// tools reads a list of tool definitions, in any dialect. A namespace gives the
// tools inside it. Deferred tools are left out, since the model has yet to see them.
func (r *Reader) tools(list *value) (tools []Tool) {
	for o := range list.each {
		for _, key := range [...]string{"function", "custom"} {
			if inner := o.get(key); r.is(inner, '{') {
				o = inner
			}
		}
		// A provider's own tool, such as its shell, has only a type.
		name := cmp.Or(r.field(o, "name"), r.field(o, "type"))
		switch {
		case r.is(o.get("defer_loading"), 't'):
		case r.is(o.get("tools"), '['):
			tools = append(tools, r.tools(o.get("tools"))...)
		case name != "":
			tools = append(tools, r.tool(name, o))
		}
	}
	return tools
}

func (r *Reader) tool(name string, o *value) Tool {
	description := r.field(o, "description")
	description = description[:min(len(description), descriptionBytes)]
	tool := Tool{Name: strings.Clone(name), Description: strings.Clone(description)}
	for _, key := range [...]string{"input_schema", "parameters"} {
		for _, property := range o.get(key).get("properties").members {
			tool.Params = append(tool.Params, strings.Clone(property.key))
		}
	}
	slices.Sort(tool.Params)
	return tool
}

func appendTools(out []byte, seed uint64, tools []Tool) []byte {
	out = appendInts(out, len(tools))
	for _, tool := range tools {
		out = appendInts(out, len(tool.Params))
		out = appendTexts(out, seed, tool.Name, tool.Description)
		out = appendTexts(out, seed, tool.Params...)
	}
	return out
}
