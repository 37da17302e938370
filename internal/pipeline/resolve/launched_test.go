package resolve

import (
	"slices"
	"testing"
)

func TestKernelsMatchAsInNvlink(t *testing.T) {
	names := []string{"_Z4waveILi1EEvv", "_Z5wave2v", "__nv_static_a__Z4stepv", "__nv_static_b__Z4stepv", "plain_c"}
	for _, c := range []struct {
		patterns, useful []string
		want             []bool
	}{
		{[]string{"_Z4wave*", "gone"}, []string{"_Z4wave*"}, []bool{true, false, false, false, false}},
		{[]string{"__nv_static_b_*4step*", "4step*__nv_static"}, []string{"__nv_static_b_*4step*"}, []bool{false, false, false, true, false}},
		{[]string{"wave", "_c"}, []string{"wave", "_c"}, []bool{true, true, false, false, true}},
		{[]string{"*"}, []string{"*"}, []bool{true, true, true, true, true}},
	} {
		if got, useful := matchKernels(names, c.patterns); !slices.Equal(got, c.want) || !slices.Equal(useful, c.useful) {
			t.Errorf("%q match %v, through %q", c.patterns, got, useful)
		}
	}
}
