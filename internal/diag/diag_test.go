package diag_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ptxlink/ptxlink/internal/diag"
)

func TestAnErrorPrintsALineForEachPartAndEscapesThem(t *testing.T) {
	e := &diag.Error{Message: "bad\nname", Notes: []string{"one", "\x1b[2J"}, Help: "mend it"}
	if got, want := e.Error(), "bad\\x0aname\n  one\n  \\x1b[2J\n  help: mend it"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAsKeepsTheHelpAndLeavesTheOriginalAlone(t *testing.T) {
	original := diag.Usage("wrong", "mend it")
	e := diag.As(fmt.Errorf("wrapped: %w", original))
	if e.Message = "changed"; e.Help != "mend it" || !e.Usage || original.Message != "wrong" {
		t.Errorf("got %#v from %#v", e, original)
	}
	if e := diag.As(errors.New("plain; text")); e.Message != "plain; text" || e.Help != "" {
		t.Errorf("got %#v", e)
	}
}

func TestJoiningErrors(t *testing.T) {
	e := errors.New
	for _, c := range []struct {
		got  error
		want string
	}{
		{diag.JoinDistinct(nil, nil), "[]"},
		{diag.JoinDistinct(e("a"), errors.Join(e("b"), nil, errors.Join(e("a"), e("c")))), "[a b c]"},
		{diag.JoinFirst(e("a"), nil, e("b"), e("c"), e("d")), "[a b c d]"},
		{diag.JoinFirst(e("a"), e("b"), errors.Join(e("c"), e("d"), e("e"))), "[a b c 2 more inputs cannot be linked either]"},
	} {
		if got := fmt.Sprint(diag.Flatten(c.got)); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestStepsMayShareALog(t *testing.T) {
	var out strings.Builder
	log := &diag.Log{Out: &out}
	var steps sync.WaitGroup
	for i := range 20 {
		steps.Go(func() {
			log.Say("only if verbose")
			log.Print("first", "second\n")
			log.Warn(&diag.Error{Message: fmt.Sprint("warning ", i%2)})
		})
	}
	steps.Wait()
	if out.String() != strings.Repeat("first\nsecond\\x0a\n", 20) || len(log.Warnings()) != 2 {
		t.Errorf("got the warnings %v, and\n%s", log.Warnings(), &out)
	}
}

func TestJobsThatOverlapGetRowsOfTheirOwn(t *testing.T) {
	at := func(ms int) time.Time { return time.UnixMilli(int64(1000 + ms)) }
	var trace diag.Trace
	trace.Add(
		diag.Span{Name: "job", Start: at(3), End: at(7)},
		diag.Span{Name: "build", Start: at(0), End: at(10), Step: true},
		diag.Span{Name: "compile", Start: at(1), End: at(9), Step: true},
		diag.Span{Name: "job", Start: at(2), End: at(5)},
		diag.Span{Name: "job", Start: at(6), End: at(8)},
	)
	data, err := trace.ChromeFormat()
	var file struct {
		TraceEvents []struct {
			Name         string
			Tid, Ts, Dur int
		}
	}
	if err := errors.Join(err, json.Unmarshal(data, &file)); err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(file.TraceEvents), "[{build 0 0 10000} {compile 0 1000 8000} {job 1 2000 3000} {job 2 3000 4000} {job 1 6000 2000}]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got := strings.Fields(trace.Summary()[3]); !slices.Equal(got, []string{"job", "9.0", "ms", "in", "3", "runs"}) {
		t.Errorf("the summary has %q", got)
	}
}
