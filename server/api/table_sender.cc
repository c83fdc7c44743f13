#include "server/api/table_sender.h"

#include <algorithm>
#include <deque>

#include "core/data/conversion.h"
#include "proto/packed_cells.h"
#include "proto/table_values.h"

namespace cuboid {
namespace {

constexpr int64_t kCornersInWholeTable = 20;

// Gathers rows into messages.
class TableMessages {
 public:
  TableMessages(std::span<const Column> columns, ClientStream& client)
      : columns_(columns), client_(client), table_(*response_.mutable_table()) {
    for (const Column& column : columns) {
      table_.add_columns(column.name);
      table_.add_types(WireTypeOf(column.type));
    }
    table_.set_more(true);
  }

  void Add(const Batch& batch, Range rows) {
    constexpr int64_t kValueBytes = 12;
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      v1::Table::Row& added = *table_.add_rows();
      for (size_t n = 0; n < columns_.size(); ++n) {
        v1::Value& value = *added.add_values();
        if (!batch.columns[n].IsNull(row)) Set(batch.columns[n], row, columns_[n].type, value);
        bytes_ += kValueBytes + std::ssize(value.text());
      }
      if (bytes_ >= kMessageBytes) Flush();
    }
  }

  void Skip(int64_t rows) {
    Flush();
    table_.set_skipped_rows(rows);
  }

  void Finish() {
    table_.set_more(false);
    Flush();
  }

 private:
  static void Set(const ColumnVector& column, int64_t row, Column::Type type, v1::Value& value) {
    if (type == Column::Type::kNumber) {
      value.set_number(column.numbers[row]);
    } else if (type == Column::Type::kText) {
      value.set_text(column.texts[row]);
    } else if (type == Column::Type::kInteger || type == Column::Type::kBoolean) {
      value.set_integer(column.integers[row]);
    } else {
      value.set_text(TextOf(column.integers[row], type));
    }
  }

  void Flush() {
    client_.Write(response_);
    table_.clear_rows();
    table_.clear_skipped_rows();
    bytes_ = 0;
  }

  std::span<const Column> columns_;
  ClientStream& client_;
  v1::Response response_;
  v1::Table& table_;
  int64_t bytes_ = 0;
};

void SendEnds(TableSource& table, int64_t corner_size, TableMessages& out) {
  int64_t count = 0;
  std::deque<Batch> tail;  // with the rows that may turn out to be the last
  int64_t tail_start = 0;
  const auto first_of_end = [&] {
    return count > kCornersInWholeTable * corner_size ? count - corner_size : corner_size;
  };
  table.Scan([&](const Batch& batch) {
    out.Add(batch, {0, std::min(corner_size - count, batch.rows)});
    count += batch.rows;
    tail.push_back(batch);
    for (; !tail.empty() && tail_start + tail.front().rows <= first_of_end(); tail.pop_front())
      tail_start += tail.front().rows;
  });
  if (first_of_end() > corner_size) out.Skip(first_of_end() - corner_size);
  for (const Batch& batch : tail) {
    out.Add(batch, {std::max<int64_t>(first_of_end() - tail_start, 0), batch.rows});
    tail_start += batch.rows;
  }
}

}  // namespace

void SendRows(TableSource& table, int64_t corner_size, ClientStream& client) {
  TableMessages out(table.columns(), client);
  if (corner_size > 0) {
    SendEnds(table, corner_size, out);
  } else {
    table.Scan([&](const Batch& batch) { out.Add(batch, {0, batch.rows}); });
  }
  out.Finish();
}

}  // namespace cuboid
