package llvm

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

func TestMessagesArriveAsTheyWereSent(t *testing.T) {
	anyText := rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }) // names and paths need not be UTF-8
	rapid.Check(t, func(t *rapid.T) {
		var pipe bytes.Buffer
		var sent []message[request]
		s := newSender(&pipe)
		for id := range rapid.IntRange(1, 4).Draw(t, "messages") {
			m := message[request]{
				Header:   request{ID: id, Job: Job{Keep: rapid.SliceOfN(anyText, 1, 3).Draw(t, "keep"), KeepAll: rapid.Bool().Draw(t, "all")}},
				payloads: rapid.SliceOf(rapid.SliceOf(rapid.Byte())).Draw(t, "payloads"),
			}
			if err := send(s, m.Header, m.payloads...); err != nil {
				t.Fatal(err)
			}
			sent = append(sent, m)
		}
		r := newReceiver(&pipe)
		for _, want := range sent {
			got, err := receive[request](r)
			if err != nil || !reflect.DeepEqual(got.Header, want.Header) || !slices.EqualFunc(got.payloads, want.payloads, bytes.Equal) {
				t.Fatalf("got %+v, %v; want %+v", got, err, want)
			}
		}
	})
}

func TestAMessageThatIsCutShortIsAnError(t *testing.T) {
	var pipe bytes.Buffer
	testenv.Check(t, send(newSender(&pipe), reply{ID: 1}, []byte("the output")))
	for size := range pipe.Len() {
		if m, err := receive[reply](newReceiver(bytes.NewReader(pipe.Bytes()[:size]))); err == nil {
			t.Errorf("%d of %d bytes gave %+v", size, pipe.Len(), m)
		}
	}
}
