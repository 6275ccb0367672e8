# A small CUDA kernel on each GPU. It needs nvcc.
name: cuda
build: {steps: [mkdir -p ../build, nvcc -O2 -arch=all-major saxpy.cu -o ../build/saxpy]}
hardware:
  gpu: {max_temperature: 70}
trials: 5
warmup: 1
benchmarks:
  Saxpy:
    matrix: {mebibytes: [16, 256]}
    methods:
      stream:
        run: ../build/saxpy {{mebibytes}}
        metrics:
          kernel_time: {match: 'kernel: (\S+) ms', unit: ms, better: lower, reduce: median}
          bandwidth: {expr: "3 * params.mebibytes * 2^20 / kernel_time / 1e6", unit: GB/s, better: higher}
