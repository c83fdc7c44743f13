#include "optimizer/bind/membership.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/conversion.h"
#include "core/data/narrowing.h"
#include "optimizer/bind/subquery.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"

namespace cuboid {
namespace {

// The workers compare each cell with up to so many values. With more, the coordinator looks it up.
constexpr size_t kMostComparisons = 64;
constexpr size_t kMostMembers = size_t{1} << 24;

bool IsDateOrTime(Column::Type type) {
  return type == Column::Type::kDate || type == Column::Type::kTimestamp;
}

std::optional<double> NumberSpelled(std::string_view text) {
  const std::optional<double> number = ParseNumber<double>(text);
  return number && SpellAsId(*number) == text ? number : std::nullopt;
}

// The value of that type that the text spells, or else NULL.
Datum ValueSpelled(const std::string& text, Column::Type type) {
  using enum Column::Type;
  if (type == kInteger) {
    const std::optional<int64_t> integer = ParsePlainInteger(text);
    return integer ? Datum(*integer) : Datum();
  }
  if (type != kNumber) return Converted(text, kText, type, /*may_round=*/false);
  const std::optional<double> number = NumberSpelled(text);
  return number ? Datum(*number) : Datum();
}

bool HasText(TableSource& set, const std::string& text) {
  const Column::Type type = set.columns().front().type;
  const Datum sought = ValueSpelled(text, type);
  if (sought == Datum()) return false;
  bool found = false;
  WithValueType(type, [&]<typename T>() {
    using Held = std::conditional_t<std::is_same_v<T, std::string_view>, std::string, T>;
    const T value = std::get<Held>(sought);
    set.Scan([&](const Batch& batch) {
      const ColumnVector& column = batch.columns.front();
      for (int64_t row = 0; row < batch.rows && !found; ++row)
        found = !column.IsNull(row) && column.values<T>()[row] == value;
    });
  });
  return found;
}

// Visits the members that a number can equal.
void ForEachNumber(TableSource& set, const auto& visit) {
  const Column::Type type = set.columns().front().type;
  if (IsDateOrTime(type)) {
    throw Error(ErrorCode::kArgument, Format("cannot compare a number with a {}", NameOf(type)),
                "a date is written '2024-01-31'");
  }
  set.Scan([&](const Batch& batch) {
    const ColumnVector& column = batch.columns.front();
    for (int64_t row = 0; row < batch.rows; ++row) {
      if (column.IsNull(row)) continue;
      if (type == Column::Type::kNumber) {
        visit(column.numbers[row]);
      } else if (type == Column::Type::kText) {
        if (const std::optional<double> number = NumberSpelled(column.texts[row])) visit(*number);
      } else if (FitsFloat64(column.integers[row])) {
        visit(static_cast<double>(column.integers[row]));
      }
    }
  });
}

// Ascending, and each once. Beside a float32 matrix they are rounded, as any constant is.
std::vector<double> NumbersOf(TableSource& set, ElementType element) {
  const bool rounds = element == ElementType::kFloat32;
  std::vector<double> members;
  ForEachNumber(set, [&](double member) {
    if (std::isnan(member) || (rounds && OverflowsFloat32(member))) return;
    if (members.size() == kMostMembers) {
      throw Error(ErrorCode::kLimit,
                  Format("a matrix can be tested against at most {} values", kMostMembers),
                  "a query has no such limit: SELECT ... FROM A WHERE value IN (SELECT ...)");
    }
    members.push_back(rounds ? static_cast<float>(member) : member);
  });
  std::ranges::sort(members);
  members.erase(std::ranges::unique(members).begin(), members.end());
  return members;
}

// A matrix with 1 in the place of each value that is a member if 0 is none, or the reverse. So
// absent cells stay absent.
class UnlikeZero final : public MatrixSource {
 public:
  UnlikeZero(MatrixSource& matrix, std::span<const double> members)
      : matrix_(matrix), members_(members), has_zero_(Has(0)) {}

  bool has_zero() const { return has_zero_; }

  const MatrixHeader& header() const override { return matrix_.header(); }
  void ReadRegion(const Region& region, std::span<double> values) override {
    matrix_.ReadRegion(region, values);
    for (double& value : values) value = Mark(value);
  }
  void ScanCells(const std::function<void(std::span<const Cell>)>& consume) override {
    std::vector<Cell> marked;
    matrix_.ScanCells([&](std::span<const Cell> cells) {
      marked.assign(cells.begin(), cells.end());
      for (Cell& cell : marked) cell.value = Mark(cell.value);
      consume(marked);
    });
  }
  void ScanPlaces(const std::function<void(std::span<const Cell>)>& consume) override {
    matrix_.ScanPlaces(consume);
  }

 private:
  bool Has(double value) const {
    return !std::isnan(value) && std::ranges::binary_search(members_, value);
  }
  double Mark(double value) const { return Has(value) != has_zero_ ? 1 : 0; }

  MatrixSource& matrix_;
  std::span<const double> members_;
  bool has_zero_;
};

NodePtr CellsAmong(const NodePtr& matrix, TableSource& set, BindContext& context) {
  std::vector<double> members = NumbersOf(set, matrix->type.element);
  if (members.size() > kMostComparisons) {
    const std::unique_ptr<MatrixSource> cells = context.Download(WithoutLabels(matrix));
    UnlikeZero marks(*cells, members);
    const NodePtr tested = WithLabels(MakeSource(context.Upload(marks), "the cells that IN found"),
                                      matrix->type.row_labels, matrix->type.col_labels);
    return MakeCell(marks.has_zero() ? CellOp::kEqual : CellOp::kNotEqual,
                    {tested, MakeConstant(0)}, context);
  }
  // No cell equals NaN.
  if (members.empty()) members.push_back(std::numeric_limits<double>::quiet_NaN());
  std::vector<NodePtr> tests;
  tests.reserve(members.size());
  for (const double member : members)
    tests.push_back(MakeCell(CellOp::kEqual, {matrix, MakeConstant(member)}, context));
  return FoldCells(CellOp::kOr, tests, context);
}

}  // namespace

NodePtr IsAmong(const BoundValue& operand, const RowSet& set, BindContext& context) {
  constexpr std::string_view kRole = "the left side of IN";
  const auto open = [&](RowsNeeded needed) {
    std::unique_ptr<TableSource> members = set(needed);
    RequireOneColumn(members->columns(), "a query after IN");
    return members;
  };
  if (operand.is_string())
    return MakeConstant(HasText(*open(RowsNeeded::kInAnyOrder), operand.String(kRole)) ? 1 : 0);
  const NodePtr& node = operand.Numeric(kRole);
  if (!node->is_number) return CellsAmong(node, *open(RowsNeeded::kEachOnce), context);
  const double sought = operand.Number(kRole, context);
  const std::unique_ptr<TableSource> members = open(RowsNeeded::kInAnyOrder);
  if (members->columns().front().type != Column::Type::kNumber)
    RequireExactId(sought, operand.position);
  bool found = false;
  ForEachNumber(*members, [&](double member) { found |= member == sought; });
  return MakeConstant(found ? 1 : 0);
}

}  // namespace cuboid
