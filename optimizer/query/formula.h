#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "core/data/element.h"
#include "core/data/label_lookup.h"
#include "core/data/table.h"
#include "core/ops/cell_program.h"
#include "parser/syntax.h"

namespace cuboid {

struct Formula;
using FormulaPtr = std::shared_ptr<const Formula>;
struct Query;
using QueryPtr = std::shared_ptr<const Query>;
struct SqlFunction;

// Tells an item of FROM, or a query's groups, from all others.
using SourceId = int64_t;
SourceId NewSourceId();

// For sorting. NaN comes after all numbers, in either direction.
struct Direction {
  bool descending = false;
  bool nulls_first = false;
  bool operator==(const Direction&) const = default;
};

// A bound expression over the columns of a query. NULL spreads through it as in SQL.
struct Formula {
  struct Constant {
    Datum value;
    bool is_parameter;  // whose type the command line could only guess
    bool operator==(const Constant& other) const { return value == other.value; }
  };
  struct Field {
    SourceId source = 0;
    size_t column = 0;
    auto operator<=>(const Field&) const = default;
  };
  // At the position that the operand gives. Queries carry positions as far as they can.
  struct LabelAt {
    LabelLookupPtr labels;
    bool gives_rank = false;  // the label's place in sorted order, and not the label
    bool operator==(const LabelAt&) const = default;
  };
  // Of the label that the operand is, or spells. NULL if there is none.
  struct PositionOf {
    LabelLookupPtr labels;
    bool operator==(const PositionOf&) const = default;
  };
  // With the meaning that it has for matrices, but exact for integers.
  struct Apply {
    CellOp op = CellOp::kAdd;
    bool traps_overflow = false;
    bool operator==(const Apply&) const = default;
  };
  // The operand as this formula's type. Only a CAST may round; elsewhere that is an error.
  struct Convert {
    bool may_round = false;
    // From text to text: what is a value of this type is spelled as that type spells it.
    std::optional<Column::Type> respells = {};
    bool operator==(const Convert&) const = default;
  };
  // Whether the operand is one of these, which have its type and are neither NULL nor NaN.
  struct Among {
    std::shared_ptr<const std::vector<Datum>> values;
    bool operator==(const Among& other) const { return *values == *other.values; }
  };
  struct Like {
    bool operator==(const Like&) const = default;
  };
  struct IsNull {
    bool operator==(const IsNull&) const = default;
  };
  // The operands are the arguments, any condition of FILTER, the keys of PARTITION BY, and those of
  // ORDER BY.
  struct Call {
    struct Bound {
      syntax::Window::Bound::Side side = syntax::Window::Bound::Side::kCurrent;
      std::optional<double> distance;
      bool operator==(const Bound&) const = default;
      // From the current row. It is negative before that, and infinite if there is no bound.
      double offset() const;
    };
    struct Frame {
      bool counts_rows = false;
      Bound first, last;
      bool operator==(const Frame&) const = default;
    };
    const SqlFunction* function = nullptr;
    size_t arguments = 0;
    bool distinct = false;
    bool filtered = false;
    bool over = false;  // a window
    size_t partition_keys = 0;
    std::vector<Direction> order;
    size_t ties = 0;  // the last keys of that only order the rows within each frame of a window
    std::optional<Frame> frame;
    bool operator==(const Call&) const = default;
  };
  // It may read the fields of the queries around it.
  struct Subquery {
    enum class Test : uint8_t { kValue, kExists, kContains /* the operand */ };
    QueryPtr query;
    Test test = Test::kValue;
    bool operator==(const Subquery&) const = default;
  };
  using Form = std::variant<Constant, Field, LabelAt, PositionOf, Apply, Convert, Among, Like,
                            IsNull, Call, Subquery>;

  Form form;
  std::vector<FormulaPtr> operands;
  Column::Type type = Column::Type::kNumber;
  ElementType element = ElementType::kFloat64;  // that it computes in, by the rule for matrices
  size_t position = 0;                          // in the statement

  // Of the whole tree.
  std::vector<Field> reads;  // ascending, and without those of its subqueries' own sources
  bool has_aggregate = false;
  bool has_window = false;
  bool has_subquery = false;
  int64_t size = 1;  // an alias or a BETWEEN shares an operand, which counts each time
  int height = 0;

  template <typename T>
  const T* As() const {
    return std::get_if<T>(&form);
  }
  bool is_constant() const { return As<Constant>() != nullptr; }
  bool is_null() const { return is_constant() && As<Constant>()->value.index() == 0; }
  // Null unless it is a constant that is held as a `T`.
  template <typename T>
  const T* ValueAs() const {
    return is_constant() ? std::get_if<T>(&As<Constant>()->value) : nullptr;
  }
  bool is_text() const { return type == Column::Type::kText; }
  bool is_aggregate() const;
  bool IsField(Field field) const { return As<Field>() != nullptr && *As<Field>() == field; }
  bool Applies(CellOp op) const { return As<Apply>() != nullptr && As<Apply>()->op == op; }
  bool Reads(SourceId source) const;
  // It has one value for each value of the field.
  bool DependsOnlyOn(Field field) const;
};

struct SortKey {
  FormulaPtr formula;
  Direction direction;
};

// Of the type that the value has; a NULL is a number.
FormulaPtr ConstantFormula(Datum value, size_t position, bool is_parameter = false);
FormulaPtr ConstantFormula(Datum value, Column::Type type, size_t position);
FormulaPtr FieldFormula(Formula::Field field, Column::Type type,
                        ElementType element = ElementType::kFloat64, size_t position = 0);
// Derives the rest from the operands, and folds it if a kernel can. Throws if it is too large.
FormulaPtr MakeFormula(Formula::Form form, std::vector<FormulaPtr> operands, Column::Type type,
                       size_t position);

// Labels are unique, so a position serves wherever only equality counts.
FormulaPtr WithoutLabel(const FormulaPtr& formula);

bool AreSame(const Formula& a, const Formula& b);
// The conditions that an AND is made of. Null gives none.
std::vector<FormulaPtr> Conjuncts(const FormulaPtr& condition);
// Whether it holds for the formula or a part of it. It does not look into subqueries.
bool AnyPart(const Formula& formula, const std::function<bool(const Formula&)>& holds);

// Gives what takes the place of a formula, which has its type, or null to look at its parts.
using Substitution = std::function<FormulaPtr(const FormulaPtr&)>;
// From the top down, and into subqueries too.
FormulaPtr Substituted(const FormulaPtr& formula, const Substitution& substitute);

}  // namespace cuboid
