package driver

import (
	"bytes"
	"fmt"
	"unsafe"
)

// A Device is one GPU.
type Device struct {
	Name            string
	Major, Minor    int // compute capability
	Multiprocessors int
	Cooperative     bool // whether it can launch cooperative kernels

	handle int32
}

// Arch returns the device's architecture, such as "sm_90".
func (d Device) Arch() string { return fmt.Sprintf("sm_%d%d", d.Major, d.Minor) }

// CUdevice_attribute values.
const (
	attributeMultiprocessors = 16
	attributeMajor           = 75
	attributeMinor           = 76
	attributeCooperative     = 95
)

// Devices lists the GPUs that this process may use. A driver with no GPU gives
// an empty list; no driver gives ErrNotInstalled.
func Devices() ([]Device, error) {
	if err := call("cuInit", 0); err != nil {
		if hasCode(err, resultNoDevice) {
			return nil, nil
		}
		return nil, err
	}
	var count int32
	if err := call("cuDeviceGetCount", uintptr(unsafe.Pointer(&count))); err != nil {
		return nil, err
	}
	devices := make([]Device, count)
	for i := range devices {
		if err := devices[i].describe(i); err != nil {
			return nil, err
		}
	}
	return devices, nil
}

func (d *Device) describe(ordinal int) error {
	if err := call("cuDeviceGet", uintptr(unsafe.Pointer(&d.handle)), uintptr(ordinal)); err != nil {
		return err
	}
	name := make([]byte, 256)
	if err := call("cuDeviceGetName", uintptr(unsafe.Pointer(&name[0])), uintptr(len(name)), uintptr(d.handle)); err != nil {
		return err
	}
	d.Name = beforeNUL(name)

	var cooperative int
	for attribute, field := range map[uintptr]*int{
		attributeMultiprocessors: &d.Multiprocessors,
		attributeMajor:           &d.Major,
		attributeMinor:           &d.Minor,
		attributeCooperative:     &cooperative,
	} {
		var value int32
		if err := call("cuDeviceGetAttribute", uintptr(unsafe.Pointer(&value)), attribute, uintptr(d.handle)); err != nil {
			return err
		}
		*field = int(value)
	}
	d.Cooperative = cooperative != 0
	return nil
}

func beforeNUL(b []byte) string {
	text, _, _ := bytes.Cut(b, []byte{0})
	return string(text)
}
