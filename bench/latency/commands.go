package latency

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"cliffproxy/bench/figure"
	"cliffproxy/bench/generate"
	"cliffproxy/bench/session"
	"cliffproxy/bench/wire"
	"cliffproxy/codec"
	"cliffproxy/fastproxy/monitor/pages"
)

// timed returns the median time of some runs, in milliseconds.
func timed(name string, runs int, run func() (time.Duration, error)) (figure.Figure, error) {
	times := make([]time.Duration, runs)
	for i := range times {
		var err error
		if times[i], err = run(); err != nil {
			return figure.Figure{}, fmt.Errorf("%s: %w", name, err)
		}
	}
	f := figure.Of(name, "ms", quantile(times, 0.5)/1000)
	f.Timed = true
	return f, nil
}

// timePages times what Prometheus and the dashboard read.
func timePages(proxy *cliff, load string) (figures []figure.Figure, err error) {
	for _, page := range []struct{ name, path string }{
		{"A scrape", pages.MetricsPath}, {"The dashboard's sessions", pages.SessionsPath}, {"The dashboard's overview", pages.OverviewPath + "?period=30d"},
	} {
		f, err := timed(page.name+", "+load, 21, func() (time.Duration, error) { return get(proxy.Contender, page.path) })
		if err != nil {
			return nil, err
		}
		figures = append(figures, f)
	}
	return figures, nil
}

// runner returns a function that times a command from start to exit, as the
// proxy's user. The output must hold want, or the command did not do its job.
func (r *Rig) runner(proxy *cliff, input, want string, args ...string) func() (time.Duration, error) {
	return func() (time.Duration, error) {
		cmd := command(r.ctx, append([]string{"CLIFF_TOKEN=" + proxy.Token}, proxy.env...), proxy.program, args...)
		cmd.Stdin = strings.NewReader(input)
		start := time.Now()
		out, err := cmd.CombinedOutput()
		took := time.Since(start)
		if err != nil || !bytes.Contains(out, []byte(want)) {
			return 0, errors.Join(err, fmt.Errorf("wanted %q in the output, and got %.300q", want, out))
		}
		return took, nil
	}
}

// afterOneSession starts a proxy and sends it a session, whose id it returns.
func (r *Rig) afterOneSession() (proxy *cliff, id string, err error) {
	if proxy, err = r.startCliff(r.Cliff, r.sinkURL()); err != nil {
		return nil, "", err
	}
	clients := newClients(proxy.Contender)
	defer closeAll(clients)
	_, _, err = replay(clients, r.longest(codec.Anthropic))
	return proxy, clients[0].session, err
}

func (r *Rig) commands() ([]figure.Figure, error) {
	proxy, id, err := r.afterOneSession()
	if err != nil {
		return nil, err
	}
	const runs = 11
	statusline, err1 := timed("cliff statusline", runs, r.runner(proxy, fmt.Sprintf(`{"session_id":%q}`, id), "saved", "statusline"))
	env, err2 := timed("cliff env", runs, r.runner(proxy, "", proxy.Address, "env"))
	run, err3 := timed("cliff run -- true", runs, r.runner(proxy, "", "", "run", "--", "true"))
	shown, err4 := timePages(proxy, "1 session")
	return append([]figure.Figure{statusline.Bar(20), env, run}, shown...), errors.Join(err1, err2, err3, err4)
}

// report reads the ledger of one session, and then that repeated to a million rows.
func (r *Rig) report() ([]figure.Figure, error) {
	proxy, _, err := r.afterOneSession()
	if err != nil {
		return nil, err
	}
	proxy.stop()
	ledger := filepath.Join(proxy.home, ".local", "state", "cliff", "ledger.jsonl")
	data, err := os.ReadFile(ledger)
	if err != nil {
		return nil, err
	}
	defer os.Remove(ledger)
	rows := bytes.SplitAfter(data, []byte("\n"))
	rows = rows[:len(rows)-1]
	small, err := timed("cliff report, one session's rows", 11, r.runner(proxy, "", "equests", "report", "all"))
	if err != nil {
		return nil, err
	}
	err = writeFile(ledger, func(w *bufio.Writer) {
		for n := range 1_000_000 {
			_, _ = w.Write(rows[n%len(rows)]) // Flush reports it
		}
	})
	if err != nil {
		return nil, err
	}
	whole := r.runner(proxy, "", "1,000,000", "report", "all")
	first, err1 := timed("cliff report, a million rows", 3, func() (time.Duration, error) {
		if err := os.RemoveAll(filepath.Join(filepath.Dir(ledger), "ledger-sums")); err != nil {
			return 0, err
		}
		return whole()
	})
	again, err2 := timed("cliff report, a million rows again", 3, whole)
	return []figure.Figure{small, first.Bar(2000), again}, errors.Join(err1, err2)
}

// replayLogs replays one Claude Code log, and then a gigabyte of them.
func (r *Rig) replayLogs() ([]figure.Figure, error) {
	proxy, err := r.startCliff(r.Cliff, r.sinkURL())
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(proxy.home, "logs")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	var sessions []*session.Session
	for n := range 12 {
		sessions = append(sessions, generate.Session(generate.Options{Seed: uint64(10 + n), Dialect: codec.Anthropic, Turns: 50 + 50*n}))
	}
	for n, size := 0, 0; size < 1e9; n++ {
		err := writeFile(filepath.Join(dir, fmt.Sprintf("%d.jsonl", n)), func(w *bufio.Writer) { size += writeLog(w, n, sessions[n%len(sessions)]) })
		if err != nil {
			return nil, err
		}
	}
	small, err := timed("cliff replay, a log of 200 turns", 5, r.runner(proxy, "", "200 turns", "replay", filepath.Join(dir, "3.jsonl")))
	if err != nil {
		return nil, err
	}
	large, err := timed("cliff replay, a gigabyte of logs", 1, r.runner(proxy, "", "sessions", "replay", dir))
	return []figure.Figure{small, large.Bar(60_000)}, err
}

// writeLog writes a session as Claude Code logs it, with a record for each
// block. A first message of its own makes each log a conversation of its own.
func writeLog(w *bufio.Writer, number int, s *session.Session) (size int) {
	records, parent := 0, "null"
	record := func(role string, message int, block []byte) {
		records++
		id := fmt.Sprintf(`"%08d-0000-4000-8000-%012d"`, number, records)
		n, _ := fmt.Fprintf(w, `{"parentUuid":%s,"isSidechain":false,"userType":"external","cwd":"/home/dev/shop","sessionId":"%08d","type":%q,`+
			`"message":{"id":"msg_%d_%d","role":%[3]q,"model":%[6]q,"content":[%s]},"uuid":%s,"timestamp":"2026-11-03T09:00:00.000Z"}`+"\n",
			parent, number, role, number, message, s.Model(), block, id)
		size, parent = size+n, id
	}
	record("user", 0, fmt.Appendf(nil, `{"type":"text","text":"This is about ticket %d."}`, number))
	for i, raw := range s.Messages {
		message, _ := wire.Fields(raw)
		for _, block := range wire.Blocks(wire.Get(message, "content")) {
			record(wire.String(message, "role"), i, block)
		}
	}
	return size
}

func writeFile(path string, write func(*bufio.Writer)) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(file, 1<<20)
	write(w)
	return errors.Join(w.Flush(), file.Close())
}
