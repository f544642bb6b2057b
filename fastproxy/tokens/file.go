// Package tokens keeps a team's access tokens, hashed, in one file, and admits
// their bearers.
package tokens

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/google/renameio/v2"

	"cliffproxy/fastproxy/tokens/urltoken"
)

const (
	formatVersion = 1
	maxNameBytes  = 64
)

// Token is all that is stored of a token.
type Token struct {
	Name    string    `json:"name"`
	Admin   bool      `json:"admin"`
	Created time.Time `json:"created"`
	// Hash is the secret's SHA-256. A secret has 130 random bits, so a slow
	// hash would add nothing.
	Hash Hash `json:"sha256,omitzero"`
}

// Hash is a secret's digest, in hex where it is text.
type Hash [sha256.Size]byte

// MarshalText implements encoding.TextMarshaler.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(h)) {
		return errors.New("a sha256 has 64 hex digits")
	}
	_, err := hex.Decode(h[:], text)
	return err
}

type file struct {
	Version int     `json:"version"`
	Tokens  []Token `json:"tokens"`
}

// List returns the tokens in the file at path. A missing file holds none.
func List(path string) ([]Token, error) {
	data, err := os.ReadFile(path)
	if isMissing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the tokens: %w", err)
	}
	var f file
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &f); err != nil {
		return nil, fmt.Errorf("the token file %s is damaged: %w", path, err)
	}
	if f.Version != formatVersion {
		return nil, fmt.Errorf("the token file %s has format %d, and this cliff reads format %d", path, f.Version, formatVersion)
	}
	for i, t := range f.Tokens {
		if t.Name == "" || t.Hash == (Hash{}) {
			return nil, fmt.Errorf("the token file %s is damaged: token %d lacks its name or its sha256", path, i+1)
		}
	}
	return f.Tokens, nil
}

// isMissing also holds for a path that leads through a file, where no token can have been stored.
func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Add makes a token and returns its secret, which is stored nowhere. Running
// proxies accept it by the time that Add returns.
func Add(path, name string, admin bool) (secret string, err error) {
	if name == "" || len(name) > maxNameBytes || strings.ContainsFunc(name, notInName) {
		return "", fmt.Errorf("%q is no token name: use up to %d letters, digits and . _ - @", name, maxNameBytes)
	}
	secret = urltoken.Prefix + rand.Text()
	err = edit(path, func(all []Token) ([]Token, error) {
		if i := find(all, name); i >= 0 {
			return nil, fmt.Errorf("%s has a token already: revoke it first", all[i].Name)
		}
		return append(all, Token{name, admin, time.Now().UTC().Truncate(time.Second), sha256.Sum256([]byte(secret))}), nil
	})
	if err != nil {
		return "", err
	}
	return secret, nil
}

// Revoke removes a token and returns how many are left. Running proxies
// refuse it by the time that Revoke returns.
func Revoke(path, name string) (left int, err error) {
	err = edit(path, func(all []Token) ([]Token, error) {
		i := find(all, name)
		if i < 0 {
			return nil, fmt.Errorf("no token is named %q", name)
		}
		left = len(all) - 1
		return slices.Delete(all, i, i+1), nil
	})
	return left, err
}

func notInName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-@", r)
}

func find(all []Token, name string) int {
	return slices.IndexFunc(all, func(t Token) bool { return strings.EqualFold(t.Name, name) })
}

func edit(path string, change func([]Token) ([]Token, error)) error {
	if err := editLocked(path, change); err != nil {
		return err
	}
	time.Sleep(recheckEvery)
	return nil
}

// editLocked locks the folder, since the file itself is replaced.
func editLocked(path string, change func([]Token) ([]Token, error)) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX); err != nil {
		return fmt.Errorf("lock %s: %w", dir.Name(), err)
	}
	all, err := List(path)
	if err != nil {
		return err
	}
	if all, err = change(all); err != nil {
		return err
	}
	data, err := json.MarshalIndent(file{formatVersion, all}, "", "  ")
	if err != nil {
		return err
	}
	return replace(path, append(data, '\n'), dir)
}

// replace writes the file whole or not at all. Root leaves it to the folder's
// owner, or a service that runs as that user could no longer read it.
func replace(path string, data []byte, dir *os.File) error {
	info, err := dir.Stat()
	if err != nil {
		return err
	}
	temp, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir.Name()), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	if owner, ok := info.Sys().(*syscall.Stat_t); ok && os.Geteuid() == 0 {
		err = errors.Join(err, temp.Chown(int(owner.Uid), int(owner.Gid)))
	}
	if err == nil {
		err = temp.CloseAtomicallyReplace()
	}
	return errors.Join(err, temp.Cleanup())
}
