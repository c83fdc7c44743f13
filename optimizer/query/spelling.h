#pragma once

#include <string>
#include <vector>

#include "optimizer/query/query.h"

namespace cuboid {

// Writes formulas much as a statement would, for people to read.
class Spelling {
 public:
  // Of formulas that stand in the query. The arguments must outlive it.
  explicit Spelling(const Query& query, const Spelling* outer = nullptr)
      : query_(query), outer_(outer) {}

  // What is long is cut short.
  std::string Of(const Formula& formula) const;
  std::string Of(const SortKey& key) const;

 private:
  std::string Spell(const Formula& formula, int levels) const;
  std::string SpellField(Formula::Field field, bool as_label, int levels) const;
  std::string SpellOperator(CellOp op, const Formula& formula, int levels) const;
  std::string SpellCall(const Formula::Call& call, const Formula& formula, int levels) const;
  std::string SpellOperand(const Formula& operand, int levels) const;
  std::string SpellList(std::span<const FormulaPtr> formulas, int levels) const;

  const Query& query_;
  const Spelling* outer_;
};

}  // namespace cuboid
