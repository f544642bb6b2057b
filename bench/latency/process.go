package latency

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"cliffproxy/fastproxy/monitor/pages"
)

// patience is how long anything may take before the benchmark gives up on it.
const patience = time.Minute

// process is a server that the rig started.
type process struct {
	Contender
	cmd    *exec.Cmd
	exited chan struct{}
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	return listener.Addr().String(), nil
}

// command prepares a program with no environment but what is given.
func command(ctx context.Context, env []string, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append([]string{"PATH=/usr/bin:/bin"}, env...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 2 * time.Second
	return cmd
}

// start runs a server and waits until it listens at the address.
func (r *Rig) start(name, address string, cmd *exec.Cmd) (*process, error) {
	if conn, err := net.Dial("tcp", address); err == nil {
		conn.Close()
		return nil, fmt.Errorf("%s cannot listen at %s: something else does", name, address)
	}
	log, err := os.CreateTemp(r.dir, "log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{Contender: Contender{Name: name, Address: address}, cmd: cmd, exited: make(chan struct{})}
	r.processes = append(r.processes, p)
	go func() {
		_ = cmd.Wait() // an early end shows in the log
		close(p.exited)
	}()
	for deadline := time.After(patience); ; {
		if conn, err := net.Dial("tcp", address); err == nil {
			return p, conn.Close()
		}
		select {
		case <-time.After(5 * time.Millisecond):
			continue
		case <-p.exited:
		case <-deadline:
		}
		printed, _ := os.ReadFile(log.Name())
		return nil, fmt.Errorf("%s did not start: %s", name, bytes.TrimSpace(printed))
	}
}

func (p *process) stop() {
	_ = p.cmd.Cancel() // it may have ended already
	select {
	case <-p.exited:
	case <-time.After(p.cmd.WaitDelay):
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
}

// resident returns the process's resident memory, in bytes.
func (p *process) resident() (float64, error) {
	if runtime.GOOS != "linux" {
		out, err := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(p.cmd.Process.Pid)).Output()
		if err != nil {
			return 0, err
		}
		kibibytes, err := strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
		return kibibytes * 1024, err
	}
	proc, err := procfs.NewProc(p.cmd.Process.Pid)
	if err != nil {
		return 0, err
	}
	memory, err := proc.ProcSMapsRollup()
	return float64(memory.Rss), err
}

// startChild runs this program as the sink or the relay, at the address if one is given.
func (r *Rig) startChild(name, variable, address string, env ...string) (*process, error) {
	self, err := os.Executable()
	if err == nil && address == "" {
		address, err = freeAddress()
	}
	if err != nil {
		return nil, err
	}
	return r.start(name, address, command(r.ctx, append(env, variable+"="+address), self))
}

// FindNginx returns the path of nginx, or nothing. Debian keeps it off a user's PATH.
func FindNginx() string {
	onPath, _ := exec.LookPath("nginx")
	debian, _ := exec.LookPath("/usr/sbin/nginx")
	return cmp.Or(onPath, debian)
}

const nginxConfig = `daemon off;
worker_processes %[1]d;
worker_rlimit_nofile 16384;
pid nginx.pid;
error_log stderr;
events { worker_connections 16384; }
http {
	access_log off;
	client_body_temp_path body;
	proxy_temp_path proxy;
	fastcgi_temp_path fastcgi;
	uwsgi_temp_path uwsgi;
	scgi_temp_path scgi;
	keepalive_requests 10000000;
	keepalive_timeout 1h;
	upstream provider {
		server %[4]s;
		keepalive 1024;
		keepalive_requests 10000000;
		keepalive_timeout 1h;
	}
	server {
		listen %[2]s reuseport backlog=4096;
		client_max_body_size 0;
		client_body_buffer_size 4m;
		location / {
			proxy_pass %[3]s://provider;
			proxy_http_version 1.1;
			proxy_set_header Connection "";
			proxy_request_buffering off;
			proxy_buffering off;
			proxy_ssl_protocols TLSv1.3;
		}
	}
}
`

// startBaseline runs the plain relay that cliff is measured against.
func (r *Rig) startBaseline(upstream string) (*process, error) {
	if r.Nginx == "" {
		return r.startChild("ReverseProxy", relayVariable, "", toVariable+"="+upstream, r.trust())
	}
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(r.dir, "nginx")
	if err != nil {
		return nil, err
	}
	scheme, host, _ := strings.Cut(upstream, "://")
	config := filepath.Join(dir, "nginx.conf")
	if err := os.WriteFile(config, fmt.Appendf(nil, nginxConfig, runtime.NumCPU(), address, scheme, host), 0o600); err != nil {
		return nil, err
	}
	return r.start("nginx", address, command(r.ctx, nil, r.Nginx, "-e", "stderr", "-p", dir, "-c", config))
}

// cliff is a running `cliff serve` with its scratch home.
type cliff struct {
	*process
	program, home string
	env           []string
}

// startCliff runs the proxy as a team would: default settings, a ledger, metrics and tokens.
func (r *Rig) startCliff(program, upstream string, env ...string) (*cliff, error) {
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	home, err := os.MkdirTemp(r.dir, "home")
	if err != nil {
		return nil, err
	}
	c := &cliff{program: program, home: home, env: slices.Concat([]string{
		"HOME=" + home, r.trust(),
		"CLIFF_ANTHROPIC_UPSTREAM=" + upstream, "CLIFF_OPENAI_UPSTREAM=" + upstream, "CLIFF_CHATGPT_UPSTREAM=" + upstream,
		"CLIFF_GEMINI_UPSTREAM=" + upstream, "CLIFF_VERTEX_UPSTREAM=" + upstream, "CLIFF_BEDROCK_UPSTREAM=" + upstream,
		"AWS_EC2_METADATA_DISABLED=true",
	}, env, r.Env)}
	var tokens []string
	for _, user := range []string{"bench", "teammate"} {
		token, err := command(r.ctx, c.env, program, "token", "add", "--admin", user).Output()
		if err != nil {
			return nil, fmt.Errorf("%s token add: %w", program, err)
		}
		tokens = append(tokens, strings.TrimSpace(string(token)))
	}
	_, port, _ := net.SplitHostPort(address)
	if c.process, err = r.start("cliff", address, command(r.ctx, c.env, program, "serve", "--port", port)); err != nil {
		return nil, err
	}
	c.Token = tokens[0]
	c.Teammate = tokens[1]
	_, err = get(c.Contender, pages.StatusPath)
	return c, err
}
