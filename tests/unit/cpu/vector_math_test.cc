#include "cpu/vector_math.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "tests/unit/cpu/model.h"

namespace cuboid {
namespace {

template <typename T>
class VectorMathTest : public testing::Test {
 protected:
  using Limits = std::numeric_limits<T>;
  using Bits = std::conditional_t<sizeof(T) == sizeof(uint32_t), uint32_t, uint64_t>;

  static std::vector<T> Run(StripKernel<T> kernel, const std::vector<T>& a,
                            const std::vector<T>& b) {
    std::vector<T> out(a.size());
    kernel(a.data(), b.data(), nullptr, out.data(), std::ssize(a));
    return out;
  }

  // NaN, infinities and the sign of zero must match.
  static bool IsWithin(double ulps, T found, long double exact) {
    const auto rounded = static_cast<T>(exact);
    if (std::isnan(exact)) return std::isnan(found);
    if (std::signbit(found) != std::signbit(rounded)) return false;
    if (std::isinf(rounded) || exact == 0) return found == rounded;
    const int exponent = std::max(std::ilogb(exact), Limits::min_exponent - 1);
    return std::abs(found - exact) <= ulps * std::ldexp(1.0L, exponent + 1 - Limits::digits);
  }

  // On every target, and wherever in a vector a cell lies.
  static void ExpectWithin(double ulps, const auto& kernel_for, const std::vector<T>& a,
                           const std::vector<T>& b, const auto& reference) {
    std::vector<long double> exact(a.size());
    std::ranges::transform(a, b, exact.begin(), reference);
    OnEveryTarget([&] {
      const StripKernel<T> kernel = kernel_for();
      const std::vector<T> found = Run(kernel, a, b);
      for (size_t n = 0; n < a.size(); ++n) {
        T alone = 0;
        kernel(&a[n], &b[n], nullptr, &alone, 1);
        ASSERT_TRUE(IsWithin(ulps, found[n], exact[n]) && IsWithin(0, alone, found[n]))
            << std::setprecision(20) << a[n] << ", " << b[n] << " gives " << found[n] << ", or "
            << alone << " alone, not " << exact[n];
      }
    });
  }

  static void ExpectWithin(double ulps, CellOp op, const std::vector<T>& a,
                           const std::vector<T>& b) {
    SCOPED_TRACE(static_cast<int>(op));
    ExpectWithin(
        ulps, [op] { return VectorMathFor<T>(op); }, a, b,
        [op](long double x, long double y) { return ApplyCellOp(op, x, y); });
  }

  // Special numbers, the places where a form changes or ends, and their neighbours.
  static std::vector<T> Edges() {
    std::vector<T> edges{Limits::quiet_NaN()};
    for (const double edge : std::initializer_list<double>{0,
                                                           Limits::denorm_min(),
                                                           Limits::min(),
                                                           Limits::epsilon(),
                                                           0.5,
                                                           std::numbers::sqrt2,
                                                           1,
                                                           2,
                                                           3,
                                                           4,
                                                           6,
                                                           10,
                                                           87,
                                                           706,
                                                           8192,
                                                           39000,
                                                           std::log(Limits::max()),
                                                           std::log(Limits::min()),
                                                           std::log(Limits::denorm_min()),
                                                           1 / Limits::epsilon(),
                                                           std::sqrt(Limits::max()),
                                                           Limits::max() / 2,
                                                           Limits::max(),
                                                           kInfinity}) {
      for (const T x : {static_cast<T>(edge), static_cast<T>(-edge)}) {
        edges.insert(edges.end(), {x, std::nextafter(x, T{0}), std::nextafter(x, 2 * x)});
      }
    }
    return edges;
  }

  // Any bits, moderate numbers of many sizes, and numbers close to 1.
  std::vector<T> Random(int count) {
    std::vector<T> numbers;
    std::uniform_real_distribution<T> unit(-1, 1);
    for (int n = 0; n < count; n += 4) {
      numbers.push_back(std::bit_cast<T>(static_cast<Bits>(random_())));
      numbers.push_back(2 * unit(random_));
      numbers.push_back(std::ldexp(unit(random_), static_cast<int>(random_() % 24) - 7));
      numbers.push_back(1 + std::ldexp(unit(random_), -static_cast<int>(random_() % 24)));
    }
    std::ranges::replace_if(numbers, [](T x) { return std::isnan(x); }, Limits::quiet_NaN());
    std::ranges::shuffle(numbers, random_);
    return numbers;
  }

