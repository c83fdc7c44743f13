#pragma once

// For plain loops in `core/`, which clients link too, and which therefore does without Highway.
namespace cuboid {

// Marks what the loops call, so that it is compiled with them.
#define CUBOID_IN_LOOPS [[gnu::always_inline]] inline

#ifdef __x86_64__
template <typename Loops>
[[gnu::target("avx2,bmi2"), gnu::flatten]] auto WithAvx2(const Loops& loops) {
  return loops();
}
#endif

// Calls `loops()`, compiled for AVX2 if this processor has that.
template <typename Loops>
auto Vectorised(const Loops& loops) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) return WithAvx2(loops);
#endif
  return loops();
}

}  // namespace cuboid
