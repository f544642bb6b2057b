package setup

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

const (
	byteOrderMark = "\ufeff"
	choiceKey     = "model_provider"
)

// edit replaces text[start:end].
type edit struct {
	start, end int
	text       string
}

// withProvider returns a config with a provider defined and chosen.
func withProvider(config, name string, table map[string]any) (string, error) {
	return rewrite(config, name, table, choose)
}

// rewrite defines a provider in a config, and changes the choice of provider as
// editChoice says. It edits the text in place, since decoding and encoding would
// lose the comments.
func rewrite(config, name string, table map[string]any, editChoice func(text, name string, choice *entry) edit) (string, error) {
	text, hadMark := strings.CutPrefix(config, byteOrderMark)
	entries, err := scan(text)
	if err != nil {
		return "", err
	}
	var choice *entry
	for _, e := range entries {
		if e.table == "" && e.key == choiceKey {
			choice = &e
		}
	}
	edits := append([]edit{editChoice(text, name, choice)}, tableEdits(text, entries, name, table)...)
	slices.SortStableFunc(edits, func(a, b edit) int { return a.start - b.start })
	crlf := strings.Contains(text, "\r\n")
	for _, e := range slices.Backward(edits) {
		if crlf {
			e.text = strings.ReplaceAll(e.text, "\n", "\r\n")
		}
		text = text[:e.start] + e.text + text[e.end:]
	}

	var result struct {
		Providers map[string]map[string]any `toml:"model_providers"`
	}
	if toml.Unmarshal([]byte(text), &result) != nil || !reflect.DeepEqual(result.Providers[name], table) {
		return "", errors.New("its model_providers are laid out in a way that cannot be extended")
	}
	if hadMark {
		text = byteOrderMark + text
	}
	return text, nil
}

// choose makes the provider the chosen one, and keeps an earlier choice as a comment above it.
func choose(text, name string, choice *entry) edit {
	line := keyValue(choiceKey, name)
	if choice == nil {
		return edit{text: line + "\n"}
	}
	if choice.value != name {
		line = "# " + strings.Join(strings.Fields(text[choice.start:choice.end]), " ") + "\n" + line
	}
	return edit{choice.start, choice.end, line}
}

// earlierChoice finds the comment that choose left, at the end of the text before the choice.
var earlierChoice = regexp.MustCompile(`(?m)^[ \t]*(# (["']?model_provider["']? ?= ?["'].*["']))\r?\n\z`)

// unchoose undoes choose. It changes nothing if the user has since chosen another provider.
func unchoose(text, name string, choice *entry) edit {
	if choice == nil || choice.value != name {
		return edit{}
	}
	match := earlierChoice.FindStringSubmatchIndex(text[:choice.start])
	if match != nil {
		return edit{match[2], choice.end, text[match[4]:match[5]]}
	}
	rest := strings.TrimPrefix(strings.TrimPrefix(text[choice.end:], "\r"), "\n")
	return edit{start: choice.start, end: len(text) - len(rest)}
}

// tableEdits makes the provider's table hold the given keys and no others.
func tableEdits(text string, entries []entry, name string, table map[string]any) []edit {
	var edits []edit
	header := "model_providers." + name
	missing := maps.Clone(table)
	tableEnd := -1
	for _, e := range entries {
		if e.table != header {
			continue
		}
		tableEnd = lineEnd(text, e.end)
		if e.key != "" {
			edits = append(edits, edit{e.start, e.end, keyValue(e.key, missing[e.key])})
			delete(missing, e.key)
		}
	}

	var lines string
	for _, key := range slices.Sorted(maps.Keys(missing)) {
		lines += "\n" + keyValue(key, missing[key])
	}
	if tableEnd >= 0 {
		return append(edits, edit{tableEnd, tableEnd, lines})
	}
	block := "\n[" + header + "]" + lines + "\n"
	if text != "" && !strings.HasSuffix(text, "\n") {
		block = "\n" + block
	}
	return append(edits, edit{len(text), len(text), block})
}

func lineEnd(text string, from int) int {
	n := strings.IndexAny(text[from:], "\r\n")
	if n >= 0 {
		return from + n
	}
	return len(text)
}

// keyValue spells one key on one line, or nothing for a nil value.
func keyValue(key string, value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		quoted := strconv.Quote(value)
		if !strings.Contains(quoted, `\`) {
			return fmt.Sprintf("%s = %s", key, quoted) // as Codex's own docs quote
		}
	}
	var line strings.Builder
	_ = toml.NewEncoder(&line).SetTablesInline(true).Encode(map[string]any{key: value}) // rewrite checks the result
	return strings.TrimSpace(line.String())
}

// entry is a key with its value, or, without a key, a table's header.
type entry struct {
	table, key, value string
	start, end        int
}

func scan(text string) ([]entry, error) {
	var parser unstable.Parser
	parser.Reset([]byte(text))
	var entries []entry
	var table string
	for parser.NextExpression() {
		node := parser.Expression()
		var parts []string
		var last unstable.Range
		for keys := node.Key(); keys.Next(); {
			parts = append(parts, string(keys.Node().Data))
			last = keys.Node().Raw
		}
		if node.Kind == unstable.KeyValue {
			entries = append(entries, entry{table, strings.Join(parts, "."), string(node.Value().Data), int(node.Raw.Offset), int(node.Raw.Offset + node.Raw.Length)})
		} else {
			table = strings.Join(parts, ".")
			entries = append(entries, entry{table: table, end: int(last.Offset + last.Length)})
		}
	}
	return entries, parser.Error()
}
