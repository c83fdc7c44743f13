#include "core/data/ids.h"

#include <cmath>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/conversion.h"
#include "core/data/narrowing.h"

namespace cuboid {
namespace {

int64_t WholeId(double number, const Column& column) {
  const bool whole = std::isfinite(number) && number == std::trunc(number);
  if (whole && std::abs(number) < kExactIntegers) return static_cast<int64_t>(number);
  throw Error(ErrorCode::kArgument,
              Format("the column {} has the float64 {}, which {}", Printable(column.name),
                     SpellAsId(number), whole ? "may be a rounded id" : "is no id"),
              "ids are integers or text, and CAST converts to those");
}

}  // namespace

const ColumnVector& AsIds(const ColumnVector& values, const Column& column, ColumnVector& room) {
  using enum Column::Type;
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): a batch outlives its ids
  if (column.type == kInteger || column.type == kText) return values;
  if (column.type == kNumber) {
    room.present = values.present;
    room.integers.resize(values.numbers.size());
    for (int64_t n = 0; n < std::ssize(values.numbers); ++n)
      room.integers[n] = values.IsNull(n) ? 0 : WholeId(values.numbers[n], column);
    return room;
  }
  if (column.type != kDate) {
    // A label 'True' or '2024-01-31T10:00Z' would not be found, and a second one made beside it.
    throw Error(ErrorCode::kArgument,
                Format("the column {} is a {}, which has several spellings and so is no id",
                       Printable(column.name), NameOf(column.type)),
                "the option types keeps a file's spelling, as in WITH (types = 'id text'); "
                "CAST(... AS text) spells it as results do");
  }
  ColumnBuilder texts(kText);
  for (int64_t n = 0; n < std::ssize(values.integers); ++n)
    texts.Add(Converted(values.At(n), column.type, kText, /*may_round=*/false));
  room = texts.Finish();
  return room;
}

}  // namespace cuboid
