package pins

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"cliffproxy/summarize"
)

func session(n int) talk { return newTalk(fmt.Sprint("secret task ", n)).read(2, 3) }

func openProxy(t *testing.T, dir string) *proxy { return newProxy(t, open(dir, quiet)) }

// files returns the content of each file of a store, by name.
func files(t *testing.T, dir string) map[string][]byte {
	found := map[string][]byte{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			found[entry.Name()], err = os.ReadFile(path)
		}
		return err
	}))
	return found
}

func TestALessonOutlivesARestartAndAKeyButIsOneUsersAtOneUpstream(t *testing.T) {
	dir := t.TempDir()
	first := openProxy(t, dir)
	first.caller = Caller{User: "ann", Upstream: "a", Credentials: []byte("one")}
	first.learn(session(0))
	first.store.Close()

	for _, c := range []struct {
		caller Caller
		knows  bool
	}{
		{Caller{User: "ann", Upstream: "a", Credentials: []byte("two")}, true},
		{Caller{User: "bob", Upstream: "a", Credentials: []byte("one")}, false},
		{Caller{User: "ann", Upstream: "b", Credentials: []byte("one")}, false},
	} {
		p := openProxy(t, dir).wait(time.Hour)
		p.caller = c.caller
		got := p.send(session(0).read(1, 3))
		if knows := got.Budget == learntBudget; knows != c.knows || (got.ColdPercent > 0) != c.knows {
			t.Errorf("%+v: a budget of %d, and %+v", c.caller, got.Budget, got.Finding)
		}
	}
}

func TestEveryFieldOfALessonIsKept(t *testing.T) {
	var p pin
	var want summarize.Pin
	for _, field := range reflect.ValueOf(&want).Elem().Fields() {
		if field.CanInt() {
			field.SetInt(7)
		} else {
			field.SetBool(true)
		}
	}
	p.setLesson(want)
	if got := p.lesson(p.Model); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAProxyHearsOfAnothersRequestBeforeItCallsACacheCold(t *testing.T) {
	dir := t.TempDir()
	a, b := openProxy(t, dir), openProxy(t, dir)
	a.send(session(0))
	a.store.flush()
	b.wait(4 * time.Minute).send(session(0).answer("a fork"))
	b.store.write()
	if got := a.wait(8 * time.Minute).send(session(0).answer("next")); got.ColdPercent != 0 || got.Pause > 5*time.Minute {
		t.Errorf("%+v", got.Finding)
	}
}

func TestTheFilesHoldNoTextAndNoHashThatAnotherStoreHas(t *testing.T) {
	var hashes [2][]uint64
	for i := range hashes {
		dir := t.TempDir()
		p := openProxy(t, dir)
		p.caller = Caller{User: "secret user", Upstream: "secret upstream", Credentials: []byte("secret key")}
		p.learn(session(0))
		p.store.Close()
		found := files(t, dir)
		if len(found["pins"]) == 0 || len(found["visits"]) == 0 {
			t.Fatalf("nothing was stored: %q", found)
		}
		stored := slices.Concat(found["pins"], found["visits"])
		for _, text := range []string{"secret", "claude", "agent", "Read"} {
			if bytes.Contains(stored, []byte(text)) {
				t.Errorf("the store holds %q", text)
			}
		}
		for name := range found {
			if info, _ := os.Stat(filepath.Join(dir, formatVersion, name)); info.Mode().Perm() != 0o600 {
				t.Errorf("%s has the mode %v", name, info.Mode())
			}
		}
		for _, v := range p.store.visits.recent {
			hashes[i] = []uint64{v.Prefix, v.Tail, v.Whole, v.Early, v.Family, v.Setup.Model, v.Setup.System, v.Setup.Tools}
		}
	}
	for i, hash := range hashes[0] {
		if slices.Contains(hashes[1], hash) {
			t.Errorf("hash %d is not keyed", i)
		}
	}
}

func TestDamageCostsOnlyTheRecordsThatItHits(t *testing.T) {
	dir := t.TempDir()
	p := openProxy(t, dir)
	for n := range 3 {
		p.learn(session(n))
	}
	p.store.Close()
	path := p.store.disk.pins.path
	whole := files(t, dir)["pins"]
	size := len(whole) / 3

	// A write may stop at any byte, and any byte may change.
	for at := size; at < 2*size; at++ {
		flipped := bytes.Clone(whole)
		flipped[at] ^= 1
		for _, damaged := range [][]byte{flipped, append(whole[:at:at], whole[2*size:]...)} {
			must(t, os.WriteFile(path, damaged, 0o600))
			reader := journal[pin]{path: path, maxRecords: 3}
			read := 0
			must(t, reader.readNew(func(pin) { read++ }))
			reader.close()
			if read != 2 {
				t.Fatalf("damage at byte %d left %d of the other 2 pins", at, read)
			}
		}
	}
	if p = openProxy(t, dir); !p.knows(session(0)) || p.knows(session(1)) || !p.knows(session(2)) {
		t.Error("the wrong lesson was lost")
	}
}

func TestAStoreThatIsBrokenFailsNoRequest(t *testing.T) {
	noise := make([]byte, 100_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for name, c := range map[string]struct {
		file  string
		heals bool
	}{
		"a file in the directory's place": {file: formatVersion},
		"a directory in a file's place":   {file: formatVersion + "/pins/x"},
		"a directory in the lock's place": {file: formatVersion + "/lock/x"},
		"a damaged secret":                {formatVersion + "/secret", true},
		"noise for pins":                  {formatVersion + "/pins", true},
		"noise for visits":                {formatVersion + "/visits.old", true},
		"another version":                 {"v0/pins", true},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, c.file)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, noise, 0o600))
		p := openProxy(t, dir)
		p.learn(session(0))
		if !p.knows(session(0)) {
			t.Errorf("with %s, the lesson is not even in memory", name)
		}
		p.store.Close()
		if knows := openProxy(t, dir).knows(session(0)); knows != c.heals {
			t.Errorf("with %s, the lesson outlives a restart: %v", name, knows)
		}
	}
}

