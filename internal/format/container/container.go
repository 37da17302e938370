// Package container walks archives, for the commands that link, list or extract
// what they hold.
package container

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/diag"
)

// A Place says where in a walk an archive is.
type Place struct {
	// Dir is the folder from which a thin archive's paths start.
	Dir string
	// Depth is how many archives lie around it, and MaxDepth how many there may be with it.
	Depth, MaxDepth int
}

// A Member is one of an archive's.
type Member struct {
	Name string
	// Data is nil for a thin archive's member, whose content is the file at Path.
	Data []byte
	Path string
	// Err is set if there is no regular file at Path. A device or a pipe could be read for ever.
	Err *diag.Error
	// Place is the member's, should it be an archive too.
	Place Place
}

// Members yields an archive's members. An error ends the walk. It is a
// [*diag.Error] if the archive is nested too deep, and otherwise damage.
func Members(data []byte, place Place) iter.Seq2[Member, error] {
	return func(yield func(Member, error) bool) {
		if place.Depth++; place.Depth > place.MaxDepth {
			yield(Member{}, &diag.Error{Message: fmt.Sprintf("archives are nested more than %d deep", place.MaxDepth), Help: "if they are meant to be, raise --max-nesting"})
			return
		}
		archive, err := ar.Parse(data)
		if err != nil {
			yield(Member{}, err)
			return
		}
		for member, err := range archive.Members() {
			m := Member{Name: member.Name, Data: member.Data, Place: place}
			if err == nil && archive.Thin() {
				m.locate()
			}
			if !yield(m, err) || err != nil {
				return
			}
		}
	}
}

func (m *Member) locate() {
	if m.Path = filepath.FromSlash(m.Name); !filepath.IsAbs(m.Path) {
		m.Path = filepath.Join(m.Place.Dir, m.Path)
	}
	m.Data, m.Place.Dir = nil, filepath.Dir(m.Path)
	if info, err := os.Stat(m.Path); err != nil || !info.Mode().IsRegular() {
		m.Err = &diag.Error{
			Message: "there is no file " + m.Path,
			Help:    "a thin archive only points to its members: put the file there, or make the archive again without T",
		}
	}
}
