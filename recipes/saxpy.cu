// Times y = a * x + y on the GPU's own clock, and checks the result. Usage: saxpy MEBIBYTES
#include <cstdio>
#include <cstdlib>

static void check(cudaError_t code) {
    if (code == cudaSuccess) return;
    fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(code));
    exit(1);
}

__global__ void fill(float *values, size_t count, float value) {
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < count) values[i] = value;
}

__global__ void saxpy(float a, const float *x, float *y, size_t count) {
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < count) y[i] += a * x[i];
}

int main(int count, char **arguments) {
    const int batches = 50, launches = 100, threads = 256;
    size_t size = (count > 1 ? strtoull(arguments[1], nullptr, 10) : 16) * (1 << 20) / sizeof(float);
    unsigned blocks = unsigned((size + threads - 1) / threads);
    float *x, *y, milliseconds, last;
    cudaEvent_t start, end;
    check(cudaMalloc(&x, size * sizeof *x));
    check(cudaMalloc(&y, size * sizeof *y));
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));
    fill<<<blocks, threads>>>(x, size, 1);
    fill<<<blocks, threads>>>(y, size, 0);
    for (int batch = 0; batch < batches; batch++) {
        check(cudaEventRecord(start));
        for (int i = 0; i < launches; i++) saxpy<<<blocks, threads>>>(2, x, y, size);
        check(cudaEventRecord(end));
        check(cudaEventSynchronize(end));
        check(cudaEventElapsedTime(&milliseconds, start, end));
        printf("kernel: %.6f ms\n", milliseconds / launches);
    }
    check(cudaMemcpy(&last, y + size - 1, sizeof last, cudaMemcpyDeviceToHost));
    if (last == 2.0f * batches * launches) return 0;
    fprintf(stderr, "the result is %g, which is wrong\n", last);
    return 1;
}
