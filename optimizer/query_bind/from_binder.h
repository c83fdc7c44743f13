#pragma once

#include <string>

#include "optimizer/bind/binder.h"
#include "optimizer/query/query_context.h"
#include "optimizer/query_bind/scope.h"

// Each of these adds an item of FROM to a query, its order to the query's, and its columns to the
// scope. `position` is where the statement names it.
namespace cuboid {

// Null unless the expression is a query, or names one.
QueryPtr QueryIn(const syntax::Expression& origin, const Binder& binder, QueryContext& context,
                 const Scope* outer);

// With its join.
void BindSource(const syntax::Source& source, Binder& binder, QueryContext& context, Scope& scope,
                Query& query);

void AddMatrix(const NodePtr& matrix, std::string alias, size_t position, BindContext& context,
               Scope& scope, Query& query);
void AddTable(RelationPtr table, std::string alias, size_t position, Scope& scope, Query& query,
              Scope::Item::Kind kind = Scope::Item::Kind::kOther);
void AddNested(Query nested, std::string alias, size_t position, Scope& scope, Query& query);

// Has the query give the keys of its order as outputs too, after the others. Gives that order, by
// the fields of a source with these outputs.
std::vector<SortKey> ExportOrder(Query& query, SourceId source);

// Null unless the expression names a stored table.
RelationPtr TableIn(const syntax::Expression& origin, Binder& binder, QueryContext& context);

}  // namespace cuboid
