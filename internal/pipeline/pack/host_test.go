package pack_test

import (
	"bytes"
	"debug/elf"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/format/hostobj"
	"github.com/ptxlink/ptxlink/internal/format/object"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/pack"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/testenv"
)

const runtimeID = "_0_22_cuda_device_runtime_cu_0"

// host returns an object for AMD64 that defines of_NAME. With a module's ID, it has device code to link.
func host(name string, ids ...string) *input.Host {
	return &input.Host{
		Origin:      input.Origin{File: "build/" + name},
		Object:      hostobj.Object{Machine: object.MachineAMD64, Modules: ids, Defines: []string{"of_" + name}},
		Data:        []byte("bytes of " + name),
		Relocatable: len(ids) > 0,
	}
}

func changed(h *input.Host, change func(*input.Host)) *input.Host {
	change(h)
	return h
}

func openRuntime() (*input.Source, error) {
	return &input.Source{Host: host("devrt.o", runtimeID)}, nil
}

func readObject(t *testing.T, data []byte) *hostobj.Object {
	t.Helper()
	f, err := object.ParseELF(data)
	testenv.Check(t, err)
	o, err := hostobj.Read(f)
	testenv.Check(t, err)
	return o
}

func TestTheObjectRegistersWhatThisLinkHasTaken(t *testing.T) {
	linkedBefore := changed(host("old.o", "_old"), func(h *input.Host) { h.AlreadyLinked = true })
	forARM := changed(host("arm.o", "_arm"), func(h *input.Host) { h.Machine = object.MachineARM64 })
	for name, c := range map[string]struct {
		hosts                []*input.Host
		runtime, relocatable bool
		registers, leaves    []string
		machine              uint16
	}{
		"objects":               {hosts: []*input.Host{host("a.o", "_a"), host("plain.o"), linkedBefore, host("bc.o", "_b", "_c")}, registers: []string{"_a", "_b", "_c"}, machine: object.MachineAMD64},
		"cudadevrt":             {hosts: []*input.Host{host("a.o", "_a")}, runtime: true, registers: []string{"_a", runtimeID}, machine: object.MachineAMD64},
		"for a later link":      {hosts: []*input.Host{host("a.o", "_a")}, relocatable: true, leaves: []string{"_a"}, machine: object.MachineAMD64},
		"the device code's CPU": {hosts: []*input.Host{host("plain.o"), forARM}, registers: []string{"_arm"}, machine: object.MachineARM64},
	} {
		t.Run(name, func(t *testing.T) {
			linked := programs(t, "sm_80 sm_90")
			linked[1].HasRuntime = c.runtime
			output, err := run(t, c.hosts, linked, pack.Request{Emit: target.ToObject, Relocatable: c.relocatable, Runtime: openRuntime})
			testenv.Check(t, err)
			if got := readObject(t, output.Data); !slices.Equal(got.Registers, c.registers) || !slices.Equal(got.Modules, c.leaves) || got.Machine != c.machine {
				t.Errorf("it registers %q and leaves %q, on machine %d", got.Registers, got.Modules, got.Machine)
			}
		})
	}
}

func TestTheObjectHasPTXUnlessTheInputsKeepIt(t *testing.T) {
	for name, c := range map[string]struct {
		request       pack.Request
		empty, whole  bool
		section, want string
	}{
		"Rust alone":           {section: ".nv_fatbin", want: "elf:90:cubin-90 ptx:90:text-90"},
		"no live code":         {empty: true, section: ".nv_fatbin", want: "elf:90:cubin-90"},
		"a whole program":      {whole: true, section: ".nv_fatbin", want: "elf:90:cubin-90"},
		"one for a later link": {whole: true, request: pack.Request{Relocatable: true}, section: "__nv_relfatbin", want: "--device-c elf:90:cubin-90 ptx:90:text-90"},
	} {
		t.Run(name, func(t *testing.T) {
			linked := programs(t, "sm_90")
			if c.request.Emit = target.ToObject; c.empty {
				linked[0].Live = nil
			}
			if c.whole {
				linked[0].Whole = &resolve.WholeProgram{}
			}
			output, err := run(t, nil, linked, c.request)
			testenv.Check(t, err)
			f, err := elf.NewFile(bytes.NewReader(output.Data))
			testenv.Check(t, err)
			section := f.Section(c.section)
			if section == nil {
				t.Fatalf("it has no %s", c.section)
			}
			if got, err := section.Data(); err != nil || listed(got) != c.want {
				t.Errorf("got %q, %v, want %s", got, err, c.want)
			}
		})
	}
}

