#include "core/data/block_check.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "core/base/error.h"
#include "core/data/block.h"
#include "core/data/strips.h"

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

// That `bytes` are packed arrays of these sizes.
void CheckPacking(std::span<const std::byte> bytes, std::initializer_list<int64_t> sizes) {
  for (const int64_t size : sizes) {
    const std::optional<PackedArray> array = PackedArray::Checked(bytes, size);
    if (!array) throw Damaged("its packed numbers cannot be read");
    bytes = bytes.subspan(array->end() - bytes.data());
  }
  if (!bytes.empty()) throw Damaged("its packed numbers end too soon");
}

// Whether `holds` for each piece of the array. Neighbours have an entry in common.
bool AllPieces(ArrayReader<uint32_t>& reader, const auto& holds) {
  const int64_t size = reader.array().size;
  for (int64_t first = 0; first < size; first += PackedArray::kFrameSize) {
    if (!holds(reader.Read(
            {std::max<int64_t>(first - 1, 0), std::min(first + PackedArray::kFrameSize, size)})))
      return false;
  }
  return true;
}

uint32_t EntryOf(ArrayReader<uint32_t>& reader, int64_t n) { return reader.Read({n, n + 1})[0]; }

template <typename T>
void CheckPackedValues(const Block& block) {
  const BlockHeader& header = block.header();
  CheckPacking(block.pieces()[0].subspan(sizeof header + header.dictionary_size * sizeof(T)),
               {header.cells});
  if (header.dictionary_size == 0) return;
  ArrayReader<uint32_t> places({header.cells, nullptr, block.stored_values<T>().packed},
                               block.pool());
  const auto are_listed = [&](Indices piece) {
    return std::ranges::max(piece) < header.dictionary_size;
  };
  if (!AllPieces(places, are_listed)) throw Damaged("a value is not in its dictionary");
}

void CheckRows(const Block& block) {
  const StoredIndices indices = block.stored_indices();
  ArrayReader offsets(indices.offsets, block.pool());
  if (EntryOf(offsets, 0) != 0 ||
      !AllPieces(offsets, [](Indices piece) { return CountSteps(piece, std::less()) == 0; }) ||
      EntryOf(offsets, indices.offsets.size - 1) != block.cells())
    throw Damaged("its rows do not divide its cells among them");
  if (indices.row_ids.size == 0) return;
  ArrayReader rows(indices.row_ids, block.pool());
  // A row is sought by the least id of each frame.
  if (!AllPieces(rows, [](Indices piece) { return CountSteps(piece, std::less_equal()) == 0; }) ||
      !indices.row_ids.packed.FramesStartAtLeast())
    throw Damaged("its rows do not ascend");
  if (EntryOf(rows, indices.row_ids.size - 1) >= block.shape().rows)
    throw Damaged("a cell lies beyond its last row");
}

template <typename T>
void CheckSparse(const Block& block) {
  const BlockHeader& header = block.header();
  if (header.packs_values()) CheckPackedValues<T>(block);
  if (header.packs_indices())
    CheckPacking(block.pieces()[1], {header.cells, header.listed_rows + 1, header.row_id_count()});
  CheckRows(block);
  ForEachStrip<T>(block, Reading::kColumns, [&](const Strip<T>& strip) {
    CheckColumns(Indices(strip.view.columns, strip.cells().size()),
                 Indices(strip.view.offsets, strip.listed.size() + 1), header.cols);
  });
}

std::optional<Block> AsBlock(const Buffer& object) {
  try {
    return Block::FromBuffer(object);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

void CheckIndices(const Block& block) {
  if (block.kind() == Kind::kDense) return;
  WithElement(block.type(), [&]<typename T>() { CheckSparse<T>(block); });
}

void CheckBlock(const Buffer& bytes) { CheckIndices(Block::FromBuffer(bytes)); }

void CheckIfBlock(const Buffer& object) {
  if (const std::optional<Block> block = AsBlock(object)) CheckIndices(*block);
}

}  // namespace cuboid
