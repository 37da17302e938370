#include <torch/csrc/utils/pybind.h>

void launch(float *values, long count);

static at::Tensor apply(const at::Tensor &input) {
    TORCH_CHECK(input.is_cuda(), "the tensor must be on the GPU");
    at::Tensor output = input.clone(at::MemoryFormat::Contiguous);
    launch(output.data_ptr<float>(), output.numel());
    return output;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("apply", &apply); }