func TestAWriterThatHoldsTheLockHoldsUpNoRequest(t *testing.T) {
	p := openProxy(t, t.TempDir())
	must(t, p.store.disk.locked(func() error {
		p.learn(session(0))
		if !p.knows(session(0).read(5, 3)) {
			t.Error("the lesson was lost")
		}
		return nil
	}))
}

func TestUnusedRecordsGoAfterFourWeeks(t *testing.T) {
	for age, kept := range map[time.Duration]bool{period - time.Hour: true, 2*period + time.Hour: false} {
		dir := t.TempDir()
		p := openProxy(t, dir)
		p.learn(session(0))
		p.store.Close()
		for _, path := range []string{p.store.disk.pins.path, p.store.disk.visits.path} {
			must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
		}
		open(dir, quiet).Close()
		if knows := openProxy(t, dir).knows(session(0)); knows != kept {
			t.Errorf("after %v the lesson is known: %v", age, knows)
		}
	}
}

// The requests are given as the records that they leave, since to fold a million
// would take minutes. One in twenty leaves a pin, and they come one a second.
func TestAMillionRequestsStayWithinTheBoundAndSpareALiveSession(t *testing.T) {
	t.Parallel()
	const maxBytes = 4_500_000
	dir := t.TempDir()
	p := openProxy(t, dir)
	p.learn(session(0))
	for n := range uint64(1_000_000) {
		now := p.wait(time.Second).now.UnixNano()
		p.store.keepVisit(visit{Prefix: chain(1, n), Tail: chain(2, n), Family: n, Time: now})
		if n%20 == 0 {
			p.store.keepPin(pin{First: n, Made: now, Used: now})
		}
		if n%(maxUnwritten/2) == 0 {
			p.store.write()
		}
		if n%50_000 == 0 && !p.knows(session(0)) {
			t.Fatalf("the lesson was lost after %d requests", n)
		}
	}
	p.store.Close()
	total := 0
	for _, content := range files(t, dir) {
		total += len(content)
	}
	keys := len(p.store.visits.recent) + len(p.store.visits.older)
	if total > maxBytes || p.store.pins.count > maxPins || keys > 2*3*visitsPerGeneration {
		t.Errorf("%d bytes on disk; %d pins and %d keys of visits in memory", total, p.store.pins.count, keys)
	}
	if !openProxy(t, dir).knows(session(0)) {
		t.Error("the lesson is no longer on disk")
	}
}

const writerVariable = "PINS_TEST_WRITER"

// TestMain has the test binary stand in for a busy proxy, when a test starts it as one.
func TestMain(m *testing.M) {
	dir := os.Getenv(writerVariable)
	if dir == "" {
		m.Run()
		return
	}
	s := open(dir, quiet)
	for started := false; ; started = true {
		for range 500 {
			s.keepVisit(visit{Prefix: rand.Uint64(), Time: 1})
		}
		s.keepPin(pin{First: uint64(os.Getpid()), Prefix: s.seed("", "")})
		s.write()
		if !started {
			fmt.Println()
		}
	}
}

func TestEightWritersMayStartAtOnceAndBeKilledAtAnyTime(t *testing.T) {
	dir := t.TempDir()
	var writers [8]*exec.Cmd
	var started sync.WaitGroup
	for i := range writers {
		w := exec.CommandContext(t.Context(), os.Args[0])
		w.Env = []string{writerVariable + "=" + dir}
		out, err := w.StdoutPipe()
		must(t, err)
		must(t, w.Start())
		started.Go(func() { _, _ = out.Read(make([]byte, 1)) })
		writers[i] = w
	}
	started.Wait()
	p := openProxy(t, dir)
	for i, w := range writers {
		p.learn(session(i))
		p.store.write()
		must(t, w.Process.Kill())
		_ = w.Wait()
	}
	p.store.Close()

	after := openProxy(t, dir)
	must(t, after.store.read())
	for i, w := range writers {
		if !after.knows(session(i)) {
			t.Errorf("lesson %d was lost", i)
		}
		after.store.mu.Lock()
		own := after.store.pins.groups[uint64(w.Process.Pid)]
		if len(own) != 1 || own[0].Prefix != after.store.seed("", "") {
			t.Errorf("writer %d left no pin, or had a secret of its own: %+v", i, own)
		}
		after.store.mu.Unlock()
	}
	for name, content := range files(t, dir) {
		if int64(len(content)) > after.store.disk.visits.maxBytes() {
			t.Errorf("%s has %d bytes", name, len(content))
		}
	}
}
