// What the GPU suites need besides the contenders. One module costs one compilation.

__device__ long long first_index() { return blockIdx.x * (long long)blockDim.x + threadIdx.x; }
__device__ long long grid_size() { return gridDim.x * (long long)blockDim.x; }

// Uniform in (-scale, scale), from a hash of the index.
template <class T>
__device__ void fill(T *x, long long n, long long seed, double scale) {
    for (long long i = first_index(); i < n; i += grid_size()) {
        unsigned long long h = (i + (seed << 40) + 1) * 0x9e3779b97f4a7c15ull;
        h = (h ^ h >> 32) * 0xd6e8feb86659fd93ull;
        h = (h ^ h >> 32) * 0xd6e8feb86659fd93ull;
        x[i] = T((long long)h * (scale / 9223372036854775808.0));
    }
}

// Each thread's share of |x - y|^2 and of |y|^2.
template <class T>
__device__ void distance(const T *x, const T *y, long long n, double *sums) {
    double error = 0, size = 0;
    for (long long i = first_index(); i < n; i += grid_size()) {
        double a = x[i], b = y[i];
        error += (a - b) * (a - b);
        size += b * b;
    }
    __shared__ double partial[2][256];
    partial[0][threadIdx.x] = error;
    partial[1][threadIdx.x] = size;
    __syncthreads();
    if (threadIdx.x < 2) {
        double sum = 0;
        for (int i = 0; i < 256; i++) sum += partial[threadIdx.x][i];
        sums[2 * blockIdx.x + threadIdx.x] = sum;
    }
}

// The ceilings: nothing but 16-byte accesses, DEPTH at once. n is a multiple of 256 DEPTH.
template <int DEPTH, bool WRITE>
__device__ void sweep(uint4 *x, long long n) {
    unsigned seen = 0;
    for (long long i = blockIdx.x * 256ll * DEPTH + threadIdx.x; i < n; i += grid_size() * DEPTH) {
        uint4 v[DEPTH];
#pragma unroll
        for (int k = 0; k < DEPTH; k++) v[k] = x[i + 256 * k];
#pragma unroll
        for (int k = 0; k < DEPTH; k++) {
            if (WRITE) x[i + 256 * k] = make_uint4(v[k].y, v[k].z, v[k].w, v[k].x);
            else seen ^= v[k].x ^ v[k].y ^ v[k].z ^ v[k].w;
        }
    }
    if (seen == 0x5bd1e995u) x[0].x = seen;  // keeps the loads alive
}

#define KERNEL extern "C" __global__ void
KERNEL fill32(float *x, long long n, long long seed, double scale) { fill(x, n, seed, scale); }
KERNEL fill64(double *x, long long n, long long seed, double scale) { fill(x, n, seed, scale); }
KERNEL distance32(float *x, float *y, long long n, double *sums) { distance(x, y, n, sums); }
KERNEL distance64(double *x, double *y, long long n, double *sums) { distance(x, y, n, sums); }
KERNEL read1(uint4 *x, long long n) { sweep<1, false>(x, n); }
KERNEL read4(uint4 *x, long long n) { sweep<4, false>(x, n); }
KERNEL update1(uint4 *x, long long n) { sweep<1, true>(x, n); }
KERNEL update4(uint4 *x, long long n) { sweep<4, true>(x, n); }
