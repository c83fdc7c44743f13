#include "cpu/vector_math.h"

#include <array>
#include <bit>
#include <limits>
#include <numbers>
#include <type_traits>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/vector_math.cc"
#include <hwy/foreach_target.h>
// After that, which must come first.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cuboid::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// (atanh(s) - s) / s³, in powers of s².
template <typename T>
constexpr auto kAtanhSeries = [] {
  std::array<double, std::is_same_v<T, float> ? 5 : 11> terms{};
  for (size_t n = 0; n < terms.size(); ++n) terms[n] = 1.0 / (2 * n + 3);
  return terms;
}();

// (exp(r) - 1 - r) / r², in powers of r.
template <typename T>
constexpr auto kExpSeries = [] {
  std::array<double, std::is_same_v<T, float> ? 7 : 12> terms{0.5};
  for (size_t n = 1; n < terms.size(); ++n) terms[n] = terms[n - 1] / (n + 2);
  return terms;
}();

// Polynomials that interpolate at Chebyshev nodes. The near one gives erf(x) / x - 1 from x², up to
// x = 1. The far one gives erfc(x) exp(x²) from (x - 2) / (x + 2), on to where erf(x) rounds to 1.
template <typename T>
struct ErfFit {
  static constexpr double kEnd = 6;
  static constexpr std::array kNear{
      0.12837916709551256,     -0.37612638903183543,   0.11283791670945006,
      -0.02686617064323777,    0.0052239776071164225,  -0.0008548325975389692,
      0.00012055294904839707,  -1.492473690741966e-05, 1.6447424703317362e-06,
      -1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10};
  static constexpr std::array kFar{
      0.25539567631050575,     -0.4271858474139579,    0.24165819424246987,
      -0.07897858101585253,    0.00373289240349224,    0.006997461747753573,
      -0.0008471431980760424,  -0.0009819773208131022, 4.3554202452705896e-05,
      0.00017436697232946864,  2.754312818566672e-05,  -2.7647305443610053e-05,
      -1.4067532694582058e-05, 1.820143195975009e-06,  3.917059299925389e-06};
};
template <>
struct ErfFit<float> {
  static constexpr double kEnd = 4;
  static constexpr std::array kNear{0.128379166,   -0.376126267,    0.112835947,   -0.026854212,
                                    0.00518908742, -0.000801686429, 7.87587506e-05};
  static constexpr std::array kFar{0.25539564,    -0.427185888, 0.241664025,
                                   -0.0789719523, 0.0035926707, 0.00683736679};
};

template <typename T>
class Forms {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  using Mask = hn::Mask<D>;
  using Limits = std::numeric_limits<T>;

 public:
  struct Result {
    V value;
    Mask valid;  // the other lanes need the scalar form
  };

  static HWY_INLINE Result Exp(V x) { return {hn::Exp(D(), x), x < All(kLargestExponent)}; }
  // Just above log √2, Highway's form cancels two bits. There it is given half of the argument.
  static HWY_INLINE Result Expm1(V x) {
    const Mask halved = hn::And(x > All(0.34), x < All(0.68));
    const V y = hn::Expm1(D(), hn::IfThenElse(halved, x * All(0.5), x));
    return {hn::CopySign(hn::IfThenElse(halved, hn::MulAdd(y, y, y + y), y), x),
            x < All(kLargestExponent)};
  }
  static HWY_INLINE Result Sigmoid(V x) {
    const auto [power, valid] = Exp(hn::Neg(x));
    return {All(1) / (All(1) + power), valid};
  }
  static HWY_INLINE Result Tanh(V x) { return Everywhere(hn::Tanh(D(), x)); }

  static HWY_INLINE Result Log(V x) { return Logarithm(x, hn::Log(D(), x)); }
  static HWY_INLINE Result Log1p(V x) { return {hn::Log1p(D(), x), IsOrdinary(x + All(1))}; }
  static HWY_INLINE Result Log2(V x) {
    const auto [exponent, fraction] = Split(x);
    return Logarithm(x, hn::MulAdd(hn::Log(D(), fraction), All(std::numbers::log2e), exponent));
  }
  // The scalar form decides what comes close to a whole number.
  static HWY_INLINE Result Log10(V x) {
    const V y = hn::Log10(D(), x);
    const Mask close = hn::Abs(y - hn::Round(y)) < hn::Abs(y) * All(4 * Limits::epsilon());
    const auto [value, valid] = Logarithm(x, y);
    return {value, hn::AndNot(close, valid)};
  }

