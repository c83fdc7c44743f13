#include <algorithm>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/cell_list.h"
#include "core/data/narrowing.h"
#include "optimizer/bind/functions.h"
#include "optimizer/bind/listed_ids.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"

namespace cuboid {
namespace {

// The axis of the argument `rows` or `cols` whose labels are wanted, if it was given.
std::optional<Axis> ModelFor(const Arguments& arguments, bool rows) {
  const char* parameter = rows ? "rows" : "cols";
  if (!arguments.Has(parameter)) return std::nullopt;
  return Axis{arguments.Numeric(parameter).get(), rows};
}

LabelSetPtr LabelsOfResult(const Arguments& arguments, bool rows) {
  return ModelFor(arguments, rows).value_or(Axis{arguments.Numeric("A").get(), rows}).labels();
}

NodePtr Unlabel(const Arguments& arguments) { return WithoutLabels(arguments.Numeric("A")); }

NodePtr Relabel(const Arguments& arguments) {
  const NodePtr& operand = arguments.Numeric("A");
  for (const bool rows : {true, false}) {
    const Axis axis{operand.get(), rows};
    const std::optional<Axis> model = ModelFor(arguments, rows);
    if (!model || model->length() == axis.length()) continue;
    throw Error(ErrorCode::kShape,
                Format("cannot label {} as {}: {} against {}", Describe(axis), Describe(*model),
                       Counted(axis.length(), axis.noun()), model->length()),
                "align matches by label, and drops or fills what does not match");
  }
  return WithLabels(operand, LabelsOfResult(arguments, true), LabelsOfResult(arguments, false));
}

NodePtr AreAligned(const Arguments& arguments) {
  const Axis a{arguments.Numeric("A").get(), true};
  const Axis b{arguments.Numeric("B").get(), true};
  const bool same_labels =
      !a.labels() || !b.labels() || AreSame(a.labels(), b.labels(), arguments.context());
  return MakeConstant(a.length() == b.length() && same_labels ? 1 : 0);
}

BoundValue::Value Overlap(const Arguments& arguments) {
  const Axis a{arguments.Numeric("A").get(), true};
  const Axis b{arguments.Numeric("B").get(), true};
  if (!a.labels() || !b.labels()) return {};
  BindContext& context = arguments.context();
  LabelReader own = context.OpenLabels(a.labels());
  LabelReader others = context.OpenLabels(b.labels());
  if (own.size() > 0 && others.size() > 0 && own.are_strings() != others.are_strings()) {
    throw Error(ErrorCode::kShape,
                Format("strings cannot match integers: the labels of {} begin with {}, and those "
                       "of {} with {}",
                       Describe(a), Spelled(own.At(0)), Describe(b), Spelled(others.At(0))),
                "a file's ids are integers if all on their axis are plainly written as such");
  }
  const auto found =
      own.size() > others.size() ? own.FindAll(others.ReadAll()) : others.FindAll(own.ReadAll());
  return MakeConstant(Real(std::ssize(found) - std::ranges::count(found, Labels::kNotFound)));
}

// The argument `id` as the axis would have it: an integer may come as a string of its digits.
Label IdOn(const Axis& axis, const Arguments& arguments) {
  const BoundValue& id = arguments["id"];
  if (!id.is_string()) {
    const int64_t integer = id.Integer("an id", arguments.context());
    RequireExactId(Real(integer), id.position);
    return integer;
  }
  const std::string& text = id.String("an id");
  const std::optional<int64_t> integer = ParsePlainInteger(text);
  return integer && axis.labels() && !axis.labels()->are_strings ? Label(*integer) : Label(text);
}

NodePtr PositionOfId(const Arguments& arguments) {
  const Axis rows{arguments.Numeric("A").get(), true};
  const Label id = IdOn(rows, arguments);
  std::string hint = "its rows have no labels, and go by their positions from 0";
  if (const LabelSetPtr& labels = rows.labels()) {
    if (const auto found = arguments.context().OpenLabels(labels).Find(id))
      return MakeConstant(Real(*found));
    hint = Format("its rows are labelled with {}", labels->are_strings ? "strings" : "integers");
  } else if (const auto* at = std::get_if<int64_t>(&id)) {
    if (*at >= 0 && *at < rows.length()) return MakeConstant(Real(*at));
  }
  throw Error(ErrorCode::kName,
              Format("{} has no row {}", DescribeWithShape(*rows.node), Spelled(id)), hint);
}

// What `align` makes of an axis.
struct Alignment {
  LabelSetPtr labels;
  int64_t length = 0;
  std::vector<Move> moves;
};

// Of the labels that were found, from there to their own places.
std::vector<Move> MovesFrom(std::span<const int64_t> positions) {
  std::vector<Move> moves;
  for (int64_t to = 0; const int64_t from : positions) {
    if (from != Labels::kNotFound) moves.push_back({to, from});
    ++to;
  }
  return moves;
}

Error NothingInCommon(const Axis& axis, const std::string& model, const Labels& wanted,
                      BindContext& context) {
  const bool has_examples = axis.labels() && axis.length() > 0 && wanted.size() > 0;
  return {ErrorCode::kShape, Format("{} and {} have no label in common", Describe(axis), model),
          has_examples
              ? Format("they begin with {} and {}",
                       Spelled(context.OpenLabels(axis.labels()).At(0)), Spelled(wanted[0]))
              : ""};
}

Alignment AlignWithAxis(const Axis& axis, const Axis& model, BindContext& context) {
  for (const Axis& either : {axis, model}) {
    if (either.labels()) continue;
    throw Error(ErrorCode::kShape, Format("cannot align by label: {} have none", Describe(either)),
                "label(A, rows => R, cols => C) gives a matrix the labels of others");
  }
  const Labels wanted = context.OpenLabels(model.labels()).ReadAll();
  std::vector<Move> moves = MovesFrom(context.OpenLabels(axis.labels()).FindAll(wanted));
  if (moves.empty()) throw NothingInCommon(axis, Describe(model), wanted, context);
  return {model.labels(), model.length(), std::move(moves)};
}

// A list that is also a vector with labels stands for those, as any matrix does.
bool ListsIds(const BoundValue& model, bool rows) {
  return model.rows && !(model.is_numeric() && Axis{model.Numeric("a list").get(), rows}.labels());
}

Alignment AlignWithIds(const Axis& axis, const Arguments& arguments) {
  BindContext& context = arguments.context();
  const char* parameter = axis.is_rows ? "rows" : "cols";
  const auto [ids, positions] = FindListedIds(arguments, axis, RowsNeeded::kInOrder);
  if (const std::optional<Label> repeated = ids.Repeated()) {
    throw Error(ErrorCode::kArgument,
                Format("{} has {} twice, and labels must differ", arguments.Role(parameter),
                       Printable(Spelled(*repeated))),
                "SELECT DISTINCT gives each once")
        .At(arguments[parameter].position);
  }
  std::vector<Move> moves = MovesFrom(positions);
  if (moves.empty() && ids.size() > 0 && axis.length() > 0)
    throw NothingInCommon(axis, arguments.Role(parameter), ids, context);
  return {context.StoreLabels(ids), ids.size(), std::move(moves)};
}

// A dense column that is 1 where nothing moves to.
NodePtr Gaps(std::span<const Move> moves, int64_t length, BindContext& context) {
  std::vector<Cell> ones;
  ones.reserve(moves.size());
  for (const Move move : moves) ones.push_back({move.to, 0, 1});
  CellList reached({length, 1}, std::move(ones));
  return RebuildCell(CellOp::kNot, {MakeSource(context.Upload(reached), "matched")});
}

// A sparse matrix stays sparse, and stores the fill.
NodePtr Filled(const NodePtr& aligned, const NodePtr& gaps, double fill) {
  const NodePtr marks = MakeConvert(gaps, Kind::kDense, aligned->type.element);
  NodePtr filled = RebuildCell(CellOp::kSelect, {marks, MakeConstant(fill), aligned});
  if (!aligned->sparse()) return filled;
  return RebuildKeep(filled, RebuildCell(CellOp::kOr, {marks, MakeObserved(aligned)}));
}

NodePtr Align(const Arguments& arguments) {
  BindContext& context = arguments.context();
  const NodePtr& operand = arguments.Numeric("A");
  const double fill = arguments.Number("fill", 0);
  if (operand->type.element == ElementType::kFloat32) RequireFloat32Range(fill);
  NodePtr aligned = operand;
  MatrixType type = operand->type;
  std::vector<NodePtr> gaps;
  for (const bool rows : {true, false}) {
    const char* parameter = rows ? "rows" : "cols";
    if (!arguments.Has(parameter)) continue;
    const Axis axis{operand.get(), rows};
    const auto [labels, length, moves] =
        ListsIds(arguments[parameter], rows)
            ? AlignWithIds(axis, arguments)
            : AlignWithAxis(axis, {arguments.Numeric(parameter).get(), rows}, context);
    (rows ? type.row_labels : type.col_labels) = labels;
    aligned = MakeMoved(aligned, rows, moves, length, context);
    if (fill == 0 || std::ssize(moves) == length) continue;
    const NodePtr column = Gaps(moves, length, context);
    gaps.push_back(rows ? column : MakeTranspose(column));
  }
  if (!gaps.empty()) aligned = Filled(aligned, FoldCells(CellOp::kOr, gaps, context), fill);
  return WithLabels(aligned, type.row_labels, type.col_labels);
}

// One label of the type of `taken`, and not among them.
Labels FreshLabel(LabelReader taken, std::string name) {
  if (taken.are_strings()) {
    while (taken.Find(name)) name += '_';
    return Labels(std::vector{std::move(name)});
  }
  int64_t id = -1;
  while (taken.Find(id)) --id;
  return Labels(std::vector{id});
}

NodePtr AppendRow(const Arguments& arguments) {
  BindContext& context = arguments.context();
  const NodePtr& above = arguments.Numeric("A");
  NodePtr row = arguments.Numeric("row");
  if (row->shape().rows != 1) throw arguments.Invalid("row", "a single row");
  const std::string& name = arguments["name"].String("the name of a row");
  if (const LabelSetPtr& labels = above->type.row_labels) {
    const Labels fresh = FreshLabel(context.OpenLabels(labels), name);
    row = WithLabels(row, context.StoreLabels(fresh), row->type.col_labels);
  }
  return MakeStack(/*horizontal=*/false, {above, row}, context);
}

}  // namespace

std::vector<Function> LabelFunctions() {
  return {
      {"align", {"A", "rows", "cols", "fill"}, Align, {"rows", "cols"}},
      {"aligned", {"A", "B"}, AreAligned},
      {"append_row", {"A", "row", "name"}, AppendRow},
      {"label", {"A", "rows", "cols"}, Relabel},
      {"overlap", {"A", "B"}, Overlap},
      {"position", {"A", "id"}, PositionOfId},
      {"unlabel", {"A"}, Unlabel},
  };
}

}  // namespace cuboid
