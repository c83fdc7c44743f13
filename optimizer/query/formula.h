#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/data/label_reader.h"
#include "optimizer/expr/node.h"
#include "optimizer/query/scalar.h"

namespace cuboid {

struct Formula;
using FormulaPtr = std::shared_ptr<const Formula>;

// A set of a tuple's fields, as bits. All aggregates share the last.
using Fields = uint64_t;
constexpr Fields FieldSet(size_t field) { return Fields{1} << field; }
inline constexpr Fields kAggregateFields = FieldSet(63);

// A bound expression over the columns of a query. NULL spreads through it as in SQL.
struct Formula {
  struct Constant {
    Datum value;
    bool is_parameter;  // whose type the command line could only guess
    bool operator==(const Constant& other) const { return value == other.value; }
  };
  struct Field {
    size_t index = 0;
    bool operator==(const Field&) const = default;
  };
  // At the position that the operand gives.
  struct LabelAt {
    std::shared_ptr<LabelReader> labels;
    bool operator==(const LabelAt&) const = default;
  };
  // In the row that the operand gives.
  struct ColumnAt {
    std::shared_ptr<const Table> table;
    size_t column = 0;
    bool operator==(const ColumnAt&) const = default;
  };
  struct Apply {
    CellOp op = CellOp::kAdd;
    bool operator==(const Apply&) const = default;
  };
  // The operand as a float64. Only a CAST may round an integer; elsewhere that is an error.
  struct Convert {
    bool may_round = false;
    bool operator==(const Convert&) const = default;
  };
  // Whether the operand is one of these, which ascend and are neither NULL nor NaN.
  struct Among {
    std::vector<Datum> values;
    bool operator==(const Among&) const = default;
  };
  struct Like {
    bool operator==(const Like&) const = default;
  };
  struct IsNull {
    bool operator==(const IsNull&) const = default;
  };
  // Of the operand over a group. `kCount` may have none.
  struct Aggregate {
    ReduceOp op = ReduceOp::kCount;
    size_t field = 0;
    bool operator==(const Aggregate&) const = default;
  };
  using Form = std::variant<Constant, Field, LabelAt, ColumnAt, Apply, Convert, Among, Like, IsNull,
                            Aggregate>;

  Form form;
  std::vector<FormulaPtr> operands;
  Column::Type type = Column::Type::kNumber;
  ElementType element = ElementType::kFloat64;  // that it computes in, by the rule for matrices
  Fields reads = 0;
  size_t position = 0;  // in the statement
  // As a tree: an alias or a BETWEEN shares an operand, which is evaluated each time.
  int64_t size = 1;
  int height = 0;

  template <typename T>
  const T* As() const {
    return std::get_if<T>(&form);
  }
  bool is_text() const { return type == Column::Type::kText; }
  bool is_null() const { return As<Constant>() != nullptr && As<Constant>()->value.index() == 0; }
  bool IsField(size_t index) const { return As<Field>() != nullptr && As<Field>()->index == index; }
  bool Applies(CellOp op) const { return As<Apply>() != nullptr && As<Apply>()->op == op; }

  Scalar Evaluate(Tuple tuple) const;
};

FormulaPtr ConstantFormula(Datum value, size_t position, bool is_parameter = false);
// Derives `reads` and `element` from the operands, and folds it if they are all constant.
// Throws if it is too large.
FormulaPtr MakeFormula(Formula::Form form, std::vector<FormulaPtr> operands, Column::Type type,
                       size_t position);

bool AreSame(const Formula& a, const Formula& b);
// The conditions that an AND is made of. Null gives none.
std::vector<FormulaPtr> Conjuncts(const FormulaPtr& condition);
bool AllHold(std::span<const FormulaPtr> conditions, Tuple tuple);

// The formula for all cells of `matrix` at once, as a dense expression. Null unless it reads only
// their values, and is never NULL.
NodePtr OverCells(const Formula& formula, const NodePtr& matrix);

Datum DatumOf(const Scalar& scalar);

}  // namespace cuboid
