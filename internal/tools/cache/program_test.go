//go:build linux

package cache

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

func TestAWrapperHasTheIdentityOfWhatItStarts(t *testing.T) {
	dir := t.TempDir()
	wrapper, compiler := filepath.Join(dir, "wrapper"), filepath.Join(dir, "echo")
	testenv.Check(t, os.WriteFile(wrapper, []byte("#!/bin/sh\nexec '"+compiler+"' \"$@\"\n"), 0o777))
	if identity := Programs(t.Context(), wrapper); identity != "" {
		t.Errorf("a wrapper that fails is %q", identity)
	}
	// Both builds print one version.
	build := testenv.ReadFile(t, testenv.Program(t, "echo"))
	testenv.Check(t, os.WriteFile(compiler, build, 0o777))
	first, again := Programs(t.Context(), wrapper), Programs(t.Context(), wrapper)
	testenv.Check(t, os.WriteFile(compiler, append(build, 0), 0o777))
	if second := Programs(t.Context(), wrapper); first == "" || again != first || second == "" || second == first {
		t.Errorf("got %q and %q, and after an upgrade %q", first, again, second)
	}
}

func TestKeysAreNotThoseOfTheFirstGeneration(t *testing.T) {
	settings := []string{"ptxas", "sm_90"}
	if NewKey(settings) == sha256.Sum256(fmt.Appendf(nil, "%q", settings)) {
		t.Error("a cubin that an earlier release kept cut short would be found")
	}
}
