package cache

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

// A Key stands for all that an entry was made from.
type Key [sha256.Size]byte

// generation is in every key. It is raised when what earlier releases have kept cannot be trusted:
// the first kept cubins that were cut short. Their entries are never found, and are evicted in time.
const generation = 2

// NewKey returns the key of some settings, and of the files' contents that they apply to.
func NewKey(settings []string, contents ...[]byte) (key Key) {
	h := sha256.New()
	_, _ = fmt.Fprintf(h, "%d %q", generation, settings)
	for _, content := range contents {
		h.Write(binary.LittleEndian.AppendUint64(nil, uint64(len(content))))
		h.Write(content)
	}
	return Key(h.Sum(key[:0]))
}

// Identity tells programs or libraries from others, and from other builds at the same
// paths. It is "" if one cannot be found. Reading them would take longer than a link.
func Identity(paths ...string) (identity string) {
	for _, path := range paths {
		path, linkErr := filepath.EvalSymlinks(path)
		info, err := os.Stat(path)
		if linkErr != nil || err != nil {
			return ""
		}
		identity += fmt.Sprintf("%q %d %d %d;", path, info.Size(), info.ModTime().UnixNano(), changeTime(info))
	}
	return identity
}

// Self is the Identity of this program.
var Self = sync.OnceValue(func() string {
	path, err := os.Executable()
	if err != nil {
		return ""
	}
	return Identity(path)
})
