package main

import "fmt"

// A change replaces the first old in a source with new.
type change struct{ old, new string }

// An edit is the same change in both languages.
type edit struct{ rust, cuda change }

// kinds is the mix of edits. Each is made once and stays, so no cache has seen its result.
var kinds = []struct {
	name  string
	edits []edit
}{
	{"A constant", []edit{
		{change{"around * 0.125", "around * 0.25"}, change{"around * 0.125f", "around * 0.25f"}},
		{change{"+ 1e-5)", "+ 1e-6)"}, change{"+ 1e-5f)", "+ 1e-6f)"}},
		{change{"step - 1.5", "step - 1.25"}, change{"step - 1.5f", "step - 1.25f"}},
	}},
	{"A bounds check", []edit{
		checked("*y += a * x[i]", "x[i / 2]", "y[i] += a * x[i]", "(i / 2 < n ? x[i / 2] : (__trap(), 0))"),
		checked("grid[i + n]", "grid[x]", "grid[i + n]", "(x < n * n ? grid[x] : (__trap(), 0))"),
		checked("* gain[i] + bias[i]", "bias[index]", "* gain[i] + bias[i]", "(start < columns ? bias[start] : (__trap(), 0))"),
	}},
	{"An intrinsic", []edit{
		{change{"*output = count", "*output = count.count_ones()"}, change{"x] = count", "x] = __popc(count)"}},
		{change{"*c = sum", "*c = sum.floor()"}, change{"column] = sum", "column] = floorf(sum)"}},
		{change{"bytes[i] as usize", "bytes[i].leading_zeros() as usize"}, change{"local[bytes[i]]", "local[__clz(bytes[i]) - 24]"}},
	}},
	{"A call into a dependency", []edit{
		called("softsign", "PARTIAL[0].load()", "partial[0]"),
		called("hard_swish", "input[(top + y + j) * n + left + x]", "input[(top + y + j) * n + left + x]"),
		called("smooth_step", "(row[i] - most).exp() * scale", "expf(row[i] - most) * scale"),
	}},
	{"A kernel", []edit{kernel("square", "x[i] * x[i]"), kernel("negate", "-x[i]"), kernel("twice", "x[i] + x[i]")}},
	{"A comment that moves every line", []edit{comment("One."), comment("Two."), comment("Three.")}},
}

func checked(rust, rustTerm, cuda, cudaTerm string) edit {
	return edit{change{rust, rust + " + " + rustTerm}, change{cuda, cuda + " + " + cudaTerm}}
}

func called(function, rust, cuda string) edit {
	return edit{change{rust, "activations::" + function + "(" + rust + ")"}, change{cuda, function + "(" + cuda + ")"}}
}

func kernel(name, value string) edit {
	const rust = `#[kernel]
pub fn %s(x: &[f32], y: Out<f32>) {
    for (i, y) in y.grid_stride() {
        *y = %s;
    }
}

#[kernel]`
	const cuda = `extern "C" __global__ void %s(const float *x, float *y, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) y[i] = %s;
}

extern "C"`
	return edit{change{"#[kernel]", fmt.Sprintf(rust, name, value)}, change{`extern "C"`, fmt.Sprintf(cuda, name, value)}}
}

func comment(text string) edit {
	first := change{"", "// " + text + "\n"}
	return edit{first, first}
}
