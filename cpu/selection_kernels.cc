#include "cpu/selection_kernels.h"

#include <algorithm>
#include <limits>

#include "core/base/hash.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/selection_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cuboid::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

int64_t FindColumnsHere(std::span<const uint32_t> columns, Range wanted, uint32_t* found) {
  const hn::CappedTag<uint32_t, kSelectionPadding> d;
  constexpr size_t kLanes = hn::MaxLanes(d);
  const auto begin = hn::Set(d, static_cast<uint32_t>(wanted.begin));
  const auto width = hn::Set(d, static_cast<uint32_t>(wanted.size()));
  auto places = hn::Iota(d, 0);
  int64_t count = 0;
  size_t at = 0;
  for (; at + kLanes <= columns.size(); at += kLanes, places += hn::Set(d, kLanes))
    count +=
        hn::CompressStore(places, hn::LoadU(d, &columns[at]) - begin < width, d, found + count);
  for (; at < columns.size(); ++at) {
    if (wanted.Contains(columns[at])) found[count++] = static_cast<uint32_t>(at);
  }
  return count;
}

template <typename T>
class Ranker {
 public:
  static uint64_t Above(std::span<const T> values, T sign, T bar) {
    uint64_t bits = 0;
    for (int64_t at = 0; at < std::ssize(values); at += kLanes)
      bits |= hn::BitsFromMask(D(), Load(values, at) * hn::Set(D(), sign) > hn::Set(D(), bar))
              << at;
    return bits;
  }

  static std::span<const T> Within(std::span<const T> values, T low, T high, T* out) {
    return Keep(values, out, [=](V x) HWY_ATTR {
      return hn::And(x >= hn::Set(D(), low), x <= hn::Set(D(), high));
    });
  }

  // Hoare's selection, with no branch on a key.
  static T KthLargest(std::span<const T> keys, int64_t k, T* scratch) {
    keys = Keep(keys, scratch,
                [](V x) HWY_ATTR { return x == x; });  // NOLINT(misc-redundant-expression)
    if (std::ssize(keys) < k) return kNan;
    while (std::ssize(keys) > kMostCounted) {
      const V pivot = hn::Set(D(), PivotOf(keys));
      int64_t greater = 0;
      int64_t less = 0;
      for (int64_t at = 0; at < std::ssize(keys); at += kLanes) {
        const V x = Load(keys, at);
        greater += hn::CountTrue(D(), x > pivot);
        less += hn::CountTrue(D(), x < pivot);
      }
      const int64_t not_less = std::ssize(keys) - less;
      if (k <= greater) {
        keys = Keep(keys, scratch, [pivot](V x) HWY_ATTR { return x > pivot; });
      } else if (k > not_less) {
        keys = Keep(keys, scratch, [pivot](V x) HWY_ATTR { return x < pivot; });
        k -= not_less;
      } else {
        return hn::GetLane(pivot);
      }
    }
    return ByCounting(keys, k);
  }

 private:
  using D = hn::CappedTag<T, kSelectionPadding>;
  using V = hn::Vec<D>;
  static constexpr int64_t kLanes = hn::MaxLanes(D());
  static constexpr int64_t kMostCounted = 24;
  static constexpr T kNan = std::numeric_limits<T>::quiet_NaN();

  // Beyond the end it has NaN, which fails every comparison.
  static HWY_INLINE V Load(std::span<const T> keys, int64_t at) {
    if (at + kLanes <= std::ssize(keys)) return hn::LoadU(D(), &keys[at]);
    return hn::LoadNOr(hn::Set(D(), kNan), D(), &keys[at], keys.size() - at);
  }

  // `out` may be where the keys are.
  static HWY_INLINE std::span<const T> Keep(std::span<const T> keys, T* out, const auto& passes) {
    size_t count = 0;
    for (int64_t at = 0; at < std::ssize(keys); at += kLanes) {
      const V x = Load(keys, at);
      count += hn::CompressStore(x, passes(x), D(), out + count);
    }
    return {out, count};
  }

  // The median of three keys, from places that no natural order of the keys favours.
  static HWY_INLINE T PivotOf(std::span<const T> keys) {
    const uint64_t bits = Mix(keys.size());
    const auto key = [&](int n) { return keys[(bits >> (16 * n) & 0xffff) * keys.size() >> 16]; };
    return std::max(std::min(key(0), key(1)), std::min(std::max(key(0), key(1)), key(2)));
  }

  // The greatest key that `k` keys reach.
  static HWY_INLINE T ByCounting(std::span<const T> keys, int64_t k) {
    const hn::RebindToSigned<D> di;
    V best = hn::Set(D(), -std::numeric_limits<T>::infinity());
    for (int64_t at = 0; at < std::ssize(keys); at += kLanes) {
      const V x = Load(keys, at);
      auto lacking = hn::Set(di, static_cast<hn::TFromD<decltype(di)>>(k));
      for (const T key : keys)
        lacking += hn::VecFromMask(di, hn::RebindMask(di, hn::Set(D(), key) >= x));
      best = hn::IfThenElse(hn::RebindMask(D(), lacking > hn::Zero(di)), best, hn::Max(best, x));
    }
    return hn::ReduceMax(D(), best);
  }
};

template <typename T>
RankingKernels<T> FindRankingKernels() {
  return {Ranker<T>::Above, Ranker<T>::Within, Ranker<T>::KthLargest};
}

}  // namespace
}  // namespace cuboid::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cuboid {

HWY_EXPORT(FindColumnsHere);

int64_t FindColumns(std::span<const uint32_t> columns, Range wanted, uint32_t* found) {
  return HWY_DYNAMIC_DISPATCH(FindColumnsHere)(columns, wanted, found);
}

template <typename T>
RankingKernels<T> RankingKernelsFor() {
  HWY_EXPORT_T(Targets, FindRankingKernels<T>);
  return HWY_DYNAMIC_DISPATCH_T(Targets)();
}

template RankingKernels<float> RankingKernelsFor<float>();
template RankingKernels<double> RankingKernelsFor<double>();

}  // namespace cuboid
#endif
