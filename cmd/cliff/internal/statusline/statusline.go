// Package statusline is the `cliff statusline` command.
package statusline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"time"

	"cliffproxy/cmd/cliff/internal/display"
	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/cmd/cliff/internal/wiring"
	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/monitor/ledger"
	"cliffproxy/fastproxy/monitor/live"
	"cliffproxy/fastproxy/monitor/pages"
	"cliffproxy/fastproxy/monitor/savings"
)

// patience is how long a proxy that hangs may hold up the status bar.
const patience = 250 * time.Millisecond

const needsProxy = "needs the proxy (way out: cliff handoff)"

// Cmd prints a line for Claude Code's status bar.
type Cmd struct {
	Chain string `placeholder:"COMMAND" help:"Your own status line command. It gets the same input, and its output comes first."`
	instance.Target
}

// Run never fails: a status bar is no place for errors.
func (c *Cmd) Run(inst *instance.Instance) error {
	var input []byte
	if !display.IsTerminal(os.Stdin) {
		input, _ = io.ReadAll(os.Stdin)
	}
	ours := make(chan string, 1)
	go func() { ours <- c.line(inst, input) }()
	if out := join(c.chained(input), <-ours); out != "" {
		fmt.Println(out)
	}
	return nil
}

// chained keeps what the user's command printed, however it ended.
func (c *Cmd) chained(input []byte) string {
	if c.Chain == "" {
		return ""
	}
	cmd := exec.Command("/bin/sh", "-c", c.Chain)
	cmd.Stdin = bytes.NewReader(input)
	cmd.Stderr = os.Stderr
	cmd.WaitDelay = patience
	out, _ := cmd.Output()
	return strings.TrimRight(string(out), "\r\n")
}

// join puts ours at the end of the first line, which every version of the bar shows.
func join(theirs, ours string) string {
	if theirs == "" || ours == "" {
		return theirs + ours
	}
	first, _, _ := strings.Cut(theirs, "\n")
	return strings.TrimSuffix(first, "\r") + " | " + ours + theirs[len(first):]
}

// line is empty while no proxy answers, unless the session cannot do without one.
func (c *Cmd) line(inst *instance.Instance, input []byte) string {
	var from struct {
		Session    string `json:"session_id"`
		Transcript string `json:"transcript_path"`
	}
	_ = json.Unmarshal(input, &from) // without a session, the line is the proxy's totals
	var status pages.Status
	client, err := c.find(inst)
	if err == nil {
		status, err = client.Status(from.Session, patience)
	}
	unknownToProxy := from.Session != "" && len(status.Sessions) == 0
	switch {
	case unknownToProxy && ledger.HasOutgrown(inst.LedgerFile(), from.Session, began(from.Transcript)):
		return "cliff: this session " + needsProxy
	case errors.Is(err, instance.ErrNeedsToken):
		return "cliff: needs a valid CLIFF_TOKEN"
	case err != nil:
		return ""
	case from.Session == "":
		return "cliff: " + display.Summary(status.Totals)
	case len(status.Sessions) == 0:
		return "cliff: no requests from this session yet"
	}
	return describe(status.Sessions)
}

// began returns the first time in a session's transcript, or zero if that cannot be told.
// Claude Code makes the file at the first prompt, so a session that has none is new.
func began(transcript string) time.Time {
	const startBytes = 64 << 10
	file, err := os.Open(transcript)
	if errors.Is(err, fs.ErrNotExist) && transcript != "" {
		return time.Now()
	}
	if err != nil {
		return time.Time{}
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, startBytes)) // What was read may hold a time.
	_, rest, _ := bytes.Cut(start, []byte(`"timestamp":"`))
	text, _, _ := bytes.Cut(rest, []byte(`"`))
	first, _ := time.Parse(time.RFC3339, string(text)) // It is zero after an error.
	return first
}

// find prefers, of the user's proxies, the one that the agent is pointed at.
func (c *Cmd) find(inst *instance.Instance) (*instance.Client, error) {
	env, target := wiring.ProcessEnv(), c.Target
	target.Token = cmp.Or(target.Token, wiring.Token(env))
	if base := env[wiring.AnthropicBaseURL]; base != "" && target.Address() == "" {
		for _, other := range inst.All() {
			for _, proxy := range other.Proxies() {
				if wiring.Names(&proxy.Endpoint, base) {
					target.URL = proxy.URL
					return target.Find(other)
				}
			}
		}
	}
	return target.Find(inst)
}

// describe gives the size of the main thread, and the savings of its subagents too.
func describe(sessions []live.Session) string {
	var sum savings.Figures
	main := sessions[0]
	for _, s := range sessions {
		sum.Add(&s.Figures)
		if s.Agent == "" && main.Agent != "" {
			main = s
		}
	}
	size := display.Count(main.Latest.Context)
	if main.Budget > 0 {
		size += "/" + display.Count(main.Budget)
	}
	if main.Latest.Shadowed() {
		size = "shadow " + display.Count(main.Latest.Context) + " (would be " + display.Count(main.Latest.WouldSend) + ")"
	}
	parts := []string{"cliff " + size}
	if cuts := main.Trims + main.Compactions; cuts > 0 {
		parts = append(parts, display.Plural(cuts, "cut"))
	}
	totals := sum.Totals()
	if sum.Usage.Prompt() > 0 {
		parts = append(parts, "cache "+display.Percent(totals.Percent.CacheHit))
	}
	if totals.BillUSD > 0 {
		parts = append(parts, "spent "+display.Price(&totals, totals.BillUSD))
	}
	if verb, amount, percent := display.Headline(totals); amount != (savings.Amount{}) {
		parts = append(parts, verb+" ~"+display.Saving(&totals, amount, percent))
	}
	// Subagents draw on the same subscription, and the first session has the latest word.
	if quota := display.Quota(sessions[0].Quota, time.Now()); quota != "" {
		parts = append(parts, quota)
	}
	// Being left alone is no news while the session fits, unless it is held out.
	usual := main.Outcome == fastproxy.Shadowed || main.Outcome == fastproxy.Untouched && main.Latest.Context <= main.Budget
	if main.Reason != "" && (!usual || main.HeldOut.Requests > 0) {
		parts = append(parts, display.Inert(main.Reason))
	}
	if main.Outgrown {
		parts = append(parts, needsProxy)
	}
	return strings.Join(parts, " · ")
}
