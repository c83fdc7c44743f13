#include "relational/duckdb/vectors.h"

#include <algorithm>
#include <span>
#include <string>

#include "core/base/error.h"
#include "core/exchange/sql_program.h"
#include "relational/duckdb/handle.h"

namespace cuboid::duck {
namespace {

constexpr size_t kInlineBytes = sizeof(duckdb_string_t{}.value.inlined.inlined);

// Calls `visit.operator()<Theirs, Ours>()` with the C++ types of a column that is not text.
void WithPlainTypes(Column::Type type, const auto& visit) {
  if (type == Column::Type::kNumber) {
    visit.template operator()<double, double>();
  } else if (type == Column::Type::kBoolean) {
    visit.template operator()<uint8_t, int64_t>();
  } else if (type == Column::Type::kDate) {
    visit.template operator()<int32_t, int64_t>();
  } else {
    visit.template operator()<int64_t, int64_t>();
  }
}

void ReadValidity(duckdb_vector vector, int64_t rows, std::vector<uint8_t>& present) {
  const uint64_t* bits = duckdb_vector_get_validity(vector);
  present.resize(bits != nullptr ? rows : 0);
  for (size_t n = 0; n < present.size(); ++n) present[n] = bits[n / 64] >> (n % 64) & 1;
}

void WriteValidity(std::span<const uint8_t> present, duckdb_vector vector) {
  duckdb_vector_ensure_validity_writable(vector);
  uint64_t* bits = duckdb_vector_get_validity(vector);
  for (size_t n = 0; n < present.size(); ++n)
    bits[n / 64] &= ~(uint64_t{present[n] == 0} << (n % 64));
}

void ReadTexts(const duckdb_string_t* strings, int64_t rows, ColumnVector& column) {
  column.texts.resize(rows);
  for (int64_t n = 0; n < rows; ++n) {
    const auto& string = strings[n].value;
    const size_t size = column.IsNull(n) ? 0 : string.inlined.length;
    column.texts[n] = {size <= kInlineBytes ? string.inlined.inlined : string.pointer.ptr, size};
  }
}

void WriteTexts(std::span<const std::string_view> texts, duckdb_vector vector) {
  auto* strings = static_cast<duckdb_string_t*>(duckdb_vector_get_data(vector));
  for (size_t n = 0; n < texts.size(); ++n) {
    const std::string_view text = texts[n];
    if (text.size() > kInlineBytes) {
      duckdb_unsafe_vector_assign_string_element_len(vector, n, text.data(), text.size());
      continue;
    }
    auto& inlined = strings[n].value.inlined = {static_cast<uint32_t>(text.size())};
    std::ranges::copy(text, inlined.inlined);
  }
}

}  // namespace

duckdb_type DuckTypeOf(Column::Type type) {
  // clang-format off
  switch (type) {
    case Column::Type::kNumber:    return DUCKDB_TYPE_DOUBLE;
    case Column::Type::kInteger:   return DUCKDB_TYPE_BIGINT;
    case Column::Type::kText:      return DUCKDB_TYPE_VARCHAR;
    case Column::Type::kBoolean:   return DUCKDB_TYPE_BOOLEAN;
    case Column::Type::kDate:      return DUCKDB_TYPE_DATE;
    case Column::Type::kTimestamp: return DUCKDB_TYPE_TIMESTAMP;
  }
  // clang-format on
  return DUCKDB_TYPE_INVALID;
}

void ReadVector(duckdb_vector vector, int64_t rows, Column::Type type, ColumnVector& column) {
  const LogicalType actual(duckdb_vector_get_column_type(vector));
  if (duckdb_get_type_id(actual.get()) != DuckTypeOf(type))
    throw Error(ErrorCode::kInternal, "DuckDB gave no " + std::string(SqlTypeOf(type)));
  ReadValidity(vector, rows, column.present);
  const void* data = duckdb_vector_get_data(vector);
  if (type == Column::Type::kText) {
    ReadTexts(static_cast<const duckdb_string_t*>(data), rows, column);
    return;
  }
  WithPlainTypes(type, [&]<typename Theirs, typename Ours>() {
    const auto* values = static_cast<const Theirs*>(data);
    column.values<Ours>().assign(values, values + rows);
  });
}

void WriteVector(const ColumnVector& column, Range rows, Column::Type type, duckdb_vector vector) {
  const auto slice = [&](const auto& all) {
    return std::span(all).subspan(rows.begin, rows.size());
  };
  if (!column.present.empty()) WriteValidity(slice(column.present), vector);
  if (type == Column::Type::kText) {
    WriteTexts(slice(column.texts), vector);
    return;
  }
  WithPlainTypes(type, [&]<typename Theirs, typename Ours>() {
    std::ranges::copy(slice(column.values<Ours>()),
                      static_cast<Theirs*>(duckdb_vector_get_data(vector)));
  });
}

}  // namespace cuboid::duck
