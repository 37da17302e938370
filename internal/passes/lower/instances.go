package lower

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/marker"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/runtime/device"
	"github.com/ptxlink/ptxlink/internal/runtime/helper"
	"github.com/ptxlink/ptxlink/internal/support/text"
)

// SharedInstance is needed since a static cannot name a generic parameter, while a function can. So each
// instance of a marked function asks for an array, with a call whose arguments are its size and alignment.
// If two crates that do not depend on each other both make one instance, only -Csymbol-mangling-version=v0
// shows that it is one. Otherwise each has an array.
var SharedInstance = &pass.Pass{
	Name: "shared-instance", Kind: pass.Lower,
	Summary: "gives each instance of a generic function its own shared arrays",
	Example: pass.Example{Before: "__ptxlink_shared_instance(24, 8)", After: ".shared .b8 array[24]"},
	Steps: []pass.Step{
		{Stage: pass.Reading, On: pass.On(llvmir.Call), Instruction: allocateInstance},
		{Stage: pass.BeforeOptimiser, On: pass.On(llvmir.Call), Instruction: refuseInstance},
	},
}

const askForArray = device.Prefix + "shared_instance"

func allocateInstance(s *pass.Site, in llvmir.Inst) {
	if in.CalleeName() != askForArray || len(in.Args()) != 2 || s.Module().Section(s.Index()) != marker.SharedInstance {
		return
	}
	const most = 1 << 31 // far over what a GPU has, which a later step reports
	size, isSize := s.Integer(in.Args()[0])
	align, isAlign := s.Integer(in.Args()[1])
	if !isSize || !isAlign || size < 0 || size > most || align <= 0 || align > most || align&(align-1) != 0 || !in.Type().Equal(llvmir.Pointer(llvmir.Generic)) {
		return
	}
	// Crates that do not see each other each have a copy of an instance.
	instance, isRust := text.RustInstance(s.Global().Name)
	if !isRust {
		instance += " " + s.Module().Source
	}
	key, b := sha256.Sum256([]byte(instance)), in.Replace()
	b.Call(b.Need(helper.SharedInstance(hex.EncodeToString(key[:12]), size, align)), llvmir.Func(in.Type()))
	s.ForceInline()
}

func refuseInstance(s *pass.Site, in llvmir.Inst) {
	if in.CalleeName() == askForArray {
		s.Refusal = "it calls " + askForArray + ", which needs a constant size under 2 GiB and a constant alignment, and a caller in the section " + marker.SharedInstance
		s.Help = "declare the array with ptxlink_device::shared!, and keep it within the GPU's shared memory"
	}
}
