#include "core/data/row_group.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/base/bounds.h"
#include "core/base/error.h"

namespace cuboid {
namespace {

constexpr int64_t kDecodedValueBytes = sizeof(int64_t);

bool IsWholeGroup(const RowGroup& group) {
  for (int64_t column = 0; const BlockEntry& block : group.blocks) {
    const ObjectId& id = block.object.id;
    if (id.row != group.key() || id.col != column++ || block.cells != group.rows()) return false;
  }
  return IsBetween(group.rows(), 1, ColumnBlock::kMostRows);
}

}  // namespace

MatrixPtr EmptyTable(std::vector<Column> columns) {
  const Shape shape{0, std::ssize(columns)};
  return std::make_shared<const Matrix>(
      Matrix{.type = {shape},
             .table = std::make_shared<const TableSchema>(TableSchema{std::move(columns)})});
}

int64_t RowGroup::DecodedBytes(size_t column, const TableSchema& schema) const {
  const bool is_text = schema.columns[column].type == Column::Type::kText;
  return rows() * kDecodedValueBytes + (is_text ? blocks[column].bytes : 0);
}

int64_t RowGroup::DecodedBytes(const TableSchema& schema) const {
  int64_t bytes = 0;
  for (size_t column = 0; column < blocks.size(); ++column) bytes += DecodedBytes(column, schema);
  return bytes;
}

std::vector<RowGroup> RowGroupsOf(const Matrix& table) {
  const size_t width = table.table->columns.size();
  std::vector<RowGroup> groups;
  groups.reserve(table.blocks.size() / width);
  int64_t rows = 0;
  int64_t least_key = 0;
  std::span rest(table.blocks);
  for (; rest.size() >= width; rest = rest.subspan(width)) {
    const RowGroup& group = groups.emplace_back(rest.first(width), rows);
    if (!IsWholeGroup(group) || !IsBetween(group.key(), least_key, kMaxAxisLength)) break;
    least_key = group.key() + group.rows();
    rows += group.rows();
  }
  if (rest.empty() && rows == table.type.shape.rows) return groups;
  throw Error(ErrorCode::kStorage, "a table is damaged: its blocks do not make up its rows");
}

RowGroupBuilder::RowGroupBuilder(std::span<const Column> columns) {
  types_.reserve(columns.size());
  for (const Column& column : columns) {
    if (column.type == Column::Type::kText) text_columns_.push_back(types_.size());
    types_.push_back(column.type);
  }
  Take();
}

Range RowGroupBuilder::Add(std::span<const ColumnVector> columns, Range rows, int64_t most_bytes) {
  int64_t end = rows.begin;
  for (int64_t bytes = bytes_; end < rows.end && (end == rows.begin || bytes < most_bytes); ++end) {
    bytes += std::ssize(types_) * kDecodedValueBytes;
    for (const size_t column : text_columns_) bytes += std::ssize(columns[column].texts[end]);
  }
  bytes_ = 0;
  for (size_t column = 0; column < encoders_.size(); ++column) {
    encoders_[column].Add(columns[column], {rows.begin, end});
    bytes_ += encoders_[column].bytes();
  }
  rows_ += end - rows.begin;
  return {end, rows.end};
}

std::vector<ColumnEncoder> RowGroupBuilder::Take() {
  rows_ = bytes_ = 0;
  return std::exchange(encoders_, std::vector<ColumnEncoder>(types_.begin(), types_.end()));
}

}  // namespace cuboid