  // Unlike `Sin` and `Cos`, Highway's `SinCos` is exact at the peaks. It has too few digits of π
  // for large arguments, and right beside a root.
  template <bool kSine>
  static HWY_INLINE Result Wave(V x) {
    V sine;
    V cosine;
    hn::SinCos(D(), x, sine, cosine);
    const V value = kSine ? hn::IfThenElse(x == All(0), x, sine) : cosine;
    return {value, hn::And(hn::Abs(x) < All(kFloat32 ? 8192 : 39000),
                           hn::Abs(value) >= hn::Abs(x) * All(0x1p-23))};
  }

  static HWY_INLINE Result Erf(V x) {
    const V size = hn::Min(hn::Abs(x), All(ErfFit<T>::kEnd));
    const V square = size * size;
    const V near = hn::MulAdd(size, Polynomial(square, ErfFit<T>::kNear), size);
    const V scaled = Polynomial((size - All(2)) / (size + All(2)), ErfFit<T>::kFar);
    const V far = hn::NegMulAdd(hn::Exp(D(), hn::Neg(square)), scaled, All(1));
    return Everywhere(hn::CopySign(hn::IfThenElse(size < All(1), near, far), x));
  }

  // A quotient that fits the significand is at most one too large, and what it leaves is exact.
  static HWY_INLINE Result Modulo(V a, V b) {
    if (HWY_NATIVE_FMA == 0) return {a, hn::MaskFalse(D())};
    const V divisor = hn::Abs(b);
    const V quotient = hn::Floor(hn::Abs(a) / divisor);
    V rest = hn::NegMulAdd(quotient, divisor, hn::Abs(a));
    rest = hn::IfThenElse(rest < All(0), rest + divisor, rest);
    const Mask wraps = hn::And(hn::Xor(a < All(0), b < All(0)), rest != All(0));
    return {hn::CopySign(hn::IfThenElse(wraps, divisor - rest, rest), b),
            hn::And(quotient < All(1 / Limits::epsilon()), hn::IsFinite(b))};
  }

  static HWY_INLINE Result Power(V x, V y) {
    const auto [size, valid] = PositivePower(hn::Abs(x), y);
    const Mask odd = hn::Not(IsWhole(y * All(0.5)));
    return {hn::IfThenElse(odd, hn::CopySign(size, x), size),
            hn::And(hn::And(valid, IsOrdinary(hn::Abs(x))), hn::Or(x > All(0), IsWhole(y)))};
  }

  // x ^ (kHalves / 2)
  template <int kHalves>
  static HWY_INLINE Result FixedPower(V x) {
    if constexpr (kHalves < 0) {
      // The reciprocal of what has overflowed or lost digits may still be in range.
      const auto [power, valid] = FixedPower<-kHalves>(x);
      const Mask extreme = hn::Or(hn::IsInf(power), hn::Abs(power) < All(Limits::min()));
      return {All(1) / power, hn::AndNot(hn::And(extreme, x != All(0)), valid)};
    } else if constexpr (kHalves % 2 == 1) {
      const V root = hn::Sqrt(x);
      return {hn::Abs(kHalves == 1 ? root : root * FixedPower<kHalves - 1>(x).value),
              x != All(-Limits::infinity())};
    } else {
      V power = x;
      for (int n = 1; n < kHalves / 2; ++n) power = power * x;
      return Everywhere(power);
    }
  }

 private:
  static constexpr bool kFloat32 = std::is_same_v<T, float>;
  // Up to here, either way, exp gives a normal number.
  static constexpr double kLargestExponent = kFloat32 ? 87 : 706;
  // The first part is so short that its products with exponents are exact.
  // NOLINTNEXTLINE(modernize-use-std-numbers)
  static constexpr double kLn2High = kFloat32 ? 0x1.62e4p-1 : 0x1.62e42feep-1;
  static constexpr double kLn2Low = kFloat32 ? 0x1.7f7d1cp-20 : 0x1.a39ef35793c76p-33;

