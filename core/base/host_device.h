#pragma once

// Marks arithmetic that the CUDA kernels share with the CPU.
#ifdef __CUDACC__
#define CUBOID_HOST_DEVICE __host__ __device__
#else
#define CUBOID_HOST_DEVICE
#endif
