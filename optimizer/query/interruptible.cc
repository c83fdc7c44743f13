#include "optimizer/query/interruptible.h"

#include <algorithm>

namespace cuboid {
namespace {

constexpr size_t kMostTextBytesAtOnce = 512 << 10;

size_t TextBytesIn(const Batch& batch) {
  size_t bytes = 0;
  for (const ColumnVector& column : batch.columns) {
    for (const std::string_view text : column.texts) bytes += text.size();
  }
  return bytes;
}

// Its texts are the batch's.
Batch RowOfBatch(const Batch& batch, std::span<const Column::Type> types, int64_t row) {
  Batch single{1, std::vector<ColumnVector>(types.size())};
  for (size_t n = 0; n < types.size(); ++n) {
    if (batch.columns[n].IsNull(row)) single.columns[n].present = {0};
    WithValueType(types[n], [&]<typename T>() {
      single.columns[n].values<T>().push_back(batch.columns[n].values<T>()[row]);
    });
  }
  return single;
}

}  // namespace

Kernel Interruptible(const SqlProgram::Function& function, const CancellationPoint& cancellation) {
  if (std::ranges::count(function.parameters, Column::Type::kText) == 0) return function.kernel;
  return [function, &cancellation](const Batch& arguments, ColumnVector& result) {
    if (TextBytesIn(arguments) <= kMostTextBytesAtOnce) {
      function.kernel(arguments, result);
      return;
    }
    ColumnBuilder values(function.result);
    for (int64_t row = 0; row < arguments.rows; ++row) {
      cancellation();
      ColumnVector value;
      function.kernel(RowOfBatch(arguments, function.parameters, row), value);
      values.Add(value.At(0));
    }
    result = values.Finish();
  };
}

}  // namespace cuboid
