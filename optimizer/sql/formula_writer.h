#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/exchange/sql_program.h"
#include "optimizer/query/formula.h"
#include "optimizer/sql/integer_bounds.h"

namespace cuboid {

// WITH and patterns can make SQL that is exponentially longer than the statement. This throws then.
void RequireSqlFits(std::string_view sql);

// After IN, a longer list or an empty one is written as a subquery.
inline constexpr size_t kLongestWrittenList = 16;

// Whether it fails on text of the wrong form, which an earlier condition may be there to keep away.
bool ParsesText(const FormulaPtr& formula);

// The name of a field in the SQL. No other field has it, so it needs no table's.
std::string SqlName(Formula::Field field);

// Writes formulas in DuckDB's SQL, and adds what they refer to to a program. What it writes has the
// formula's type, and can stand beside any operator.
class FormulaWriter {
 public:
  using SubqueryWriter = std::function<std::string(const Query&)>;

  // The program must outlive it.
  FormulaWriter(SqlProgram& program, SubqueryWriter write_subquery)
      : program_(program), write_subquery_(std::move(write_subquery)) {}

  // Before any of its formulas is written.
  void Note(const Query& query) { bounds_.Note(query); }

  std::string Write(const FormulaPtr& formula);
  // For where NULL counts as false, so that DuckDB can look up an equality in a hash table.
  std::string WriteConditions(std::span<const FormulaPtr> conditions);
  std::string WriteKey(const SortKey& key);
  // An item of FROM that reads the relation.
  std::string WriteInput(SqlProgram::Input input);

 private:
  std::string WriteConstant(const Datum& value, Column::Type type);
  // A constant is rounded to the type that `formula` computes in.
  std::string WriteOperand(const Formula& formula, size_t n);
  std::string WriteKernel(SqlProgram::Function function, std::span<const std::string> arguments);
  std::string WriteKernel(const FormulaPtr& formula);
  // Empty if DuckDB's operator would mean something else.
  std::string WriteOperator(CellOp op, const Formula& formula);
  std::string WriteComparison(CellOp op, const Formula& formula);
  std::string WriteChoice(const Formula& formula);
  std::string WriteAmong(const Formula::Among& among, const Formula& formula);
  std::string WriteCall(const Formula::Call& call, const Formula& formula);
  std::string WriteOver(const Formula::Call& call, const Formula& formula);
  // By the first so many of the call's keys.
  std::string WriteOrder(const Formula::Call& call, const Formula& formula, size_t count);
  std::string WriteKeysAsArguments(const Formula::Call& call, const Formula& formula);
  // The value and the direction.
  std::pair<std::string, std::string> WriteKeyParts(const SortKey& key);
  // An expression of that type, which throws if it is evaluated.
  std::string WriteFailure(const Error& error, Column::Type type);
  std::string WriteSubquery(const Formula::Subquery& subquery, const Formula& formula);
  std::string WriteCondition(const FormulaPtr& condition);

  SqlProgram& program_;
  SubqueryWriter write_subquery_;
  IntegerBounds bounds_;
  // So that DuckDB sees a formula that is used twice to be the same.
  std::map<FormulaPtr, std::string> kernel_calls_;
  std::map<std::string, size_t> text_numbers_;
};

}  // namespace cuboid
