package settings

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/docker/go-units"

	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/monitor/pages"
)

// Readers tells kong how to read the plain types of summarize.Settings.
func Readers() []kong.Option {
	return []kong.Option{
		kong.NamedMapper("tokens", reader(func(text string, _ int) (int, error) { return fastproxy.ParseTokens(text) })),
		kong.TypeMapper(reflect.TypeFor[int](), reader(readCount)),
		kong.NamedMapper("patterns", reader(addPatterns)),
	}
}

// reader adapts a function that takes a flag's text and its value so far.
func reader[T any](read func(text string, sofar T) (T, error)) kong.MapperFunc {
	return func(ctx *kong.DecodeContext, target reflect.Value) error {
		var text string
		if err := ctx.Scan.PopValueInto("value", &text); err != nil {
			return err
		}
		value, err := read(text, target.Interface().(T))
		target.Set(reflect.ValueOf(value))
		return err
	}
}

// readCount reads 0, or a number spelled like a count of tokens.
func readCount(text string, _ int) (int, error) {
	n, err := fastproxy.ParseTokens(text)
	if err != nil && text != "0" {
		return 0, fmt.Errorf("%q is not a whole number of 0 or more", text)
	}
	return n, nil
}

// addPatterns reads a list of patterns for tools' names, as path.Match takes them.
func addPatterns(text string, patterns []string) ([]string, error) {
	for _, pattern := range kong.SplitEscaped(text, ',') {
		if _, err := path.Match(pattern, ""); err != nil {
			return nil, fmt.Errorf("%q: %w", pattern, err)
		}
		patterns = append(patterns, strings.TrimSpace(pattern))
	}
	return patterns, nil
}

// Each type below prints in a form that it reads back.

// Bytes is a positive size, as in 1048576, 64MiB or 1g.
type Bytes int

// UnmarshalText reads the size. Every unit is a power of 1,024.
func (b *Bytes) UnmarshalText(text []byte) error {
	n, err := units.RAMInBytes(string(text))
	if err != nil || n <= 0 {
		return fmt.Errorf("%q is not a size such as 64MiB", text)
	}
	*b = Bytes(n)
	return nil
}

func (b Bytes) String() string {
	if b%units.MiB == 0 {
		return strconv.Itoa(int(b/units.MiB)) + "MiB"
	}
	return strconv.Itoa(int(b))
}

// Duration is a positive time, as in 90s or 10m.
type Duration time.Duration

// UnmarshalText reads the time.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed <= 0 {
		return fmt.Errorf("%q is not a time such as 90s or 10m", text)
	}
	*d = Duration(parsed)
	return nil
}

func (d Duration) String() string {
	if t := time.Duration(d); t%time.Minute == 0 {
		return strconv.Itoa(int(t/time.Minute)) + "m"
	}
	return time.Duration(d).String()
}

// URL is an upstream's base URL.
type URL string

// UnmarshalText checks the URL. Its error does not quote what may be a credential.
func (u *URL) UnmarshalText(text []byte) error {
	parsed, err := url.Parse(string(text))
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return errors.New("the value is not a URL such as https://gateway.example/path")
	}
	*u = URL(text)
	return nil
}

// Public returns the URL without the parts that can hold a credential.
func (u URL) Public() string { return pages.WithoutCredentials(string(u)) }

// NamedURL is an upstream beside the built-in ones.
type NamedURL struct {
	Name string
	URL  URL
}

// UnmarshalText reads NAME=URL.
func (n *NamedURL) UnmarshalText(text []byte) error {
	name, base, ok := strings.Cut(strings.TrimSpace(string(text)), "=")
	if !ok || strings.Contains(name, "/") {
		return errors.New("the value is not NAME=URL")
	}
	n.Name = name
	return n.URL.UnmarshalText([]byte(base))
}

// Public is String without credentials.
func (n NamedURL) Public() string { return n.Name + "=" + n.URL.Public() }

func (n NamedURL) String() string { return n.Name + "=" + string(n.URL) }

// flagName forgives letter case, spaces around a name and underscores in it.
func flagName(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "1", "true", "yes", "on":
		return true, nil
	case "0", "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%q is none of 1, true, yes, on, 0, false, no, off", text)
}
