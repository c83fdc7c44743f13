#pragma once

// A matrix as a map from positions to values: the model against which the kernels are checked.

#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <random>
#include <utility>
#include <vector>

#include "core/data/block.h"
#include "core/data/submatrix.h"

namespace cuboid {

inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr std::array kKinds{Kind::kDense, Kind::kSparse};
inline constexpr std::array kTypes{ElementType::kFloat64, ElementType::kFloat32};
inline constexpr Shape kHugeShape{kMaxBlockSide, kMaxBlockSide};

struct Model {
  Shape shape;
  std::map<std::pair<int64_t, int64_t>, double> cells;

  static Model Of(const Block& block);

  // Zero where there is no cell.
  double At(int64_t row, int64_t col) const;
  Model Window(const Region& window) const;
  Model Transposed() const;
  // The cells that a block of this kind holds after arithmetic: all, or those that are not zero.
  Model As(Kind kind) const;
  Block ToBlock(Kind kind, ElementType type, MemoryPool& pool) const;
};

// Whether the block is well formed and holds exactly these cells. NaN equals NaN.
testing::AssertionResult Holds(const Block& block, Kind kind, ElementType type,
                               const Model& expected, double tolerance = 0);

// Runs `body` once for each instruction set that this processor has.
void OnEveryTarget(const std::function<void()>& body);

class KernelTest : public testing::Test {
 protected:
  // Each kernel gives back all the memory that it takes.
  void TearDown() override { EXPECT_EQ(pool_.used_bytes(), 0); }

  // Both ends are included.
  int64_t Between(int64_t low, int64_t high);
  bool Chance(double probability);
  Kind AnyKind() { return kKinds.at(Between(0, 1)); }
  ElementType AnyType() { return kTypes.at(Between(0, 1)); }
  Shape AnyShape(int64_t longest) { return {Between(1, longest), Between(1, longest)}; }

  // Small integers, zero among them, so that sums and products are exact in either type.
  Model RandomModel(Shape shape, double density);
  // Replaces about this share of the cells by NaN and infinities.
  Model WithNonFinite(Model model, double share);

  // Cuts the shape at random, again and again, into about `count` regions in no order.
  std::vector<Region> RandomRegions(Shape shape, int count);
  // The model as slices of this kind and of any type and orientation. Each is a window of a larger
  // block that has other numbers round it. Regions without cells get no slice.
  Submatrix RandomSubmatrix(const Model& model, Kind kind, int slices);

  // Small enough that anything which grows with the side of a huge block fails.
  MemoryPool pool_{64 << 20};
  std::mt19937_64 random_{1};
};

}  // namespace cuboid
