// Runs the kernel "outermost" of the module in a file, on one thread. With a second argument, its buffer is too small.
int main(int count, char **arguments) {
    cudaLibrary_t library;
    cudaKernel_t kernel;
    void *out, *parameters[] = {&out};
    return cudaLibraryLoadFromFile(&library, arguments[1], nullptr, nullptr, 0, nullptr, nullptr, 0) ||
           cudaLibraryGetKernel(&kernel, library, "outermost") || cudaMalloc(&out, count > 2 ? 1 : 4) ||
           cudaLaunchKernel(kernel, 1, 1, parameters) || cudaDeviceSynchronize();
}
