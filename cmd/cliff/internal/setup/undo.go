package setup

import (
	"fmt"
	"os"
	"strings"

	"cliffproxy/cmd/cliff/internal/display"
	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/cmd/cliff/internal/settings"
	"cliffproxy/cmd/cliff/internal/textfile"
	"cliffproxy/cmd/cliff/internal/wiring"
	"cliffproxy/fastproxy"
)

// UndoCodex takes a proxy that is gone out of Codex's config, if `cliff setup
// codex --write` put it there. The provider's table stays, since Codex resumes
// a session only under the provider that began it, but it now leads where the
// proxy led.
func UndoCodex(inst *instance.Instance, e *instance.Endpoint) error {
	name := providerName(inst)
	codex, err := wiring.ReadCodex(wiring.ProcessEnv(), inst.Home, []string{"-c", choiceKey + "=" + name})
	if err != nil {
		return err
	}
	direct := wiring.Behind(e, codex.Base.URL, fastproxy.UpstreamOpenAI)
	if direct == "" {
		return nil
	}
	old, err := os.ReadFile(codex.ConfigFile)
	if err != nil {
		return err
	}
	// A credential in the upstream's URL is copied into no file that does not hold it already.
	if !strings.Contains(string(old), direct) {
		direct = settings.URL(direct).Public()
	}
	codex.Table["base_url"] = direct
	setHeader(codex.Table, "env_http_headers", fastproxy.TokenHeader, "")
	setHeader(codex.Table, "http_headers", fastproxy.TokenHeader, "")
	setHeader(codex.Table, "http_headers", fastproxy.ClientWindowHeader, "")
	text, err := rewrite(string(old), name, codex.Table, unchoose)
	if err != nil {
		return fmt.Errorf("%s: %w", codex.ConfigFile, err)
	}
	if err := textfile.Replace(codex.ConfigFile, []byte(text), 0o600); err != nil {
		return err
	}
	fmt.Printf("Codex no longer uses the proxy. The provider %s stays in %s, and leads straight to %s.\n"+
		"To resume a session that began under it: codex -c %s=%[1]s resume\n",
		name, codex.ConfigFile, display.Inert(settings.URL(direct).Public()), choiceKey)
	return nil
}
