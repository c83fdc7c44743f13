#pragma once

#include <optional>
#include <set>
#include <vector>

#include "optimizer/query/query.h"

// What the rules ask about a query's sources and conditions.
namespace cuboid {

using SourceIds = std::set<SourceId>;

// Null if it is none of the query's own.
Source* FindSource(Query& query, SourceId id);
const Source* FindSource(const Query& query, SourceId id);

// Whether a right or a full join fixes the order of the joins.
bool KeepsRightRows(const Query& query);

// The conditions that each of the source's rows must meet to count: those of its own LEFT JOIN, or
// else those of WHERE. Null if an outer join leaves none.
std::vector<FormulaPtr>* ConditionsOn(Query& query, Source& source);

bool ReadsOnly(const Formula& formula, const SourceIds& sources);
bool ReadsAny(const Formula& formula, const SourceIds& sources);
bool ReadsField(const Formula& formula, Formula::Field field);

// Whether it is NULL where an outer join has found no row of the source.
bool IsNullWithout(const Formula& formula, SourceId source);

// An equality, as seen from one source.
struct JoinKey {
  FormulaPtr own;    // reads one field of that source
  FormulaPtr other;  // reads something, but nothing of that source
};
std::optional<JoinKey> JoinKeyOf(const Formula& condition, SourceId source);

// Whether it holds for any of the query's own formulas.
bool AnyFormula(const Query& query, const std::function<bool(const Formula&)>& holds);
// In the query's own formulas and their subqueries, but not in the queries in FROM.
void SubstituteInFormulas(Query& query, const Substitution& substitute);

}  // namespace cuboid
