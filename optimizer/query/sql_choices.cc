#include <algorithm>

#include "optimizer/query/row_by_row.h"
#include "optimizer/query/sql_families.h"

namespace cuboid {

void AddChoices(std::vector<SqlFunction>& all) {
  using enum Column::Type;
  for (const Column::Type type : kAllColumnTypes)
    all.push_back({"nullif", SqlFunction::Kind::kScalar, {type, type}, type});
  // NULL spreads, as it does through the cell functions of these names. DuckDB's pass over it.
  for (const Column::Type type : {kText, kDate, kTimestamp}) {
    WithValueType(type, [&]<typename T>() {
      AddKernel(all, "greatest", {type, type}, type,
                RowByRow<T, T, T>([](T a, T b) { return std::max(a, b); }));
      AddKernel(all, "least", {type, type}, type,
                RowByRow<T, T, T>([](T a, T b) { return std::min(a, b); }));
    });
  }
}

}  // namespace cuboid
