package helper

import (
	"fmt"
	"strings"
)

const sharedInstance = "shared_instance_"

// SharedInstance names the need of a function that returns the address of an array in shared memory.
// Needs with the same key, size and alignment have the same array.
func SharedInstance(key string, size, align int64) string {
	// An array of no size would be the dynamic memory.
	return fmt.Sprintf("%s%d_%d_%s", sharedInstance, max(size, 1), align, key)
}

// ForSharedInstance returns the helper for such a need.
func ForSharedInstance(name string) (Replacement, bool) {
	numbers, ok := strings.CutPrefix(name, sharedInstance)
	if !ok {
		return Replacement{}, false
	}
	size, numbers, _ := strings.Cut(numbers, "_")
	align, _, _ := strings.Cut(numbers, "_")
	array := "addrspace(3) global [" + size + " x i8]"
	return Replacement{
		Calls:    []string{"array"},
		Variable: &Variable{Definition: array + " undef, align " + align},
		// A caller that inlines it inherits no-jump-tables, and so makes no table of such addresses, which PTX cannot express.
		helper: func(name string, calls []string) string {
			return fmt.Sprintf("ptr @%q() alwaysinline nounwind \"no-jump-tables\"=\"true\" {\n  ret ptr addrspacecast (ptr addrspace(3) @%q to ptr)\n}\n"+
				"@%[2]q = external %s, align %s\n", name, calls[0], array, align)
		},
	}, true
}
