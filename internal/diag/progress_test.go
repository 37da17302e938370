package diag_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ptxlink/ptxlink/internal/diag"
)

func TestProgressWaitsAndMakesWayForOtherLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var terminal strings.Builder
		log := &diag.Log{Out: &terminal}
		log.ShowProgress(&terminal, diag.Patience)
		log.Expect("assembling", 3)()
		time.Sleep(diag.Patience - time.Millisecond)
		log.Print("early")
		time.Sleep(2 * time.Millisecond)
		log.Print("late")
		time.Sleep(200 * time.Millisecond)
		log.EndProgress()
		time.Sleep(time.Minute)
		const line = "<ptxlink: assembling, 1 of 3 units done (2 s)<"
		if got := strings.ReplaceAll(terminal.String(), "\r\x1b[K", "<"); got != "early\n"+line+"late\n"+line {
			t.Errorf("got %q", got)
		}
	})
}
