#include "core/data/block_check.h"

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "core/base/error.h"
#include "core/data/block.h"

namespace cuboid {
namespace {

using Indices = std::span<const uint32_t>;

Error Damaged(const std::string& fault) {
  return {ErrorCode::kStorage, "a block is damaged: " + fault};
}

// How many indices stand in this relation to the one before. With no early exit, it is vectorised.
uint32_t CountSteps(Indices indices, const auto& relation) {
  uint32_t count = 0;
  for (size_t n = 1; n < indices.size(); ++n) count += relation(indices[n], indices[n - 1]) ? 1 : 0;
  return count;
}

// Rows are often short, so none is walked on its own. The columns ascend within every row if they
// fail to ascend only where a row starts; and then a row's last column is its greatest.
void CheckColumns(Indices columns, Indices offsets, int64_t cols) {
  uint32_t descents_between_rows = 0;
  bool beyond = !columns.empty() && columns.back() >= cols;
  for (size_t n = 1; n < offsets.size() && offsets[n] < columns.size(); ++n) {
    const uint32_t start = offsets[n];
    if (start == offsets[n - 1]) continue;
    descents_between_rows += columns[start] <= columns[start - 1] ? 1 : 0;
    beyond |= columns[start - 1] >= cols;
  }
  if (CountSteps(columns, std::less_equal()) != descents_between_rows)
    throw Damaged("the columns of a row do not ascend");
  if (beyond) throw Damaged("a cell lies beyond its last column");
}

template <typename T>
void CheckSparse(const Block& block) {
  const SparseView<T> view = block.sparse<T>();
  const Indices offsets(view.offsets, view.listed_rows + 1);
  if (offsets.front() != 0 || offsets.back() != block.cells() ||
      CountSteps(offsets, std::less()) > 0) {
    throw Damaged("its rows do not divide its cells among them");
  }
  if (view.row_ids != nullptr && view.listed_rows > 0) {
    const Indices rows(view.row_ids, view.listed_rows);
    if (CountSteps(rows, std::less_equal()) > 0) throw Damaged("its rows do not ascend");
    if (rows.back() >= block.shape().rows) throw Damaged("a cell lies beyond its last row");
  }
  CheckColumns(Indices(view.columns, block.cells()), offsets, block.shape().cols);
}

void CheckIndices(const Block& block) {
  if (block.kind() == Kind::kDense) return;
  WithElement(block.type(), [&]<typename T>() { CheckSparse<T>(block); });
}

std::optional<Block> AsBlock(const Buffer& object) {
  try {
    return Block::FromBuffer(object);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

void CheckBlock(const Buffer& bytes) { CheckIndices(Block::FromBuffer(bytes)); }

void CheckIfBlock(const Buffer& object) {
  if (const std::optional<Block> block = AsBlock(object)) CheckIndices(*block);
}

}  // namespace cuboid
