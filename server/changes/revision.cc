#include "server/changes/revision.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/data/block.h"
#include "core/data/cell_walk.h"
#include "core/data/narrowing.h"
#include "optimizer/expr/algebra.h"
#include "server/session/overlay.h"

namespace cuboid {
namespace {

// Each may cost a call to a worker, to see whether the matrix has that cell.
constexpr int64_t kMostEditsAtOnce = 1 << 10;
// The coordinator holds them. Only a variable's delta, or one that grows faster than it is merged,
// comes to this.
constexpr int64_t kMostEditsInDelta = 1 << 15;

// Tells which cells a sparse matrix's blocks have. It reads a row of a block at a time.
class CellProbe {
 public:
  CellProbe(MatrixPtr matrix, ObjectReader read)
      : matrix_(std::move(matrix)), read_(std::move(read)) {}

  bool Has(int64_t row, int64_t col) {
    const Shape shape = matrix_->type.shape;
    if (row >= shape.rows || col >= shape.cols) return false;
    const auto blocks = matrix_->BlocksIn(Region::Of({1, 1}).Shifted(row, col));
    if (blocks.empty()) return false;
    const Region cells = matrix_->CellsOf(*blocks.front());
    const Region strip{{row, row + 1}, cells.cols};
    if (std::exchange(strip_, strip) != strip) {
      block_ =
          Block::FromBuffer(read_(blocks.front()->object, strip.RelativeTo(cells).rows, pool_));
    }
    return WithElement(block_->type(), [&]<typename T>() {
      const std::span columns(block_->sparse<T>().columns, block_->cells());
      return std::ranges::binary_search(columns, static_cast<uint32_t>(col - cells.cols.begin));
    });
  }

 private:
  MatrixPtr matrix_;
  ObjectReader read_;
  MemoryPool pool_;
  Region strip_;
  std::optional<Block> block_;  // that has the cells of `strip_`
};

}  // namespace

Changed Revision::Apply(MatrixSource& cells, bool deletes) const {
  const int64_t count = cells.header().stored_cells;
  if (count > kMostEditsAtOnce) return Apply(context_.Upload(cells), deletes);
  const Matrix& original = *original_.matrix;
  if (count == 0 && type_.shape == original.type.shape)
    return {context_.WithSchema(original_.matrix, schema_)};
  Edits edits;
  WalkCells(cells, [&](const Cell& cell) {
    if (!deletes && type_.element == ElementType::kFloat32) RequireFloat32Range(cell.value);
    edits.push_back({cell.row, cell.col, deletes ? std::nullopt : std::optional(cell.value)});
  });
  return {WithEdits(std::move(edits)), count};
}

Changed Revision::Apply(const MatrixPtr& cells, bool deletes) const {
  const auto count = static_cast<int64_t>(cells->cells());
  if (count <= kMostEditsAtOnce)
    return Apply(*context_.Download(MakeSource(cells, "the changed cells")), deletes);
  const MatrixPtr next =
      Overlay(context_.driver().Merged(original_.matrix, original_.name), original_.name, type_,
              deletes ? Patch{.deleted = cells} : Patch{cells}, context_);
  return {context_.WithSchema(next, schema_), count};
}

MatrixPtr Revision::WithEdits(Edits edits) const {
  MatrixPtr original = original_.matrix;
  if (original->delta && original->delta->size() >= kMostEditsInDelta)
    original = context_.driver().Merged(original, original_.name);
  Matrix next = *context_.EnsureReplicated(original);
  Delta delta = next.delta ? *next.delta : Delta{next.type.shape, next.cells()};
  if (type_.kind == Kind::kSparse) delta.cells += static_cast<double>(Growth(next, edits));
  delta.Append(std::move(edits));
  next.type = type_;
  next.schema = schema_;
  next.delta = std::make_shared<const Delta>(std::move(delta));
  const MatrixPtr matrix = std::make_shared<const Matrix>(std::move(next));
  context_.driver().Watch(matrix);
  return matrix;
}

int64_t Revision::Growth(const Matrix& matrix, const Edits& edits) const {
  CellProbe blocks(std::make_shared<const Matrix>(BaseOf(matrix)),
                   context_.driver().retry_runner().ReaderFor(original_.name));
  int64_t growth = 0;
  for (const auto& [row, col, value] : edits) {
    if (!value) {
      --growth;
      continue;
    }
    const Edit* earlier = matrix.delta ? matrix.delta->Find(row, col) : nullptr;
    growth += (earlier != nullptr ? earlier->value.has_value() : blocks.Has(row, col)) ? 0 : 1;
  }
  return growth;
}

}  // namespace cuboid
