#include "core/task/tile_model.h"

#include <algorithm>

#include "core/task/malformed_task.h"

namespace cuboid {

double BlockBytes(Shape shape, Kind kind, ElementType type, double cells) {
  constexpr double kHeaderBytes = 64;
  const auto value_bytes = static_cast<double>(SizeOf(type));
  if (kind == Kind::kDense) return kHeaderBytes + shape.area() * value_bytes;
  const double row_bytes = std::min(static_cast<double>(shape.rows), 2 * cells) * sizeof(uint32_t);
  return kHeaderBytes + cells * (value_bytes + sizeof(uint32_t)) + row_bytes;
}

InputSize InputSize::Of(const SubmatrixRef& input) {
  InputSize size{input.shape};
  for (const SliceRef& slice : input.slices) {
    size.cells += slice.share * static_cast<double>(slice.cells);
    size.stored_bytes += slice.share * static_cast<double>(slice.bytes);
    size.is_transposed = size.is_transposed || slice.mapping.transposed;
  }
  size.is_one_block = input.slices.size() == 1 && input.slices[0].share == 1 &&
                      input.slices[0].mapping == WindowMap{Region::Of(input.shape)};
  return size;
}

void Wiring::Reads(int32_t input, InputUse use) {
  Require(IsIndex(input, std::ssize(uses)), "it reads input {} of {}", input, uses.size());
  Require(!uses[input], "it reads input {} twice", input);
  uses[input] = use;
}

void Wiring::Needs(int32_t source) const {
  Require(IsIndex(source, std::ssize(earlier)), "step {} needs step {}", earlier.size(), source);
}

BlockEstimate TileModel::Write(Shape shape, Kind kind, ElementType type, double cells,
                               double work_per_cell) {
  const bool sparse = kind == Kind::kSparse;
  const BlockEstimate block{shape, kind, type,
                            sparse ? std::min(cells, shape.area()) : shape.area()};
  cost.work += block.bytes() * kWorkPerByte +
               block.cells * (work_per_cell + (sparse ? kWorkPerSparseCell : 0));
  cost.scratch_bytes += block.bytes() * (sparse ? kSparseScratchFactor : 1);
  return block;
}

void RequireCountable(Shape shape, Kind kind) {
  // Far beyond any memory, yet so few that no count of bytes overflows.
  constexpr double kMostDenseCells = 0x1p50;
  Require(kind == Kind::kSparse || shape.area() <= kMostDenseCells, "it needs a dense {}×{} matrix",
          shape.rows, shape.cols);
}

void RequireBlock(Shape shape, Kind kind) {
  Require(IsBetween(shape.rows, 1, kMaxBlockSide) && IsBetween(shape.cols, 1, kMaxBlockSide),
          "it needs a block of {}×{}", shape.rows, shape.cols);
  RequireCountable(shape, kind);
}

void RequireShape(const char* what, Shape shape, Shape wanted) {
  Require(shape == wanted, "{} is {}×{}, not {}×{}", what, shape.rows, shape.cols, wanted.rows,
          wanted.cols);
}

void RequireKind(const char* what, const BlockEstimate& block, Kind wanted) {
  Require(block.kind == wanted, "{} is not {}", what, NameOf(wanted));
}

void RequireBroadcast(Shape shape, Shape to) {
  Require((shape.rows == to.rows || shape.rows == 1) && (shape.cols == to.cols || shape.cols == 1),
          "it broadcasts {}×{} to {}×{}", shape.rows, shape.cols, to.rows, to.cols);
}

void RequireRanking(const Ranking& ranking) {
  Require(ranking.count >= 0, "it ranks {} cells a row", ranking.count);
}

}  // namespace cuboid
