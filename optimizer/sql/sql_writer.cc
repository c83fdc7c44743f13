#include "optimizer/sql/sql_writer.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "optimizer/sql/formula_writer.h"

namespace cuboid {
namespace {

// Whether DuckDB gives its rows in their natural order, if one thread reads its one source.
bool StreamsInOrder(const Query& query) {
  if (query.sources.size() != 1 || query.grouping || query.distinct || !query.order_by.empty())
    return false;
  const Source& source = query.sources.front();
  bool streams = source.As<Source::Nested>() == nullptr && source.As<Source::Combined>() == nullptr;
  ForEachFormula(query, [&](const FormulaPtr& formula) {
    const auto is_join = [](const Formula& part) { return part.As<Formula::Among>() != nullptr; };
    streams =
        streams && !formula->has_window && !formula->has_subquery && !AnyPart(*formula, is_join);
  });
  return streams && !query.natural_order.empty();
}

// Whether the operand of that test is among these values.
FormulaPtr InShortLists(const Formula& test, std::span<const Datum> values) {
  if (values.size() <= kLongestWrittenList) {
    const Formula::Among among{std::make_shared<std::vector<Datum>>(values.begin(), values.end())};
    return MakeFormula(among, test.operands, test.type, test.position);
  }
  const size_t half = values.size() / 2;
  return MakeFormula(
      Formula::Apply{CellOp::kOr},
      {InShortLists(test, values.first(half)), InShortLists(test, values.subspan(half))}, test.type,
      test.position);
}

// Integers sort faster than labels. Their positions will do if the labels ascend, and else their
// ranks pay once there are many more rows than labels.
FormulaPtr ByRank(const FormulaPtr& key, const Query& query) {
  const auto* label = key->As<Formula::LabelAt>();
  if (label == nullptr) return key;
  if (label->labels->ascends()) return key->operands[0];
  const auto is_long = [&](const Source& source) {
    const auto* cells = source.As<Source::Cells>();
    return cells != nullptr && key->Reads(source.id) &&
           cells->matrix->cells > 16 * Real(label->labels->size());
  };
  if (!key->is_text() || std::ranges::none_of(query.sources, is_long)) return key;
  return MakeFormula(Formula::LabelAt{label->labels, /*gives_rank=*/true}, key->operands,
                     Column::Type::kInteger, key->position);
}

std::string AliasFor(SourceId source, size_t columns) {
  std::vector<std::string> names;
  names.reserve(columns);
  for (size_t n = 0; n < columns; ++n) names.push_back(SqlName({source, n}));
  return Format(" AS s{}({})", source, Joined(names));
}

class SqlWriter {
 public:
  explicit SqlWriter(const MatrixRelations& relation_of)
      : relation_of_(relation_of),
        program_{.id = NewSourceId()},
        formulas_(program_, [this](const Query& query) { return Select(query); }) {}
  SqlWriter(const SqlWriter&) = delete;
  SqlWriter& operator=(const SqlWriter&) = delete;

  SqlProgram Write(const Query& query) && {
    program_.sql = Select(query, /*is_outermost=*/true);
    for (const FormulaPtr& output : query.outputs) program_.result.push_back(output->type);
    return std::move(program_);
  }

 private:
  std::string Select(const Query& query, bool is_outermost = false) {
    formulas_.Note(query);
    const bool streams = is_outermost && StreamsInOrder(query);
    std::string sql = query.distinct ? "SELECT DISTINCT " : "SELECT ";
    sql += List(query.outputs);
    sql += query.grouping ? Groups(query, *query.grouping) : Rows(query, streams);
    if (!query.having.empty()) sql += " WHERE " + formulas_.WriteConditions(query.having);
    if (!query.qualify.empty()) sql += " QUALIFY " + formulas_.WriteConditions(query.qualify);
    if (!streams && (is_outermost || query.limit || query.offset > 0)) sql += Order(query);
    if (query.limit) sql += Format(" LIMIT {}", *query.limit);
    // An OFFSET also keeps DuckDB from computing an output for rows that the filters would remove.
    const bool guards =
        !is_outermost && !query.filters.empty() && std::ranges::any_of(query.outputs, ParsesText);
    if (query.offset > 0 || guards) sql += Format(" OFFSET {}", query.offset);
    RequireSqlFits(sql);
    return sql;
  }

  // The names keep DuckDB from taking an output for a field of the same name.
  std::string List(std::span<const FormulaPtr> formulas) {
    std::string sql;
    for (size_t n = 0; n < formulas.size(); ++n)
      sql += Format("{}{} AS o{}", n > 0 ? ", " : "", formulas_.Write(formulas[n]), n);
    return sql;
  }

  std::string Rows(const Query& query, bool in_order) {
    constexpr std::array kJoins = {" JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN "};
    std::string sql;
    for (const Source& source : query.sources) {
      std::string item = Item(source, in_order);
      if (sql.empty()) {
        sql = std::move(item);
        continue;
      }
      std::vector<FormulaPtr> on = source.on;
      if (source.join != syntax::JoinKind::kInner) {
        for (FormulaPtr& condition : on) condition = Hoisted(condition, source.id, sql, item);
      }
      sql += kJoins.at(static_cast<size_t>(source.join)) + item;
      sql += " ON " + formulas_.WriteConditions(on);
    }
    if (!sql.empty()) sql.insert(0, " FROM ");
    return query.filters.empty() ? sql : sql + " WHERE " + formulas_.WriteConditions(query.filters);
  }

