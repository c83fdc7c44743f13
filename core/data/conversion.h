#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/data/table.h"

// The types of columns by name, and what CAST makes of their values.
namespace cuboid {

// "float64", "integer", "text", "boolean", "date" or "timestamp".
std::string_view NameOf(Column::Type type);
// By that name or another that SQL has for it, in any case. Throws if there is none.
Column::Type ColumnTypeNamed(std::string_view name);

// Of a value that is not NULL, as results and files show it.
std::string TextOf(const Datum& datum, Column::Type type);
// Empty unless all of the text is a value of that type.
std::optional<Datum> ParseDatum(std::string_view text, Column::Type type);

bool IsConvertible(Column::Type from, Column::Type to);
// The equal value of another type, if there is one. Text is not among the types unless both are.
std::optional<Datum> ExactlyConverted(const Datum& datum, Column::Type from, Column::Type to);
// NULL stays NULL. Throws if the type has no such value or, unless it `may_round`, only a near one.
Datum Converted(const Datum& datum, Column::Type from, Column::Type to, bool may_round);

}  // namespace cuboid
