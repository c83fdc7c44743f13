#include "server/changes/table_changes.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "core/base/check.h"
#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/data/conversion.h"

namespace cuboid {
namespace {

ColumnVector AllNull(Column::Type type, int64_t rows) {
  ColumnVector column{.present = std::vector<uint8_t>(rows)};
  WithValueType(type, [&]<typename T>() { column.values<T>().resize(rows); });
  return column;
}

ColumnVector AsColumnStores(const ColumnVector& values, int64_t rows, Column::Type from,
                            const Column& column) {
  if (from == column.type) return values;
  ColumnBuilder builder(column.type);
  try {
    for (int64_t row = 0; row < rows; ++row) {
      if (!values.IsNull(row) && !IsConvertible(from, column.type)) {
        throw Error(ErrorCode::kArgument,
                    Format("cannot convert {} to {}", NameOf(from), NameOf(column.type)));
      }
      builder.Add(Converted(values.At(row), from, column.type, /*may_round=*/false));
    }
  } catch (const Error& error) {
    throw Error(error.code(), Format("in the column {}, {}", column.name, error.what()),
                error.hint());
  }
  return builder.Finish();
}

// Rewrites the row groups in which a query has found rows, and keeps the others.
class GroupEditor {
 public:
  // It rewrites these columns.
  GroupEditor(const TableReader& table, std::vector<size_t> columns, TableWriter& next)
      : table_(table), columns_(std::move(columns)), next_(next), group_(table.groups().begin()) {}
  GroupEditor(const GroupEditor&) = delete;
  GroupEditor& operator=(const GroupEditor&) = delete;
  virtual ~GroupEditor() = default;

  int64_t Apply(TableSource& found) {
    int64_t count = 0;
    found.Scan([&](const Batch& batch) {
      for (int64_t at = 0; at < batch.rows;) at = ApplyRun(batch, at);
      count += batch.rows;
    });
    while (group_ != table_.groups().end()) NextGroup();
    return count;
  }

 protected:
  const RowGroup& group() const { return *group_; }
  const std::vector<size_t>& columns() const { return columns_; }
  TableWriter& next() const { return next_; }

 private:
  // The rows of a group that is rewritten come to these in order, and then its end.
  virtual void Pass(const Batch& old, Range rows) = 0;
  virtual void Change(const Batch& found, Range rows) = 0;
  virtual void EndGroup() = 0;

  // Takes the rows from `at` on that follow each other in one group, and tells where they end.
  int64_t ApplyRun(const Batch& found, int64_t at) {
    const std::vector<int64_t>& numbers = found.columns.front().integers;
    CUBOID_CHECK(numbers[at] >= group_->first_row + next_row_ && numbers[at] < table_.rows());
    while (numbers[at] >= group_->first_row + group_->rows()) NextGroup();
    PassUpTo(numbers[at] - group_->first_row);
    const int64_t most = std::min(found.rows, at + group_->rows() - next_row_);
    int64_t end = at + 1;
    while (end < most && numbers[end] == numbers[end - 1] + 1) ++end;
    Change(found, {at, end});
    next_row_ += end - at;
    return end;
  }

  void PassUpTo(int64_t row) {
    if (row == next_row_) return;
    if (!old_) old_ = table_.Fetch(*group_, columns_);
    Pass(*old_, {std::exchange(next_row_, row), row});
  }

  void NextGroup() {
    if (next_row_ == 0) {
      next_.Keep(*group_);
    } else {
      PassUpTo(group_->rows());
      EndGroup();
    }
    ++group_;
    next_row_ = 0;
    old_.reset();
  }

  const TableReader& table_;
  std::vector<size_t> columns_;
  TableWriter& next_;
  std::vector<RowGroup>::const_iterator group_;
  int64_t next_row_ = 0;  // in that group
  std::optional<Batch> old_;
};

class RowDeleter final : public GroupEditor {
 public:
  using GroupEditor::GroupEditor;

 private:
  void Pass(const Batch& old, Range rows) override { next().Add(old, rows); }
  void Change(const Batch& /*found*/, Range /*rows*/) override {}
  void EndGroup() override {}
};

// A group whose texts grow far beyond the limit is split.
class RowUpdater final : public GroupEditor {
 public:
  RowUpdater(const TableReader& table, std::vector<size_t> columns, std::span<const Column> set,
             TableWriter& next)
      : GroupEditor(table, std::move(columns), next),
        schema_(*table.table()->table),
        values_(set) {}

 private:
  void Pass(const Batch& old, Range rows) override { Add(old.columns, rows); }
  void Change(const Batch& found, Range rows) override {
    Add(std::span(found.columns).subspan(1), rows);
  }
  void EndGroup() override {
    Write();
    written_ = 0;
  }

  // What the new values of one group may take.
  int64_t Room() const {
    int64_t others = group().DecodedBytes(schema_);
    for (const size_t column : columns()) others -= group().DecodedBytes(column, schema_);
    const int64_t full = next().limits().bytes;
    return std::max(3 * full - others, full / 4);
  }

  void Add(std::span<const ColumnVector> values, Range rows) {
    if (values_.rows() == 0) room_ = Room();
    while (!rows.empty()) {
      if (values_.bytes() >= room_) Write();
      rows = values_.Add(values, rows, room_);
    }
  }

  void Write() {
    const Range rows{written_, written_ + values_.rows()};
    next().Keep(group(), rows, columns(), values_.Take());
    written_ = rows.end;
  }

  const TableSchema& schema_;
  RowGroupBuilder values_;
  int64_t room_ = 0;
  int64_t written_ = 0;  // rows of the group
};

}  // namespace

int64_t InsertRows(const TableReader& table, std::span<const size_t> columns, TableSource& source,
                   TableWriter& next) {
  for (const RowGroup& group : table.groups()) next.Keep(group);
  const std::vector<Column>& all = table.columns();
  std::vector<std::optional<size_t>> origins(all.size());
  bool fits = columns.size() == all.size();
  for (size_t n = 0; n < columns.size(); ++n) {
    origins[columns[n]] = n;
    fits = fits && columns[n] == n && source.columns()[n].type == all[n].type;
  }
  const auto fitted = [&](const Batch& batch) {
    Batch result{batch.rows};
    result.columns.reserve(all.size());
    for (size_t n = 0; n < all.size(); ++n) {
      const std::optional<size_t> origin = origins[n];
      result.columns.push_back(origin ? AsColumnStores(batch.columns[*origin], batch.rows,
                                                       source.columns()[*origin].type, all[n])
                                      : AllNull(all[n].type, batch.rows));
    }
    return result;
  };
  int64_t count = 0;
  source.Scan([&](const Batch& batch) {
    fits ? next.Add(batch, {0, batch.rows}) : next.Add(fitted(batch), {0, batch.rows});
    count += batch.rows;
  });
  return count;
}

int64_t UpdateRows(const TableReader& table, TableSource& found, TableWriter& next) {
  const std::vector<Column>& all = table.columns();
  const std::span set = std::span(found.columns()).subspan(1);
  std::vector<size_t> columns;
  columns.reserve(set.size());
  for (const Column& column : set) columns.push_back(std::ranges::find(all, column) - all.begin());
  CUBOID_CHECK(std::ranges::max(columns) < all.size());
  return RowUpdater(table, std::move(columns), set, next).Apply(found);
}

int64_t DeleteRows(const TableReader& table, TableSource& found, TableWriter& next) {
  std::vector<size_t> all(table.columns().size());
  std::iota(all.begin(), all.end(), 0);
  return RowDeleter(table, std::move(all), next).Apply(found);
}

}  // namespace cuboid
