package trie

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"cliffproxy/codec"
)

type emptySnapshot struct{}

func (emptySnapshot) Bytes(Snapshot) int { return 0 }

func messagesOf(session string, count int) (messages []string) {
	for i := range count {
		messages = append(messages, fmt.Sprintf(`{"role":"user","content":"%s %d"}`, session, i))
	}
	return messages
}

func bodyOf(messages []string) []byte {
	return []byte(`{"messages":[` + strings.Join(messages, ", ") + `]}`)
}

// read walks a body, of which the first bytes arrive early.
func read(t *testing.T, trie *Trie, body []byte, early int) *History {
	t.Helper()
	h := new(History)
	h.Start(trie, codec.Anthropic, nil, 1)
	h.Feed(body[:early])
	if err := h.Read(body); err != nil {
		t.Fatal(err)
	}
	return h
}

func TestStridesCoverEachOfACallersSessions(t *testing.T) {
	trie := New(1 << 20)
	sessions := [][]byte{bodyOf(messagesOf("a", 200)), bodyOf(messagesOf("b", 200))}
	for _, body := range sessions {
		read(t, trie, body, 0).Save("key", emptySnapshot{}, Found{})
	}
	// The root has the last session's first stride.
	for i, want := range []int{strideMessages + 200%strideMessages, 200 % strideMessages} {
		if h := read(t, trie, sessions[i], 0); len(h.steps) != want {
			t.Errorf("session %d: %d messages were taken one by one, want %d", i, len(h.steps), want)
		}
	}
}

// The trie is small and each save comes a request late, so that nodes leave while a request holds them.
func TestAWalkIsTheSameWithAnyStrides(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	trie := New(80 << 10)
	messages := messagesOf("a", 200)
	var unsaved *History
	strided := 0
	for range 500 {
		changed := &messages[random.IntN(len(messages))]
		switch random.IntN(8) {
		case 0:
			*changed = strings.NewReplacer(`"a `, `"b `, `"b `, `"a `).Replace(*changed)
		case 1:
			*changed = "{ " + (*changed)[1:]
		}
		body := bodyOf(messages[:100+random.IntN(100)])
		warm := read(t, trie, body, random.IntN(len(body)))
		cold := read(t, New(0), body, 0)
		if !slices.Equal(describe(warm), describe(cold)) {
			t.Fatalf("warm:\n%v\ncold:\n%v", describe(warm), describe(cold))
		}
		strided += warm.Len() - len(warm.steps)
		if unsaved != nil {
			unsaved.Save("key", emptySnapshot{}, Found{})
		}
		unsaved = warm
	}
	if strided == 0 {
		t.Error("no stride was followed")
	}

	trie.maxBytes = 0
	unsaved.Save("key", emptySnapshot{}, Found{})
	if stats := trie.Stats(); stats.Bytes != 0 || stats.Nodes != 0 {
		t.Errorf("an emptied trie has %d bytes and %d nodes", stats.Bytes, stats.Nodes)
	}
}

func describe(h *History) (lines []string) {
	for i := range h.Len() {
		lines = append(lines, fmt.Sprint(h.Span(i), h.Prefix(i), h.Message(i).Blocks[0].Text))
	}
	return lines
}
