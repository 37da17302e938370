package devicelink

import (
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

func TestADebuggerCanReadEveryFrame(t *testing.T) {
	p := newProject(t)
	p.ptxlink(callsObject(t, "callers", "-arch=sm_90", "-G"), callsObject(t, "callees", "-arch=sm_90", "-G"), "-o", "out.cubin")
	dump := p.run(testenv.LLVM(t, "llvm-dwarfdump"), "--debug-frame", "out.cubin")
	if all, valid := strings.Count(dump, " FDE cie="), strings.Count(dump, " FDE cie=0"); valid != all || all < 3 {
		t.Errorf("of %d functions' frames, %d can be read", all, valid)
	}
}
