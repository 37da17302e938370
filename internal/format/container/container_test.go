package container_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/container"
	"github.com/ptxlink/ptxlink/internal/testenv"
)

func archive(t *testing.T, files ...ar.File) []byte {
	t.Helper()
	var out strings.Builder
	testenv.Check(t, ar.Write(&out, files))
	return []byte(out.String())
}

// thin returns a thin archive that lists paths.
func thin(paths ...string) []byte {
	const header = "%-48s%-10d`\n"
	var names, members string
	for _, path := range paths {
		members += fmt.Sprintf(header, fmt.Sprint("/", len(names)), 4)
		names += path + "/\n"
	}
	names += strings.Repeat("\n", len(names)%2)
	return []byte("!<thin>\n" + fmt.Sprintf(header, "//", len(names)) + names + members)
}

// walk lists the files in an archive and in the archives within it.
func walk(data []byte, place container.Place) (files []string, _ error) {
	for m, err := range container.Members(data, place) {
		found := []string{fmt.Sprintf("%s=%s at %d", m.Name, m.Data, m.Place.Depth)}
		if err == nil && ar.Is(m.Data) {
			found, err = walk(m.Data, m.Place)
		}
		if err != nil {
			return files, err
		}
		files = append(files, found...)
	}
	return files, nil
}

func TestArchivesNestUpToALimit(t *testing.T) {
	inner := archive(t, ar.File{Name: "b", Data: []byte("2")})
	outer := archive(t, ar.File{Name: "a", Data: []byte("1"), Symbols: []string{"f"}}, ar.File{Name: "inner", Data: inner}, ar.File{Name: "a", Data: []byte("3")})
	if got, err := walk(outer, container.Place{MaxDepth: 2}); err != nil || !slices.Equal(got, []string{"a=1 at 1", "b=2 at 2", "a=3 at 1"}) {
		t.Errorf("got %q, %v", got, err)
	}
	got, err := walk(outer, container.Place{MaxDepth: 1})
	if e, ok := errors.AsType[*diag.Error](err); !ok || !strings.Contains(e.Help, "--max-nesting") || len(got) != 1 {
		t.Errorf("beyond the limit, got %q, %v", got, err)
	}
}

func TestDamageEndsTheWalk(t *testing.T) {
	whole := archive(t, ar.File{Name: "a", Data: []byte("1")}, ar.File{Name: "b", Data: []byte("2345")})
	for want, data := range [][]byte{whole[:4], whole[:len(whole)-2]} {
		members, errs := 0, []error{}
		for _, err := range container.Members(data, container.Place{MaxDepth: 1}) {
			if err != nil {
				errs = append(errs, err)
			} else {
				members++
			}
		}
		if _, isLimit := errors.AsType[*diag.Error](errors.Join(errs...)); members != want || len(errs) != 1 || isLimit {
			t.Errorf("of %d bytes, got %d members and the errors %v", len(data), members, errs)
		}
	}
}

func TestAThinArchivesMembersAreFoundFromItsFolder(t *testing.T) {
	dir := t.TempDir()
	sub := filepath.Join(dir, "sub")
	file := filepath.Join(sub, "a.o")
	testenv.Check(t, errors.Join(os.Mkdir(sub, 0o777), os.WriteFile(file, []byte("code"), 0o666)))
	var members []container.Member
	for m, err := range container.Members(thin("sub/a.o", "gone.o", "sub", filepath.ToSlash(file)), container.Place{Dir: dir, MaxDepth: 1}) {
		testenv.Check(t, err)
		members = append(members, m)
	}
	if len(members) != 4 {
		t.Fatalf("got %+v", members)
	}
	for _, m := range []container.Member{members[0], members[3]} {
		// Should it be a thin archive too, its paths start from its own folder.
		if m.Path != file || m.Data != nil || m.Err != nil || m.Place.Dir != sub {
			t.Errorf("got %+v, want the file %s", m, file)
		}
	}
	for _, m := range members[1:3] {
		if m.Err == nil || m.Err.Message != "there is no file "+filepath.Join(dir, m.Name) {
			t.Errorf("%s is no file, and its error is %v", m.Name, m.Err)
		}
	}
}
