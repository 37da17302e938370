package driver_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

func TestNoDriverIsAnAnswer(t *testing.T) {
	version, err := driver.CUDAVersion()
	if err == nil && version.Major >= 10 {
		return
	}
	if _, devicesErr := driver.Devices(); !errors.Is(err, driver.ErrNotInstalled) || !errors.Is(devicesErr, driver.ErrNotInstalled) {
		t.Errorf("version %v, %v; devices: %v", version, err, devicesErr)
	}
}

// fill writes value plus the variable base to each block's word.
const fill = `.version 7.0
.target sm_70
.address_size 64
.visible .global .u32 base = 40;
.visible .entry fill(.param .u32 value, .param .u64 out) {
	.reg .u32 %r<3>;
	.reg .u64 %a;
	ld.param.u32 %r0, [value];
	ld.global.u32 %r1, [base];
	add.u32 %r0, %r0, %r1;
	ld.param.u64 %a, [out];
	mov.u32 %r2, %ctaid.x;
	mad.wide.u32 %a, %r2, 4, %a;
	st.u32 [%a], %r0;
	ret;
}
`

func TestGPULaunch(t *testing.T) {
	gpu := testenv.GPU(t)
	if d := gpu.Device; d.Name == "" || d.Major < 3 || d.Multiprocessors == 0 {
		t.Errorf("device: %+v", d)
	}
	module, err := gpu.Load([]byte(fill))
	testenv.Check(t, err)
	kernel, err := module.Kernel("fill")
	testenv.Check(t, err)
	for _, cooperative := range []bool{false, gpu.Device.Cooperative} {
		out, err := gpu.Alloc(12)
		testenv.Check(t, err)
		testenv.Check(t, kernel.Run(driver.Launch{Grid: driver.Dim{X: 2}, Cooperative: cooperative}, 2, out.Addr))
		if got, err := driver.Download[uint32](out); err != nil || !slices.Equal(got, []uint32{42, 42, 0}) {
			t.Errorf("cooperative %t: got %v, %v", cooperative, got, err)
		}
	}
	base, err := module.Global("base")
	testenv.Check(t, err)
	if got, err := driver.Download[uint32](base); err != nil || !slices.Equal(got, []uint32{40}) {
		t.Errorf("base: got %v, %v", got, err)
	}
}

func TestGPULoadErrorHoldsTheLog(t *testing.T) {
	_, err := testenv.GPU(t).Load([]byte(strings.Replace(fill, "add.u32", "frobnicate", 1)))
	var failure *driver.Error
	if !errors.As(err, &failure) || failure.Name != "CUDA_ERROR_INVALID_PTX" || !strings.Contains(err.Error(), "frobnicate") {
		t.Errorf("got %v", err)
	}
}
