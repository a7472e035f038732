// The common part of CUDA and HIP, for a clang that has no toolkit. Whatever is not here fails to compile.
#pragma once
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(n) __attribute__((aligned(n)))
#define WC_INLINE static __device__ __forceinline__
#define WC_ANYWHERE static __host__ __device__ __forceinline__
#include <stddef.h>
#if __has_include(<stdlib.h>)
#include <stdlib.h>
#endif

// Vectors
#define WC_VECTORS(name, T)                                                     \
  struct __align__(2 * sizeof(T)) name##2 { T x, y; };                          \
  struct name##3 { T x, y, z; };                                                \
  struct __align__(16) name##4 { T x, y, z, w; };                               \
  WC_ANYWHERE name##2 make_##name##2(T x, T y) { return {x, y}; }               \
  WC_ANYWHERE name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }       \
  WC_ANYWHERE name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
WC_VECTORS(int, int)
WC_VECTORS(uint, unsigned)
WC_VECTORS(float, float)
WC_VECTORS(double, double)
struct dim3 {
  unsigned x, y, z;
  __host__ __device__ constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

// Ids. Each is read only where it is used, so that the launch is guessed along the axes that the code has.
#define WC_AXIS(axis, read)                                \
  __declspec(property(get = get_##axis)) unsigned axis;    \
  WC_INLINE unsigned get_##axis() { return read(axis); }
#define WC_IDS(name, read)                                                 \
  struct wc_##name { WC_AXIS(x, read) WC_AXIS(y, read) WC_AXIS(z, read) }; \
  static constexpr __device__ wc_##name name {};
#ifdef __HIP__
#define WC_THREAD(axis) __builtin_amdgcn_workitem_id_##axis()
#define WC_BLOCK(axis) __builtin_amdgcn_workgroup_id_##axis()
#define WC_THREADS(axis) __builtin_amdgcn_workgroup_size_##axis()
#define WC_BLOCKS(axis) (__builtin_amdgcn_grid_size_##axis() / WC_THREADS(axis))
#else
#define WC_THREAD(axis) __nvvm_read_ptx_sreg_tid_##axis()
#define WC_BLOCK(axis) __nvvm_read_ptx_sreg_ctaid_##axis()
#define WC_THREADS(axis) __nvvm_read_ptx_sreg_ntid_##axis()
#define WC_BLOCKS(axis) __nvvm_read_ptx_sreg_nctaid_##axis()
#endif
WC_IDS(threadIdx, WC_THREAD)
WC_IDS(blockIdx, WC_BLOCK)
WC_IDS(blockDim, WC_THREADS)
WC_IDS(gridDim, WC_BLOCKS)

// Barriers, votes and shuffles
#ifdef __HIP__
#define __launch_bounds__(threads, ...) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#ifdef __GFX9__
static constexpr int warpSize = 64;
#else
static constexpr int warpSize = 32;
#endif
WC_INLINE void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
WC_INLINE void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
WC_INLINE void __threadfence_block() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
WC_INLINE int __lane_id() { return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)); }
WC_INLINE unsigned long long __ballot(int vote) { return __builtin_amdgcn_ballot_w64(vote); }
WC_INLINE int __any(int vote) { return __ballot(vote) != 0; }
WC_INLINE int __all(int vote) { return __ballot(!vote) == 0; }
// A lane `from` that is below `least`, or past the thread's own segment, means the thread itself.
#define WC_SHUFFLE(name, from, least)                                                                      \
  template <class T> WC_INLINE T name(T value, int n, int width = warpSize) {                              \
    int lane = __lane_id(), first = lane & -width, other = from;                                           \
    other = other < least || other >= first + width ? lane : other;                                        \
    return __builtin_bit_cast(T, __builtin_amdgcn_ds_bpermute(4 * other, __builtin_bit_cast(int, value))); \
  }
WC_SHUFFLE(__shfl, first + (n & (width - 1)), first)
WC_SHUFFLE(__shfl_up, lane - n, first)
WC_SHUFFLE(__shfl_down, lane + n, first)
WC_SHUFFLE(__shfl_xor, lane ^ n, 0)
#else
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
static constexpr int warpSize = 32;
WC_INLINE void __syncwarp(unsigned mask = ~0u) { __nvvm_bar_warp_sync(mask); }
WC_INLINE int __syncthreads_count(int vote) { return __nvvm_bar0_popc(vote); }
WC_INLINE int __syncthreads_and(int vote) { return __nvvm_bar0_and(vote); }
WC_INLINE int __syncthreads_or(int vote) { return __nvvm_bar0_or(vote); }
WC_INLINE void __threadfence() { __nvvm_membar_gl(); }
WC_INLINE void __threadfence_block() { __nvvm_membar_cta(); }
WC_INLINE unsigned __activemask() {
  unsigned mask;
  asm volatile("activemask.b32 %0;" : "=r"(mask));
  return mask;
}
WC_INLINE unsigned __ballot_sync(unsigned mask, int vote) { return __nvvm_vote_ballot_sync(mask, vote); }
WC_INLINE int __any_sync(unsigned mask, int vote) { return __nvvm_vote_any_sync(mask, vote); }
WC_INLINE int __all_sync(unsigned mask, int vote) { return __nvvm_vote_all_sync(mask, vote); }
#define WC_SHUFFLE(name, mode, clamp)                                                                         \
  template <class T> WC_INLINE T name(unsigned mask, T value, int n, int width = warpSize) {                  \
    int bits = __builtin_bit_cast(int, value), segment = (warpSize - width) << 8;                             \
    return __builtin_bit_cast(T, __nvvm_shfl_sync_##mode##_i32(mask, bits, n, segment | clamp));              \
  }
WC_SHUFFLE(__shfl_sync, idx, 31)
WC_SHUFFLE(__shfl_up_sync, up, 0)
WC_SHUFFLE(__shfl_down_sync, down, 31)
WC_SHUFFLE(__shfl_xor_sync, bfly, 31)
#endif

// Atomics
#define WC_ATOMIC(name, builtin) \
  template <class T, class V> WC_INLINE T name(T *at, V value) { return builtin(at, T(value), __ATOMIC_RELAXED); }
WC_ATOMIC(atomicAdd, __atomic_fetch_add)
WC_ATOMIC(atomicSub, __atomic_fetch_sub)
WC_ATOMIC(atomicAnd, __atomic_fetch_and)
WC_ATOMIC(atomicOr, __atomic_fetch_or)
WC_ATOMIC(atomicXor, __atomic_fetch_xor)
WC_ATOMIC(atomicMin, __atomic_fetch_min)
WC_ATOMIC(atomicMax, __atomic_fetch_max)
WC_ATOMIC(atomicExch, __atomic_exchange_n)
template <class T, class U, class V> WC_INLINE T atomicCAS(T *at, U expected, V value) {
  T old = expected;
  __atomic_compare_exchange_n(at, &old, T(value), false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return old;
}

// Arithmetic
#define WC_ORDER(T, least, most)                  \
  WC_INLINE T min(T a, T b) { return least; }     \
  WC_INLINE T max(T a, T b) { return most; }
WC_ORDER(int, a < b ? a : b, a > b ? a : b)
WC_ORDER(unsigned, a < b ? a : b, a > b ? a : b)
WC_ORDER(float, __builtin_fminf(a, b), __builtin_fmaxf(a, b))
WC_ORDER(double, __builtin_fmin(a, b), __builtin_fmax(a, b))
#define WC_MATH(name) WC_INLINE float name(float x) { return __builtin_##name(x); }
WC_MATH(sqrtf) WC_MATH(fabsf) WC_MATH(floorf) WC_MATH(ceilf) WC_MATH(expf) WC_MATH(logf) WC_MATH(sinf) WC_MATH(cosf)
WC_INLINE float fminf(float a, float b) { return min(a, b); }
WC_INLINE float fmaxf(float a, float b) { return max(a, b); }
WC_INLINE float fmaf(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
WC_INLINE int __popc(unsigned x) { return __builtin_popcount(x); }
WC_INLINE int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
WC_INLINE int __ffs(int x) { return __builtin_ffs(x); }
WC_INLINE int __clz(int x) { return x ? __builtin_clz(x) : 32; }
template <class T> WC_INLINE T __ldg(const T *at) { return *at; }

// What the C library has for the host, device code has too.
extern "C" __device__ int printf(const char *, ...);
extern "C" __device__ inline void __assert_fail(const char *, const char *, unsigned, const char *) { __builtin_trap(); }

// Host code is parsed and then dropped, so declarations are enough.
#define WC_RUNTIME(api)                                                                                        \
  enum api##Error_t { api##Success };                                                                          \
  enum api##MemcpyKind { api##MemcpyHostToDevice = 1, api##MemcpyDeviceToHost, api##MemcpyDeviceToDevice };    \
  typedef struct api##Stream *api##Stream_t;                                                                   \
  template <class T> api##Error_t api##Malloc(T **, size_t);                                                   \
  template <class T> api##Error_t api##MallocManaged(T **, size_t);                                            \
  api##Error_t api##Free(void *), api##Memset(void *, int, size_t);                                            \
  api##Error_t api##Memcpy(void *, const void *, size_t, api##MemcpyKind);                                     \
  api##Error_t api##DeviceSynchronize(), api##GetLastError();                                                  \
  const char *api##GetErrorString(api##Error_t);                                                               \
  extern "C" int api##ConfigureCall(dim3, dim3, size_t = 0, api##Stream_t = 0);                                \
  extern "C" int __##api##PushCallConfiguration(dim3, dim3, size_t = 0, api##Stream_t = 0);
#ifdef __HIP__
WC_RUNTIME(hip)
#else
WC_RUNTIME(cuda)
#endif
