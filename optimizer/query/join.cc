#include "optimizer/query/join.h"

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"

namespace cuboid {
namespace {

bool Precedes(const Scalar& a, const Scalar& b) { return std::is_lt(Order(a, b)); }

// Whether a file's ids are integers depends on all the others beside them. So where only one side
// is text, two ids match if they are spelled alike.
Datum Respelled(const Datum& key, bool as_text) {
  if (const auto* text = std::get_if<std::string>(&key); text != nullptr && !as_text) {
    const std::optional<int64_t> integer = ParsePlainInteger(*text);
    return integer ? *integer : Datum();
  }
  if (const auto* integer = std::get_if<int64_t>(&key); integer != nullptr && as_text)
    return std::to_string(*integer);
  if (const auto* number = std::get_if<double>(&key); number != nullptr && as_text)
    return FormatNumber(*number);
  return key;
}

}  // namespace

Join::Join(std::string name, bool left, size_t field, std::vector<FormulaPtr> conditions,
           const CancellationPoint& cancellation)
    : name_(std::move(name)), left_(left), field_(field), conditions_(std::move(conditions)) {
  const Fields own = FieldSet(field);
  for (const FormulaPtr& condition : conditions_) reads_ |= condition->reads & ~own;
  for (auto condition = conditions_.begin(); condition != conditions_.end(); ++condition) {
    if (!(*condition)->Applies(CellOp::kEqual)) continue;
    for (const size_t side : {0, 1}) {
      const Formula& column = *(*condition)->operands[side];
      const FormulaPtr& other = (*condition)->operands[1 - side];
      if (column.As<Formula::ColumnAt>() == nullptr || column.reads != own || other->reads == 0 ||
          (other->reads & own) != 0)
        continue;
      probe_ = other;
      Index(*column.As<Formula::ColumnAt>(), cancellation);
      conditions_.erase(condition);
      return;
    }
  }
  throw Error(ErrorCode::kArgument,
              "ON must say which column of " + name_ + " equals an earlier column",
              "for example ON col = m.movieId");
}

void Join::Index(const Formula::ColumnAt& column, const CancellationPoint& cancellation) {
  CancellationPoller poller(cancellation);
  for (int64_t row = 0; row < std::ssize(column.table->rows); ++row) {
    poller.Step();
    Datum key = Respelled(column.table->rows[row][column.column], probe_->is_text());
    if (!IsNullOrNan(ScalarOf(key))) entries_.push_back({std::move(key), row});
  }
  const auto key_of = [&](const Entry& entry) {
    poller.Step();
    return ScalarOf(entry.key);
  };
  std::ranges::stable_sort(entries_, Precedes, key_of);
  unique_ = std::ranges::adjacent_find(entries_, {}, &Entry::key) == entries_.end();
}

std::span<const Join::Entry> Join::Find(const Scalar& key) const {
  return std::ranges::equal_range(entries_, key, Precedes,
                                  [](const Entry& entry) { return ScalarOf(entry.key); });
}

}  // namespace cuboid
