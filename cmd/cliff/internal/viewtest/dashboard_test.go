//go:build browser

package viewtest

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"cliffproxy/bench/cliffbin"
	"cliffproxy/cmd/cliff/internal/display"
	"cliffproxy/fastproxy/monitor/pages"
)

// tab is the dashboard in a headless Chromium that can reach only loopback.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func (tm *team) openDashboard() tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.WindowSize(1360, 1000),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(tm.t.Context(), options...)
	tm.t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	tm.t.Cleanup(closeTab)
	page := tab{tm.t, ctx}
	must(0, chromedp.Listen(ctx, page.failOnError))
	page.do(chromedp.Navigate(tm.proxy.URL + pages.DashboardPath))
	return page
}

func (p tab) failOnError(event any) {
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		p.t.Errorf("the page threw %+v", e.ExceptionDetails.Exception)
	case *log.EventEntryAdded:
		if e.Entry.Source == "security" {
			p.t.Errorf("the page broke its content policy: %s", e.Entry.Text)
		}
	}
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, cliffbin.Patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

func (p tab) eval(expression string) string {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		p.t.Fatal(err)
	}
	return value
}

func (p tab) count(selector string) int {
	return must(strconv.Atoi(p.eval(fmt.Sprintf("document.querySelectorAll(%q).length", selector))))
}

// await returns the page's visible text, once it holds the given text.
func (p tab) await(text string) (visible string) {
	p.t.Helper()
	cliffbin.Eventually(p.t, text+" on the page", func() bool {
		visible, _ = chromedp.Run(p.ctx, chromedp.Evaluate[string]("document.body?.innerText")) // fails during a reload
		return strings.Contains(visible, text)
	})
	return visible
}

func (p tab) signIn(token string) {
	p.await("This proxy needs a token")
	p.do(chromedp.SendKeys(chromedp.CSS("#token"), token+"\r"))
}

func TestDashboardFollowsSessions(t *testing.T) {
	tm := newTeam(t)
	page := tm.openDashboard()
	cliffbin.Contains(t, page.await("No sessions yet"), tm.proxy.URL+"/anthropic")

	tm.work(agent{session: "long", turns: 70})
	status := tm.status("")
	long, dollars := status.Sessions[0], display.Dollars(status.Totals.Saved.USD)
	cliffbin.Contains(t, page.await(fmt.Sprint(tm.sent, " requests")), dollars, display.Count(long.Latest.Context), display.Count(long.Latest.Direct))
	if marks := page.count("#chart .compaction"); marks != long.Compactions || marks == 0 || page.count("#chart .line") != 2 {
		t.Errorf("%d compactions are marked, of %d", marks, long.Compactions)
	}

	tm.work(agent{session: "trial", mode: "shadow", turns: 40})
	page.await("would save")
	page.do(chromedp.SendKeys(chromedp.CSS("#filter"), "TRI"))
	page.await("1 of 2")
	page.do(chromedp.Click(chromedp.CSS("#sessions tr:not([hidden])")))
	page.await("sent, in shadow mode")

	tm.restart(func() { page.await("reconnecting") })
	page.await("No sessions yet")
	page.do(chromedp.Reload())
	cliffbin.Contains(t, page.await("Savings by user"), dollars)
	if page.count("#days .bar") == 0 {
		t.Error("no day has a bar")
	}
	if outside := page.eval("performance.getEntriesByType('resource').filter((r) => !r.name.startsWith(location.origin)).length"); outside != "0" {
		t.Errorf("%s files came from elsewhere", outside)
	}
}

func TestDashboardKeepsNamesAsText(t *testing.T) {
	tm := newTeam(t)
	const session, subagent = `<script>window.owned=1</script>`, `"><svg onload=window.owned=1>`
	tm.work(agent{session: session, subagent: subagent, model: hostileModel, turns: 2})
	page := tm.openDashboard()
	visible := page.await(session)
	cliffbin.Contains(t, visible, subagent, "<img src=x")
	cliffbin.Lacks(t, visible, "\u202e", "\x1b")
	if page.eval("window.owned") != "undefined" || page.count("main img, main script, [onload], [onerror]") != 0 {
		t.Error("a name became markup")
	}
}

func TestDashboardAsksForAToken(t *testing.T) {
	tm := newTeam(t)
	web, ops := tm.addToken("web"), tm.addToken("--admin", "ops")
	tm.work(agent{token: web, session: "web-session", turns: 2})
	tm.work(agent{token: ops, session: "ops-session", turns: 2})
	page := tm.openDashboard()
	page.signIn("cliff_wrong")
	page.await("That token is wrong")
	page.signIn(ops)
	cliffbin.Contains(t, page.await("ops-session"), "web-session")

	tm.MustRun("token", "revoke", "ops")
	cliffbin.Lacks(t, page.await("was revoked"), "ops-session")
	page.signIn(web)
	page.await("web-session")
	cliffbin.Lacks(t, page.eval("document.documentElement.outerHTML"), "ops-session")
	cliffbin.Lacks(t, page.eval("location.href + document.cookie + performance.getEntries().map((e) => e.name)")+tm.proxy.Log(), web, ops)
	page.do(chromedp.Click(chromedp.CSS("#sign-out")))
	page.await("This proxy needs a token")
}

func TestDashboardShowsManySessionsInEitherScheme(t *testing.T) {
	tm := newTeam(t)
	for i := range 200 {
		tm.post(agent{session: "session-" + strconv.Itoa(i)}, []byte(hello))
	}
	page := tm.openDashboard()
	page.await("session-199")
	if rows := page.count("#sessions tr"); rows != 200 {
		t.Errorf("%d rows", rows)
	}
	background := func(scheme string) string {
		must(chromedp.Call(page.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		}))
		return page.eval("getComputedStyle(document.body).backgroundColor")
	}
	if light := background("light"); light == background("dark") {
		t.Errorf("both schemes are %s", light)
	}
	page.do(chromedp.EmulateViewport(390, 800))
	cliffbin.Eventually(t, "the page to fit a phone", func() bool { return page.eval("document.documentElement.scrollWidth <= innerWidth") == "true" })
}
