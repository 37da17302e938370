package prune_test

import (
	"bytes"
	"testing"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/command/prune"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/cudacc"
)

// What has been pruned can be read, and has nothing more to lose.
func FuzzPrune(f *testing.F) {
	for _, kind := range []string{"-dc", "-fatbin"} {
		path, err := cudacc.Nvcc("k.out", "__global__ void k() {}", kind, "-arch=compute_80", "-code=sm_80,sm_90,compute_80")
		testenv.Check(f, err)
		var archive bytes.Buffer
		testenv.Check(f, ar.Write(&archive, []ar.File{{Name: "k.o", Data: testenv.ReadFile(f, path), Symbols: []string{"k"}}}))
		f.Add(testenv.ReadFile(f, path))
		f.Add(archive.Bytes())
	}
	request := prune.Request{GPUs: []target.Arch{{SM: 90}}, MaxNesting: 4}
	f.Fuzz(func(t *testing.T, data []byte) {
		once, _, err := prune.Prune("file", data, request)
		if err != nil {
			return
		}
		if twice, _, err := prune.Prune("file", once, request); err != nil || !bytes.Equal(once, twice) {
			t.Errorf("%d bytes became %d, and then %d (%v)", len(data), len(once), len(twice), err)
		}
	})
}
