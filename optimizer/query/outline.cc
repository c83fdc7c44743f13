#include "optimizer/query/outline.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/base/overloaded.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "optimizer/query/spelling.h"

namespace cuboid {
namespace {

constexpr size_t kMostSteps = 200;

class Outliner {
 public:
  Outliner(const Query& query, const Outliner* outer, std::vector<QueryStep>& steps)
      : query_(query),
        spelling_(query, outer != nullptr ? &outer->spelling_ : nullptr),
        depth_(outer != nullptr ? outer->depth_ + 1 : 0),
        steps_(steps) {}

  void AddAll() {
    if (steps_.size() >= kMostSteps) return;
    for (const Source& source : query_.sources) AddSource(source);
    ForEachFormula(query_, [&](const FormulaPtr& formula) { AddSubqueries(*formula); });
    std::vector<FormulaPtr> joins;
    std::vector<FormulaPtr> filters;
    for (const FormulaPtr& filter : query_.filters)
      (Joins(*filter) ? joins : filters).push_back(filter);
    AddList("join", joins, " AND ");
    AddList("filter", filters, " AND ");
    if (query_.grouping) {
      AddList("group by", query_.grouping->keys);
      AddList("aggregate", query_.grouping->aggregates);
    }
    AddList("filter", query_.having, " AND ");
    AddList("window", Windows());
    AddList("filter", query_.qualify, " AND ");
    if (query_.distinct) AddList("distinct", query_.outputs);
    AddOrder();
  }

 private:
  void Add(bool on_workers, std::string action, std::string_view detail) {
    if (steps_.size() < kMostSteps)
      steps_.push_back({on_workers, depth_, std::move(action), Printable(detail)});
  }
  void AddRead(std::string_view what) { Add(/*on_workers=*/false, "read", what); }

  void AddList(std::string action, std::span<const FormulaPtr> formulas,
               std::string_view separator = ", ") {
    std::string list;
    for (const FormulaPtr& formula : formulas)
      list.append(list.empty() ? "" : separator).append(spelling_.Of(*formula));
    if (!list.empty()) Add(/*on_workers=*/false, std::move(action), list);
  }

  void AddSelection(const Positions& positions, std::string_view noun) {
    if (positions.listed)
      Add(/*on_workers=*/true, "select", Counted(std::ssize(*positions.listed), noun));
  }

  void AddCells(const Source::Cells& cells, const std::string& of_name) {
    AddSelection(cells.rows, "row");
    AddSelection(cells.cols, "column");
    if (cells.matrix->As<op::Source>() == nullptr)
      Add(/*on_workers=*/true, "compute", Describe(*cells.matrix));
    const bool is_exact =
        cells.with_zeros || !cells.matrix->sparse() || cells.matrix->As<op::Source>() != nullptr;
    const auto count = std::llround(std::min(cells.rows_given(), Real(kMaxAxisLength)));
    AddRead(Format("{}{}{}{}", is_exact ? "" : "about ", Counted(count, "cell"), of_name,
                   cells.with_zeros ? ", with the zeros filled in" : ""));
  }

  void AddLanes(const Source::Lanes& lanes, const std::string& of_name) {
    const char* noun = lanes.are_rows ? "row" : "column";
    for (size_t n = 0; n < lanes.vectors.size(); ++n)
      Add(/*on_workers=*/true, "reduce",
          Format("total_{} = {}", n + 1, Describe(*lanes.vectors[n])));
    if (lanes.vectors.empty()) {
      AddRead("the ids of " + Counted(lanes.count, noun) + of_name);
      return;
    }
    const Shape totals{lanes.groups, lanes.count};
    AddRead(Format("{} of totals{}", Counted(totals.rows * totals.cols, "row"), of_name));
  }

  void AddRows(const Relation& rows, const std::string& of_name) {
    std::vector<std::string> names;
    names.reserve(rows.columns().size());
    for (const Column& column : rows.columns()) names.push_back(column.name);
    constexpr size_t kNamesBytes = 100;
    AddRead(Counted(rows.rows(), "row") +
            (of_name.empty() ? " of (" + Abridged(Joined(names), kNamesBytes) + ")" : of_name));
  }

  void AddInner(const Query& inner) { Outliner(inner, this, steps_).AddAll(); }

  void AddSource(const Source& source) {
    const std::string of_name = source.name.empty() ? "" : " of " + source.name;
    const Overloaded add{
        [&](const Source::Cells& cells) { AddCells(cells, of_name); },
        [&](const Source::Lanes& lanes) { AddLanes(lanes, of_name); },
        [&](const Source::Rows& rows) { AddRows(*rows.relation, of_name); },
        [&](const Source::Nested& nested) { AddInner(*nested.query); },
        [&](const Source::Combined& combined) {
          constexpr std::array kOperators = {"union", "except", "intersect"};
          for (const QueryPtr& part : combined.queries) AddInner(*part);
          Add(/*on_workers=*/false, kOperators.at(static_cast<size_t>(combined.op)),
              Format("{}of {} queries", combined.all ? "all " : "", combined.queries.size()));
        },
    };
    std::visit(add, source.form);
    constexpr std::array kJoins = {"join", "left join", "right join", "full join"};
    AddList(kJoins.at(static_cast<size_t>(source.join)), source.on, " AND ");
  }

  void AddSubqueries(const Formula& formula) {
    if (!formula.has_subquery) return;
    if (const auto* subquery = formula.As<Formula::Subquery>()) AddInner(*subquery->query);
    for (const FormulaPtr& operand : formula.operands) AddSubqueries(*operand);
  }

  bool Joins(const Formula& filter) const {
    const auto is_read = [&](const Source& source) { return filter.Reads(source.id); };
    return std::ranges::count_if(query_.sources, is_read) > 1;
  }

  std::vector<FormulaPtr> Windows() const {
    std::vector<FormulaPtr> windows;
    const Substitution collect = [&](const FormulaPtr& part) -> FormulaPtr {
      const auto* call = part->As<Formula::Call>();
      if (call == nullptr || !call->over) return part->has_window ? nullptr : part;
      const auto is_it = [&](const FormulaPtr& known) { return AreSame(*known, *part); };
      if (std::ranges::none_of(windows, is_it)) windows.push_back(part);
      return part;
    };
    ForEachFormula(query_, [&](const FormulaPtr& formula) { Substituted(formula, collect); });
    return windows;
  }

  void AddOrder() {
    std::vector<std::string> keys;
    keys.reserve(query_.order_by.size());
    for (const SortKey& key : query_.order_by) keys.push_back(spelling_.Of(key));
    if (!keys.empty()) Add(/*on_workers=*/false, "sort by", Joined(keys));
    if (query_.offset > 0) Add(/*on_workers=*/false, "skip", Counted(query_.offset, "row"));
    if (query_.limit) Add(/*on_workers=*/false, "limit to", Counted(*query_.limit, "row"));
  }

  const Query& query_;
  Spelling spelling_;
  int depth_;
  std::vector<QueryStep>& steps_;
};

}  // namespace

std::vector<QueryStep> Outline(const Query& query) {
  std::vector<QueryStep> steps;
  Outliner(query, nullptr, steps).AddAll();
  return steps;
}

}  // namespace cuboid
