#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "core/data/batch.h"
#include "core/data/label_reader.h"
#include "core/data/matrix.h"
#include "core/data/matrix_source.h"
#include "optimizer/context/plan_context.h"
#include "optimizer/expr/node.h"
#include "parser/syntax.h"

namespace cuboid {

// What a variable or a parameter holds. `std::monostate` is NULL.
using Value = std::variant<std::monostate, double, std::string, MatrixPtr>;

// The number of one of a stored matrix's versions, or a time as it was written.
using Moment = std::variant<int64_t, std::string>;

// What an expression needs of a query's rows. The less that is, the less work they take.
enum class RowsNeeded : uint8_t {
  kInOrder,
  kInAnyOrder,
  kEachOnce,  // in any order, and repeats may be left out
  kAnyOne,
};

// Whether a parameter was given as a list.
enum class ListForm : uint8_t { kNone, kList, kListAndVector };

class Binder;

// The binder's window on the world; the optimizer itself does no I/O.
class BindContext {
 public:
  virtual ~BindContext() = default;

  // A table is no value.
  virtual std::optional<Value> Lookup(const std::string& name) = 0;
  // Whether a stored one has the name, even if a variable hides it.
  virtual bool IsTable(const std::string& /*name*/) const { return false; }
  // A stored matrix as it was then, and that version's number. Throws if it is not kept.
  virtual std::pair<int64_t, MatrixPtr> LookupVersion(const std::string& name,
                                                      const Moment& moment) = 0;
  virtual std::vector<std::string> Names() = 0;
  virtual std::optional<Value> Parameter(const std::string& name) = 0;
  // If that was given as an integer of more than 53 bits. Its `Value` is then a string of digits.
  virtual std::optional<int64_t> LongInteger(const std::string& parameter) const = 0;
  // If that was given as a boolean, whose `Value` is a number, or as a date or a timestamp, whose
  // `Value` is a string.
  virtual std::optional<Column::Type> ParameterType(const std::string& name) const = 0;
  // If that was given as a list. A list of numbers may be a matrix too.
  virtual std::optional<std::vector<Datum>> ListParameter(const std::string& name) const = 0;
  // It fetches nothing from the client.
  virtual ListForm ListFormOf(const std::string& parameter) const = 0;

  // Computes a 1×1 expression now, because a shape or a position depends on it.
  virtual double Compute(const NodePtr& number) = 0;
  // Likewise, for the cells of a whole matrix.
  virtual std::unique_ptr<MatrixSource> Download(const NodePtr& expression) = 0;
  virtual MatrixPtr Upload(MatrixSource& source) = 0;

  virtual LabelReader OpenLabels(const LabelSetPtr& labels) = 0;
  virtual LabelSetPtr StoreLabels(const Labels& labels) = 0;
  // Those, and then `more`, which are of their type and not among them.
  virtual LabelSetPtr AppendLabels(const LabelSetPtr& labels, const Labels& more) = 0;

  // Computes a step of a long algorithm now, and gives a leaf that stands for it.
  virtual NodePtr MaterializeNow(const NodePtr& expression) = 0;
  // The statement is only to be planned: `MaterializeNow` does nothing, and no procedure may run.
  virtual bool only_plans() const = 0;
  virtual PlanContext Resources() = 0;

  // In lower case.
  virtual std::vector<std::string> ProcedureNames() = 0;
  // Runs a procedure that has one result. Empty if there is none of that name.
  virtual std::optional<Value> CallProcedure(const syntax::Call& call, Binder& binder) = 0;

  // A query within an expression. `binder` has the names that WITH has defined.
  virtual std::unique_ptr<TableSource> RunQuery(const syntax::Select& select, const Binder& binder,
                                                RowsNeeded needed) = 0;
  // The sparse matrix whose cells those rows state: a row's id, a column's, and perhaps a value.
  virtual MatrixPtr UploadRows(TableSource& triplets) = 0;

  // Tells the user of what is allowed, and likely a mistake.
  virtual void Warn(const std::string& cause) = 0;

  // Throws once the statement should stop.
  virtual void CheckCancelled() const = 0;

  // For a random matrix without a seed.
  virtual uint64_t FreshSeed() = 0;
};

}  // namespace cuboid