  std::vector<T> Arguments() {
    std::vector<T> numbers = Edges();
    std::ranges::copy(Random(40000), std::back_inserter(numbers));
    return numbers;
  }

  std::pair<std::vector<T>, std::vector<T>> Pairs() {
    std::pair pairs(Random(80000), Random(80000));
    for (size_t n = 0; n < pairs.second.size(); n += 3)
      pairs.second[n] = std::round(pairs.second[n]);
    for (const T a : Edges()) {
      for (const T b : Edges()) {
        pairs.first.push_back(a);
        pairs.second.push_back(b);
      }
    }
    return pairs;
  }

  std::mt19937_64 random_{1};
};

using FloatTypes = testing::Types<float, double>;
TYPED_TEST_SUITE(VectorMathTest, FloatTypes);

TYPED_TEST(VectorMathTest, FunctionsAreWithinFourUlp) {
  using enum CellOp;
  const auto x = this->Arguments();
  for (const CellOp op : {kExp, kExpm1, kLog, kLog1p, kLog2, kLog10, kTanh, kSin, kCos, kErf})
    this->ExpectWithin(4, op, x, x);
}

TYPED_TEST(VectorMathTest, SigmoidIsZeroOnceItsDenominatorOverflows) {
  const auto x = this->Arguments();
  this->ExpectWithin(
      4, [] { return VectorMathFor<TypeParam>(CellOp::kSigmoid); }, x, x,
      [](TypeParam a, TypeParam) {
        return std::isinf(std::exp(-a)) ? 0 : 1 / (1 + std::exp(-static_cast<long double>(a)));
      });
}

TYPED_TEST(VectorMathTest, WavesKeepTheirDigitsAtTheirRoots) {
  std::vector<TypeParam> x(30000);
  for (size_t n = 0; n < x.size(); ++n) x[n] = n * std::numbers::pi_v<long double> / 2;
  this->ExpectWithin(4, CellOp::kSin, x, x);
  this->ExpectWithin(4, CellOp::kCos, x, x);
}

TYPED_TEST(VectorMathTest, PowerIsWithinOneUlp) {
  const auto [x, y] = this->Pairs();
  this->ExpectWithin(1, CellOp::kPower, x, y);
}

TYPED_TEST(VectorMathTest, ConstantExponentsAgreeWithPow) {
  const auto x = this->Arguments();
  for (int halves = -8; halves <= 9; ++halves) {
    const auto exponent = static_cast<TypeParam>(halves / 2.0);
    this->ExpectWithin(
        4, [&] { return PowerKernelFor(exponent); }, x, std::vector(x.size(), exponent),
        [](long double a, long double b) { return std::pow(a, b); });
  }
}

TYPED_TEST(VectorMathTest, ModuloIsTheScalarOne) {
  const auto [x, y] = this->Pairs();
  this->ExpectWithin(
      0, [] { return VectorMathFor<TypeParam>(CellOp::kModulo); }, x, y, FlooredModulo<TypeParam>);
}

TYPED_TEST(VectorMathTest, WholePowersAndTheirLogarithmsAreExact) {
  using T = TypeParam;
  const auto expect = [](CellOp op, T a, T b, T exact) {
    ASSERT_EQ(TestFixture::Run(VectorMathFor<T>(op), {a}, {b})[0], exact) << a << ", " << b;
  };
  OnEveryTarget([&] {
    for (int64_t base = 2; base < 3000; ++base) {
      T exponent = 0;
      for (__int128_t power = 1; power >> std::numeric_limits<T>::digits == 0;
           power *= base, ++exponent) {
        expect(CellOp::kPower, base, exponent, power);
        if (base == 10) expect(CellOp::kLog10, power, 0, exponent);
      }
      expect(CellOp::kPower, base * base, 0.5, base);
    }
    for (int n = -149; n < 128; ++n) {
      expect(CellOp::kPower, 2, n, std::ldexp(T{1}, n));
      expect(CellOp::kLog2, std::ldexp(T{1}, n), 0, n);
    }
    expect(CellOp::kExp, 0, 0, 1);
    expect(CellOp::kCos, 0, 0, 1);
    expect(CellOp::kSin, std::numbers::pi / 2, 0, 1);
    expect(CellOp::kCos, std::numbers::pi, 0, -1);
    expect(CellOp::kSigmoid, 0, 0, 0.5);
    expect(CellOp::kErf, kInfinity, 0, 1);
    expect(CellOp::kTanh, -kInfinity, 0, -1);
  });
}

}  // namespace
}  // namespace cuboid
