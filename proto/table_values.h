#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "core/data/table.h"
#include "cuboid/v1/cuboid.pb.h"

// The values and types of tables and parameters in the public protocol, for both of its ends.
namespace cuboid {

inline void Encode(const Datum& datum, v1::Value& value) {
  if (const auto* number = std::get_if<double>(&datum)) value.set_number(*number);
  if (const auto* text = std::get_if<std::string>(&datum)) value.set_text(*text);
  if (const auto* integer = std::get_if<int64_t>(&datum)) value.set_integer(*integer);
}

inline Datum DatumOf(const v1::Value& value) {
  if (value.has_number()) return value.number();
  if (value.has_integer()) return value.integer();
  return value.has_text() ? Datum(value.text()) : Datum();
}

inline v1::Table::Type WireTypeOf(Column::Type type) {
  static_assert(static_cast<int>(Column::Type::kTimestamp) + 1 == v1::Table::TIMESTAMP);
  return static_cast<v1::Table::Type>(static_cast<int>(type) + 1);
}

// Nothing if it is UNTYPED, or from a later release.
inline std::optional<Column::Type> ColumnTypeOf(int wire_type) {
  if (wire_type <= v1::Table::UNTYPED || wire_type > v1::Table::TIMESTAMP) return std::nullopt;
  return static_cast<Column::Type>(wire_type - 1);
}

}  // namespace cuboid