// library packs a static library, and returns its members and the name of the one that defines each symbol.
func library(t *testing.T, hosts ...*input.Host) (members []ar.Member, index map[string]string) {
	output, err := run(t, hosts, programs(t, "sm_90"), pack.Request{Emit: target.ToStaticLib})
	testenv.Check(t, err)
	archive, err := ar.Parse(output.Data)
	testenv.Check(t, err)
	for m, err := range archive.Members() {
		testenv.Check(t, err)
		members = append(members, m)
	}
	index = map[string]string{}
	for name, offset := range archive.Symbols() {
		m, err := archive.MemberAt(offset)
		testenv.Check(t, err)
		index[string(name)] = m.Name
	}
	return members, index
}

func TestALibraryLeavesOutSearchedArchivesThatHaveNoDeviceCode(t *testing.T) {
	found := func(archive, name string, ids ...string) *input.Host {
		return changed(host(name, ids...), func(h *input.Host) { h.Origin = input.Origin{File: archive, Member: name, Searched: true} })
	}
	members, index := library(t, host("a.o", "_a"), host("plain.o"), found("libc.a", "printf.o"), found("libgpu.a", "helper.o"), found("libgpu.a", "b.o", "_b"))
	var names []string
	for _, m := range members {
		if names = append(names, m.Name); m.Name != "device_link.o" && (string(m.Data) != "bytes of "+m.Name || index["of_"+m.Name] != m.Name) {
			t.Errorf("%s holds %q, and the index is %q", m.Name, m.Data, index)
		}
	}
	if want := []string{"a.o", "plain.o", "helper.o", "b.o", "device_link.o"}; !slices.Equal(names, want) || index["__cudaRegisterLinkedBinary_b"] != "device_link.o" {
		t.Errorf("got the members %q, want %q; the index is %q", names, want, index)
	}
}

func TestAnObjectOfClangsNewDriverFetchesTheDeviceLinkObject(t *testing.T) {
	h := changed(host("k.o"), func(h *input.Host) {
		h.Relocatable, h.Records = true, []hostobj.Record{{Symbol: "entry_k", Kernel: true}}
	})
	if _, err := run(t, []*input.Host{h}, programs(t, "sm_90"), pack.Request{Emit: target.ToStaticLib}); err == nil || !strings.Contains(err.Error(), "build/k.o") {
		t.Errorf("for an object that is not ELF, got the error %v", err)
	}

	h.Data = (&hostobj.Link{Machine: object.MachineAMD64}).WriteRelocatable() // any object will do
	members, index := library(t, h)
	f, err := elf.NewFile(bytes.NewReader(members[0].Data))
	testenv.Check(t, err)
	symbols, err := f.Symbols()
	testenv.Check(t, err)
	if !slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Section == elf.SHN_UNDEF && index[s.Name] == "device_link.o" }) {
		t.Errorf("it has the symbols %v, and the index is %q", symbols, index)
	}
}

func TestLinkFlags(t *testing.T) {
	calling := func(library string) *input.Host {
		return changed(host("a.o"), func(h *input.Host) { h.CXXLibrary = library })
	}
	registersRuntime := changed(host("dlink.o"), func(h *input.Host) { h.Registers = []string{runtimeID} })
	for name, c := range map[string]struct {
		cudart  string
		hosts   []*input.Host
		runtime bool
		want    string
	}{
		"no runtime":                 {cudart: "none"},
		"shared":                     {cudart: "shared", want: "-LLIB -lcudart"},
		"static":                     {cudart: "static", want: "-LLIB -lcudart_static -lrt -lpthread -ldl"},
		"cudadevrt comes first":      {cudart: "shared", runtime: true, want: "-LLIB -lcudadevrt -lcudart"},
		"an earlier link took it":    {cudart: "none", hosts: []*input.Host{registersRuntime}, want: "-LLIB -lcudadevrt"},
		"the C++ library comes last": {cudart: "shared", hosts: []*input.Host{calling(hostobj.LibStdCXX), calling("")}, want: "-LLIB -lcudart -lstdc++"},
		"libc++ beats libstdc++":     {cudart: "none", hosts: []*input.Host{calling(hostobj.LibStdCXX), calling(hostobj.LibCXX), calling(hostobj.LibStdCXX)}, want: "-lc++"},
	} {
		t.Run(name, func(t *testing.T) {
			linked, toolkit := programs(t, "sm_90"), toolkitWith(t, "13.0", listingFatbinary)
			linked[0].HasRuntime = c.runtime
			output, err := run(t, c.hosts, linked, pack.Request{Emit: target.ToObject, CUDARuntime: c.cudart, Toolkit: toolkit, Runtime: openRuntime})
			testenv.Check(t, err)
			found, _ := toolkit()
			if got := strings.ReplaceAll(strings.Join(output.LinkFlags, " "), found.Root+"/lib64", "LIB"); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