  // DuckDB takes no subquery in the condition of an outer join. So each becomes a further column
  // of the side that it reads.
  FormulaPtr Hoisted(const FormulaPtr& condition, SourceId right_id, std::string& left,
                     std::string& right) {
    return Substituted(condition, [&](const FormulaPtr& part) -> FormulaPtr {
      const auto* among = part->As<Formula::Among>();
      const bool is_long_list = among != nullptr && among->values->size() > kLongestWrittenList;
      const bool is_empty_list = among != nullptr && among->values->empty();
      if (!is_long_list && !is_empty_list && part->As<Formula::Subquery>() == nullptr)
        return nullptr;
      const auto on_right = std::ranges::count(part->reads, right_id, &Formula::Field::source);
      if (on_right > 0 && on_right < std::ssize(part->reads)) {
        if (is_long_list)
          return Hoisted(InShortLists(*part, *among->values), right_id, left, right);
        throw Error(ErrorCode::kArgument,
                    "in the ON of an outer join, a subquery can read only one side")
            .At(part->position);
      }
      const Formula::Field field{NewSourceId(), 0};
      std::string& side = on_right > 0 ? right : left;
      side = Format("(SELECT *, {} AS {} FROM {})", formulas_.Write(part), SqlName(field), side);
      RequireSqlFits(side);
      return FieldFormula(field, part->type, part->element, part->position);
    });
  }

  std::string Groups(const Query& query, const Query::Grouping& grouping) {
    std::vector<FormulaPtr> columns = grouping.keys;
    columns.insert(columns.end(), grouping.aggregates.begin(), grouping.aggregates.end());
    constexpr size_t kMostColumns = 2500;  // planning them takes quadratic time
    if (columns.size() > kMostColumns) {
      throw Error(ErrorCode::kLimit,
                  Format("a query can have at most {} aggregates and keys", kMostColumns));
    }
    constexpr int kDeepestGroups = 16;  // and planning these, exponential time
    if (++open_groups_ > kDeepestGroups) {
      throw Error(ErrorCode::kLimit,
                  Format("GROUP BY can be nested at most {} deep", kDeepestGroups),
                  "store an inner query with CREATE TABLE");
    }
    std::string sql = " FROM (SELECT " + (columns.empty() ? "count(*)" : List(columns));
    sql += Rows(query, /*in_order=*/false);
    --open_groups_;
    for (size_t n = 1; n <= grouping.keys.size(); ++n)
      sql += (n == 1 ? " GROUP BY " : ", ") + std::to_string(n);
    return sql + ")" + AliasFor(grouping.id, std::max<size_t>(columns.size(), 1));
  }

  std::string Item(const Source& source, bool in_order) {
    if (const auto* nested = source.As<Source::Nested>())
      return "(" + Select(*nested->query) + ")" +
             AliasFor(source.id, nested->query->outputs.size());
    if (const auto* combined = source.As<Source::Combined>()) {
      return Combination(*combined, combined->queries) +
             AliasFor(source.id, combined->queries.front()->outputs.size());
    }
    const auto* rows = source.As<Source::Rows>();
    RelationPtr relation = rows != nullptr ? rows->relation : relation_of_(source);
    const size_t columns = relation->columns().size() + 1;
    return formulas_.WriteInput({std::move(relation), in_order}) + AliasFor(source.id, columns);
  }

  std::string Combination(const Source::Combined& combined, std::span<const QueryPtr> queries) {
    constexpr std::array kOperators = {"UNION", "EXCEPT", "INTERSECT"};
    if (queries.size() == 1) return "(" + Select(*queries.front()) + ")";
    // A balanced tree keeps DuckDB's recursion shallow, where the operator is associative.
    const size_t left =
        combined.op == syntax::SetOperator::kExcept ? queries.size() - 1 : queries.size() / 2;
    const std::string first = Combination(combined, queries.first(left));
    return Format("({} {}{} {})", first, kOperators.at(static_cast<size_t>(combined.op)),
                  combined.all ? " ALL" : "", Combination(combined, queries.subspan(left)));
  }

  std::string Order(const Query& query) {
    std::vector<FormulaPtr> sorted;
    std::string sql;
    for (const std::vector<SortKey>* keys : {&query.order_by, &query.natural_order}) {
      for (const SortKey& key : *keys) {
        const FormulaPtr identity = WithoutLabel(key.formula);
        const auto is_it = [&](const FormulaPtr& earlier) { return AreSame(*earlier, *identity); };
        if (identity->is_constant() || std::ranges::any_of(sorted, is_it)) continue;
        sorted.push_back(identity);
        sql += (sql.empty() ? " ORDER BY " : ", ") +
               formulas_.WriteKey({ByRank(key.formula, query), key.direction});
      }
    }
    return sql;
  }

  const MatrixRelations& relation_of_;
  SqlProgram program_;
  FormulaWriter formulas_;
  int open_groups_ = 0;
};

}  // namespace

SqlProgram WriteSql(const Query& query, const MatrixRelations& relation_of) {
  return SqlWriter(relation_of).Write(query);
}

}  // namespace cuboid
