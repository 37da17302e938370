// Runs the kernel "outermost" of the module in a file, on one thread.
int main(int, char **arguments) {
    cudaLibrary_t library;
    cudaKernel_t kernel;
    void *out, *parameters[] = {&out};
    return cudaLibraryLoadFromFile(&library, arguments[1], nullptr, nullptr, 0, nullptr, nullptr, 0) ||
           cudaLibraryGetKernel(&kernel, library, "outermost") || cudaMalloc(&out, 4) ||
           cudaLaunchKernel(kernel, 1, 1, parameters) || cudaDeviceSynchronize();
}
