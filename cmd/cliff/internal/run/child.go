package run

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// The exit codes that a shell would give.
const (
	exitCannotRun = 126
	exitNotFound  = 127
	exitSignalled = 128
)

// runChild runs a command on this process's terminal, passes signals on to
// it, and returns its exit code.
func runChild(argv, env []string, stderr *os.File) (int, error) {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTSTP, syscall.SIGCONT,
		syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2)
	// Under nohup SIGHUP stays ignored, so that the child inherits that.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	// Not signal.Ignore, which the child would inherit.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	child := exec.Command(argv[0], argv[1:]...)
	child.Env = env
	child.Stdin = os.Stdin
	child.Stdout = os.Stdout
	child.Stderr = stderr
	if err := child.Start(); errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return exitNotFound, err
	} else if err != nil {
		return exitCannotRun, err
	}
	go func() {
		for sig := range signals {
			// The terminal sends these to the child too, and to an agent a
			// second Ctrl-C means quit.
			if fromKeys := sig == syscall.SIGINT || sig == syscall.SIGQUIT || sig == syscall.SIGTSTP; !fromKeys || !inForeground() {
				_ = child.Process.Signal(sig) // it may just have exited
			}
		}
	}()
	return await(child.Process.Pid)
}

func await(pid int) (int, error) {
	for {
		var status syscall.WaitStatus
		_, err := syscall.Wait4(pid, &status, syscall.WUNTRACED, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return 1, err
		case status.Exited():
			return status.ExitStatus(), nil
		case status.Signaled():
			return exitSignalled + int(status.Signal()), nil
		case inForeground():
			// The child was suspended. The shell takes its terminal back
			// only when this process stops too.
			if err := syscall.Kill(os.Getpid(), syscall.SIGSTOP); err != nil {
				return 1, err
			}
		}
	}
}

// inForeground reports whether this process is in its terminal's foreground job.
func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}
