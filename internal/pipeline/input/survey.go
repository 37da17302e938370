package input

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/ptxlink/ptxlink/bitcode"
	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/format/container"
	"github.com/ptxlink/ptxlink/internal/format/hostobj"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/object"
	"github.com/ptxlink/ptxlink/internal/support/mapfile"
)

// Contents say which links a file is for, when one command asks for both the device link and the host's.
// An archive's are the greatest of its members'.
type Contents int

// The kinds of contents.
const (
	NoCode      Contents = iota
	DeviceOnly           // GPU code with no host object around it, which a host linker would refuse
	HostCode             // host objects, with nothing to device-link
	Unreadable           // what only a host linker can judge, such as its own bitcode
	Relocatable          // a host object with device code that awaits a device link
)

// Survey returns a file's contents, and reads little of it. It reports no error, since the link that gets the file will.
func Survey(ctx context.Context, path string) (contents Contents) {
	var files mapfile.Set
	defer func() { _ = files.Close() }() // nothing was written
	const deepest = 2                    // nvlink looks no further than a thin archive's archives
	_ = files.Guard(func() error {
		contents = surveyFile(ctx, &files, path, container.Place{Dir: filepath.Dir(path), MaxDepth: deepest})
		return nil
	})
	return contents
}

func surveyFile(ctx context.Context, files *mapfile.Set, path string, place container.Place) Contents {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // a pipe can be read only once
		return NoCode
	}
	data, err := files.Open(ctx, path)
	if err != nil {
		return NoCode
	} else if object.Sniff(data) == object.Unknown {
		return Unreadable
	}
	return survey(ctx, files, data, place)
}

func survey(ctx context.Context, files *mapfile.Set, data []byte, place container.Place) (contents Contents) {
	switch object.Sniff(data) {
	case object.Archive, object.ThinArchive:
		for member, err := range container.Members(data, place) {
			switch {
			case err != nil:
				return max(contents, Unreadable)
			case member.Path != "":
				contents = max(contents, surveyFile(ctx, files, member.Path, member.Place))
			default:
				contents = max(contents, survey(ctx, files, member.Data, member.Place))
			}
			if contents == Relocatable {
				break
			}
		}
		return contents
	case object.PTX, object.Cubin, object.Fatbin, object.LLVMText, object.RustObject:
		return DeviceOnly
	case object.Bitcode:
		return surveyBitcode(data)
	case object.HostELF:
		return surveyHost(data)
	default:
		return NoCode
	}
}

func surveyBitcode(data []byte) Contents {
	if raw, err := bitcode.Unpack(data, int64(len(data))); err == nil {
		if code, err := llvmir.Parse(raw); err == nil && isForGPU(code) {
			return DeviceOnly
		}
	}
	return Unreadable
}

// surveyHost passes over the code of clang's new offload driver, which nvcc does not see, and cudadevrt, which every link names.
func surveyHost(data []byte) Contents {
	found, err := fatbin.Find(data)
	if err != nil {
		return Relocatable // so that the device link says what is damaged
	} else if !slices.ContainsFunc(found, func(f fatbin.Fatbin) bool { return f.Relocatable && f.Section != fatbin.OffloadSection }) {
		return HostCode
	}
	if f, err := object.ParseELF(data); err == nil {
		if read, err := hostobj.Read(f); f.Type != object.TypeRelocatable || err == nil && len(read.Modules) == 1 && IsRuntimeID(read.Modules[0]) {
			return HostCode
		}
	}
	return Relocatable
}