  static HWY_INLINE V All(double value) { return hn::Set(D(), static_cast<T>(value)); }
  static HWY_INLINE Result Everywhere(V value) { return {value, hn::Not(hn::MaskFalse(D()))}; }
  static HWY_INLINE Mask IsWhole(V x) { return hn::Floor(x) == x; }
  // Positive, and away from both ends of the range.
  static HWY_INLINE Mask IsOrdinary(V x) {
    return hn::And(x >= All(Limits::min()), x < All(Limits::max() / 2));
  }

  // Horner's rule, in two chains that do not wait for each other.
  template <size_t kTerms>
  static HWY_INLINE V Polynomial(V x, const std::array<double, kTerms>& terms) {
    const V square = x * x;
    V sum = All(terms[kTerms - 1]);
    V other = All(terms[kTerms - 2]);
#pragma GCC unroll 16
    for (size_t n = kTerms - 2; n-- > 0;) {
      const V next = hn::MulAdd(sum, square, All(terms[n]));
      sum = other;
      other = next;
    }
    return hn::MulAdd(sum, x, other);
  }

  struct Parts {
    V exponent;
    V fraction;  // from √½ to √2
  };
  // Of an ordinary number.
  static HWY_INLINE Parts Split(V x) {
    const hn::RebindToUnsigned<D> bits;
    const V power = hn::And(x * All(std::numbers::sqrt2), All(Limits::infinity()));
    const auto fraction =
        hn::BitCast(bits, x) - hn::BitCast(bits, power) + hn::BitCast(bits, All(1));
    return {hn::GetExponent(power), hn::BitCast(D(), fraction)};
  }

  static HWY_INLINE Result Logarithm(V x, V value) {
    const Mask zero = x == All(0);
    return {hn::IfThenElse(zero, All(-Limits::infinity()), value), hn::Or(zero, IsOrdinary(x))};
  }

  // exp(y log x) for ordinary x. The logarithm needs more digits than the result has, so it is an
  // unevaluated sum. With x = 2^e m and s = (m - 1) / (m + 1), it is e log 2 + 2 atanh s. Only the
  // tail of that series is rounded, so y must not magnify it much.
  static HWY_INLINE Result PositivePower(V x, V y) {
    if (HWY_NATIVE_FMA == 0) return {x, hn::MaskFalse(D())};
    const auto [e, m] = Split(x);
    const V above = m + All(1);
    const V below = m - All(1);
    const V inverse = All(1) / above;
    const V s = below * inverse;
    const V s_error =
        hn::NegMulAdd(s, m - (above - All(1)), hn::NegMulAdd(s, above, below)) * inverse;
    const V square = s * s;
    const V tail = hn::MulAdd(s * square, Polynomial(square, kAtanhSeries<T>),
                              hn::MulAdd(s_error, square, s_error));
    const V head = hn::MulAdd(e, All(kLn2High / 2), s);
    const V head_error = hn::MulSub(e, All(kLn2High / 2), head) + s;
    const V twice = y + y;
    const V high = twice * head;
    const V low = hn::MulAdd(twice, hn::MulAdd(e, All(kLn2Low / 2), head_error) + tail,
                             hn::MulSub(twice, head, high));
    return {ExpOfSum(high, low),
            hn::And(hn::Abs(high) < All(kLargestExponent), hn::Abs(low) < All(1.0 / 16))};
  }

  // Until its last rounding it is within half an ulp, so it finds a result that is exact.
  static HWY_INLINE V ExpOfSum(V high, V low) {
    const V k = hn::Round((high + low) * All(std::numbers::log2e));
    const V r_high = hn::NegMulAdd(k, All(kLn2High), high);
    const V r_low = hn::NegMulAdd(k, All(kLn2Low), low);
    const V r = r_high + r_low;
    const V head = All(1) + r;
    const V errors = hn::MulAdd(r_high - r + r_low, head, All(1) - head + r);
    const V fraction = head + hn::MulAdd(r * r, Polynomial(r, kExpSeries<T>), errors);
    constexpr int kFractionBits = Limits::digits - 1;
    const V biased = k + All((int64_t{1} << kFractionBits) + Limits::max_exponent - 1);
    return fraction * hn::BitCast(D(), hn::ShiftLeft<kFractionBits>(
                                           hn::BitCast(hn::RebindToUnsigned<D>(), biased)));
  }
};

template <typename T>
HWY_NOINLINE void ApplyToLanes(CellOp op, uint64_t lanes, const T* a, const T* b, T* out) {
  for (; lanes != 0; lanes &= lanes - 1) {
    const int n = std::countr_zero(lanes);
    out[n] = ApplyCellOp(op, a[n], b[n]);
  }
}

