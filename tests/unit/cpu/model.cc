#include "tests/unit/cpu/model.h"

#include <hwy/targets.h>

#include <algorithm>
#include <cmath>

#include "core/data/sparse_builder.h"

namespace cuboid {

Model Model::Of(const Block& block) {
  Model model{block.shape(), {}};
  // A cell that comes out of order, or twice, fails the test.
  const auto append = [&](int64_t row, int64_t col, double value) {
    const std::pair position{row, col};
    EXPECT_TRUE(model.cells.empty() || model.cells.rbegin()->first < position);
    model.cells.emplace_hint(model.cells.end(), position, value);
  };
  WithElement(block.type(), [&]<typename T>() {
    if (block.kind() == Kind::kDense) {
      const DenseView<const T> view = block.dense<T>();
      for (int64_t i = 0; i < view.rows; ++i) {
        for (int64_t j = 0; j < view.cols; ++j) append(i, j, view.Row(i)[j]);
      }
      return;
    }
    const SparseView<T> view = block.sparse<T>();
    for (int64_t n = 0; n < view.listed_rows; ++n) {
      for (uint32_t c = view.offsets[n]; c < view.offsets[n + 1]; ++c) {
        append(view.RowId(n), view.columns[c], view.values[c]);
      }
    }
  });
  return model;
}

double Model::At(int64_t row, int64_t col) const {
  const auto cell = cells.find({row, col});
  return cell == cells.end() ? 0 : cell->second;
}

Model Model::Window(const Region& window) const {
  Model part{window.shape(), {}};
  for (const auto& [at, value] : cells) {
    if (window.rows.Contains(at.first) && window.cols.Contains(at.second)) {
      part.cells[{at.first - window.rows.begin, at.second - window.cols.begin}] = value;
    }
  }
  return part;
}

Model Model::Transposed() const {
  Model flipped{shape.Transposed(), {}};
  for (const auto& [at, value] : cells) flipped.cells[{at.second, at.first}] = value;
  return flipped;
}

Model Model::As(Kind kind) const {
  Model model = *this;
  if (kind == Kind::kSparse) {
    std::erase_if(model.cells, [](const auto& cell) { return cell.second == 0; });
    return model;
  }
  for (int64_t i = 0; i < shape.rows; ++i) {
    for (int64_t j = 0; j < shape.cols; ++j) model.cells.try_emplace({i, j}, 0);
  }
  return model;
}

Block Model::ToBlock(Kind kind, ElementType type, MemoryPool& pool) const {
  return WithElement(type, [&]<typename T>() {
    if (kind == Kind::kSparse) {
      SparseBuilder<T> builder(shape, pool);
      for (const auto& [at, value] : cells) builder.Add(at.first, at.second, static_cast<T>(value));
      return std::move(builder).Finish();
    }
    Block block = Block::Zeros(shape, type, pool);
    for (const auto& [at, value] : cells) {
      block.mutable_dense<T>().Row(at.first)[at.second] = static_cast<T>(value);
    }
    return block;
  });
}

testing::AssertionResult Holds(const Block& block, Kind kind, ElementType type,
                               const Model& expected, double tolerance) {
  if (block.kind() != kind || block.type() != type || block.shape() != expected.shape) {
    return testing::AssertionFailure()
           << "the block is " << NameOf(block.kind()) << ' ' << NameOf(block.type()) << ' '
           << block.shape().rows << 'x' << block.shape().cols;
  }
  const Model actual = Model::Of(block);
  for (const auto& [at, value] : expected.cells) {
    const auto cell = actual.cells.find(at);
    if (cell == actual.cells.end()) {
      return testing::AssertionFailure() << testing::PrintToString(at) << " is absent";
    }
    const double found = cell->second;
    const bool same = found == value || (std::isnan(found) && std::isnan(value));
    if (!same && !(std::abs(found - value) <= tolerance)) {
      return testing::AssertionFailure()
             << testing::PrintToString(at) << " is " << found << ", not " << value;
    }
  }
  if (actual.cells.size() != expected.cells.size()) {
    return testing::AssertionFailure()
           << actual.cells.size() << " cells instead of " << expected.cells.size();
  }
  return testing::AssertionSuccess();
}

void OnEveryTarget(const std::function<void()>& body) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    // Everything better is withdrawn. A target that the kernels skip falls back to the next.
    hwy::SetSupportedTargetsForTest(~(target - 1) & hwy::SupportedTargets());
    body();
    hwy::SetSupportedTargetsForTest(0);
  }
}

int64_t KernelTest::Between(int64_t low, int64_t high) {
  return std::uniform_int_distribution(low, high)(random_);
}

bool KernelTest::Chance(double probability) {
  return std::bernoulli_distribution(probability)(random_);
}

Model KernelTest::RandomModel(Shape shape, double density) {
  Model model{shape, {}};
  for (int64_t i = 0; i < shape.rows; ++i) {
    for (int64_t j = 0; j < shape.cols; ++j) {
      if (Chance(density)) model.cells[{i, j}] = static_cast<double>(Between(-4, 4));
    }
  }
  return model;
}

Model KernelTest::WithNonFinite(Model model, double share) {
  for (auto& [at, value] : model.cells) {
    if (Chance(share)) value = std::array{kNan, kInfinity, -kInfinity}.at(Between(0, 2));
  }
  return model;
}

std::vector<Region> KernelTest::RandomRegions(Shape shape, int count) {
  std::vector regions{Region::Of(shape)};
  for (int cuts = 1; cuts < count; ++cuts) {
    Region& first = regions[Between(0, std::ssize(regions) - 1)];
    Region second = first;
    Range Region::* const axis = Chance(0.5) ? &Region::rows : &Region::cols;
    if ((first.*axis).size() < 2) continue;
    const int64_t cut = Between((first.*axis).begin + 1, (first.*axis).end - 1);
    (first.*axis).end = (second.*axis).begin = cut;
    regions.push_back(second);
  }
  std::ranges::shuffle(regions, random_);
  return regions;
}

Submatrix KernelTest::RandomSubmatrix(const Model& model, Kind kind, int slices) {
  Submatrix submatrix{model.shape, {}};
  for (const Region& region : RandomRegions(model.shape, slices)) {
    const bool transposed = Chance(0.5);
    const Model part = transposed ? model.Window(region).Transposed() : model.Window(region);
    if (part.cells.empty()) continue;
    const auto margin = [&](int64_t side) {
      return side + 2 <= kMaxBlockSide ? Between(0, 1) : int64_t{0};
    };
    const auto [rows, cols] = part.shape;
    const Region window = Region::Of(part.shape).Shifted(margin(rows), margin(cols));
    Model framed{{window.rows.end + margin(rows), window.cols.end + margin(cols)}, {}};
    for (const auto& [at, value] : part.cells) {
      const int64_t row = at.first + window.rows.begin;
      const int64_t col = at.second + window.cols.begin;
      framed.cells[{row, col}] = value;
      if (window.rows.begin > 0) framed.cells[{0, col}] = 99;
      if (window.cols.begin > 0) framed.cells[{row, 0}] = 99;
      if (window.rows.end < framed.shape.rows) framed.cells[{window.rows.end, col}] = 99;
      if (window.cols.end < framed.shape.cols) framed.cells[{row, window.cols.end}] = 99;
    }
    submatrix.slices.push_back({framed.ToBlock(kind, AnyType(), pool_),
                                {window, transposed, region.rows.begin, region.cols.begin}});
  }
  return submatrix;
}

}  // namespace cuboid
