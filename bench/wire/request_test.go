package wire_test

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"cliffproxy/bench/wire"
	"cliffproxy/codec"
)

// Bodies are put together from a few pieces, so that each shares much with the
// one before, and many are not JSON or have a field where a message was.
func TestAReaderAgreesWithAFreshOne(t *testing.T) {
	pieces := []string{
		`,{"role":"user","content":"a"}`, `,{"role":"assistant","content":"b"}`, ` , {"role":"user","content":"c"}`,
		`,{"role":"user","content":"a"}`, `,1`, `2`, `,`, `],"tools":[{"name":"t"}`,
	}
	tails := []string{`]}`, `]}`, `],"system":"s"}`}
	random := rand.New(rand.NewPCG(1, 2))
	var reader wire.Reader
	var history []string
	valid := 0
	for range 3000 {
		history = append(history[:random.IntN(len(history)+1)], pieces[random.IntN(len(pieces))])
		body := []byte(`{"model":"m","messages":[{"role":"user","content":"first"}` + strings.Join(history, "") + tails[random.IntN(len(tails))])
		got, err := reader.Read(codec.Anthropic, body)
		want, wantErr := new(wire.Reader).Read(codec.Anthropic, body)
		if (err == nil) != (wantErr == nil) || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s: got %+v, %v; want %+v, %v", body, got, err, want, wantErr)
		}
		if err == nil {
			valid++
		}
	}
	if valid < 1000 || valid == 3000 {
		t.Errorf("%d of the bodies were valid, want a mix", valid)
	}
}