// At most one vector of cells. A form of one argument need not know NaN.
template <typename T, CellOp kOp, auto kForm>
HWY_INLINE void ApplyToVector(const T* a, const T* b, T* out, size_t count) {
  using D = hn::ScalableTag<T>;
  const D d;
  const hn::Vec<D> x = hn::LoadN(d, a, count);
  typename Forms<T>::Result result;
  if constexpr (std::is_invocable_v<decltype(kForm), hn::Vec<D>>) {
    result = kForm(x);
    result = {hn::IfThenElse(hn::IsNaN(x), x, result.value), hn::Or(hn::IsNaN(x), result.valid)};
  } else {
    result = kForm(x, hn::LoadN(d, b, count));
  }
  hn::StoreN(result.value, d, out, count);
  const uint64_t left = ~hn::BitsFromMask(d, result.valid) & ((uint64_t{1} << count) - 1);
  if (left != 0) [[unlikely]]
    ApplyToLanes(kOp, left, a, b, out);
}

template <typename T, CellOp kOp, auto kForm>
void ApplyForm(const T* a, const T* b, const T* /*c*/, T* out, int64_t count) {
  constexpr int64_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());
  if (ArityOf(kOp) == 1) b = a;
  int64_t at = 0;
  for (; at + kLanes <= count; at += kLanes)
    ApplyToVector<T, kOp, kForm>(a + at, b + at, out + at, kLanes);
  if (at < count) ApplyToVector<T, kOp, kForm>(a + at, b + at, out + at, count - at);
}

template <typename T>
StripKernel<T> FindForm(CellOp op) {
  using enum CellOp;
  using F = Forms<T>;
  // clang-format off
  switch (op) {
    case kExp:     return ApplyForm<T, kExp, F::Exp>;
    case kExpm1:   return ApplyForm<T, kExpm1, F::Expm1>;
    case kLog:     return ApplyForm<T, kLog, F::Log>;
    case kLog1p:   return ApplyForm<T, kLog1p, F::Log1p>;
    case kLog2:    return ApplyForm<T, kLog2, F::Log2>;
    case kLog10:   return ApplyForm<T, kLog10, F::Log10>;
    case kSigmoid: return ApplyForm<T, kSigmoid, F::Sigmoid>;
    case kTanh:    return ApplyForm<T, kTanh, F::Tanh>;
    case kSin:     return ApplyForm<T, kSin, F::template Wave<true>>;
    case kCos:     return ApplyForm<T, kCos, F::template Wave<false>>;
    case kErf:     return ApplyForm<T, kErf, F::Erf>;
    case kModulo:  return ApplyForm<T, kModulo, F::Modulo>;
    case kPower:   return ApplyForm<T, kPower, F::Power>;
    default:       return nullptr;
  }
  // clang-format on
}

template <typename T, int... kHalves>
StripKernel<T> FindPowerAmong(T exponent) {
  StripKernel<T> kernel = FindForm<T>(CellOp::kPower);
  ((kernel = 2 * exponent == kHalves
                 ? ApplyForm<T, CellOp::kPower, Forms<T>::template FixedPower<kHalves>>
                 : kernel),
   ...);
  return kernel;
}

// The exponents that take at most three roundings.
template <typename T>
StripKernel<T> FindPower(T exponent) {
  return FindPowerAmong<T, -6, -4, -3, -2, -1, 1, 2, 3, 4, 5, 6, 8>(exponent);
}

}  // namespace
}  // namespace cuboid::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cuboid {

template <typename T>
StripKernel<T> VectorMathFor(CellOp op) {
  HWY_EXPORT_T(Targets, FindForm<T>);
  return HWY_DYNAMIC_DISPATCH_T(Targets)(op);
}

template <typename T>
StripKernel<T> PowerKernelFor(T exponent) {
  HWY_EXPORT_T(Targets, FindPower<T>);
  return HWY_DYNAMIC_DISPATCH_T(Targets)(exponent);
}

template StripKernel<float> VectorMathFor<float>(CellOp);
template StripKernel<double> VectorMathFor<double>(CellOp);
template StripKernel<float> PowerKernelFor(float);
template StripKernel<double> PowerKernelFor(double);

}  // namespace cuboid
#endif
