#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <numeric>
#include <set>
#include <utility>

#include "core/base/overloaded.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/cell_list.h"
#include "core/data/narrowing.h"
#include "optimizer/bind/binder.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"
#include "optimizer/query_bind/query_binder.h"
#include "server/changes/changes.h"
#include "server/changes/growing_axis.h"
#include "server/changes/revision.h"
#include "server/query/query_runner.h"
#include "server/session/overlay.h"
#include "server/session/triplet_upload.h"
#include "server/session/user_file.h"

namespace cuboid {
namespace {

// A selection from a square matrix inherits its schema, but may have other labels on each axis.
bool SharesLabels(const MatrixType& type, const TripletSchema& schema, BindContext& context) {
  return schema.square != false && type.row_labels && type.col_labels &&
         AreSame(type.row_labels, type.col_labels, context);
}

// 0 for the row's id, 1 for the column's, and 2 for the value.
size_t RoleNamed(const syntax::Identifier& name, const TripletSchema& schema) {
  const std::array<std::string, 6> names = {schema.row, schema.col, schema.value,
                                            "row",      "col",      "value"};
  const auto* found = std::ranges::find(names, name.text);
  if (found == names.end()) found = std::ranges::find(names, Lowercase(name.text), Lowercase);
  if (found != names.end() && !found->empty()) return (found - names.begin()) % 3;
  std::string hint = "its columns are row, col and value";
  if (schema.specific())
    hint +=
        ", or " + Printable(Joined(std::span(names).first(schema.value.empty() ? 2 : 3), " and "));
  throw Error(ErrorCode::kName, "the matrix has no column named " + name.text, hint)
      .At(name.position);
}

// Where each role stands in the list. Without a list, the `width` values stand in order.
std::vector<size_t> PlacesOfRoles(std::span<const syntax::Identifier> columns, size_t width,
                                  const TripletSchema& schema) {
  std::vector<size_t> places(columns.empty() ? width : columns.size());
  std::iota(places.begin(), places.end(), 0);
  std::set<size_t> roles;
  for (const syntax::Identifier& name : columns) {
    if (roles.insert(RoleNamed(name, schema)).second) continue;
    throw Error(ErrorCode::kName, name.text + " names a column that the list has already")
        .At(name.position);
  }
  if (columns.empty()) return places;
  if (!roles.contains(0) || !roles.contains(1)) {
    throw Error(ErrorCode::kName, Format("the list lacks {}", roles.contains(0) ? "col" : "row"),
                "only the value can be left out, and is then 1")
        .At(columns.front().position);
  }
  for (size_t n = 0; n < columns.size(); ++n) places[RoleNamed(columns[n], schema)] = n;
  return places;
}

class Insertion {
 public:
  Insertion(const NodePtr& source, StatementContext& context)
      : source_(source),
        context_(context),
        schema_(source->As<op::Source>()->matrix->schema),
        rows_(std::make_shared<GrowingAxis>(Axis{source.get(), true}, context)),
        cols_(SharesLabels(source->type, schema_, context)
                  ? rows_
                  : std::make_shared<GrowingAxis>(Axis{source.get(), false}, context)) {
    schema_.square = cols_ == rows_;
  }

  Changed Insert(const std::vector<syntax::Insert::Tuple>& written,
                 std::span<const syntax::Identifier> columns) {
    const std::vector<size_t> places = PlacesOfRoles(columns, 3, schema_);
    Binder binder(context_);
    std::vector<Cell> cells;
    cells.reserve(written.size());
    for (const syntax::Insert::Tuple& tuple : written) {
      if (tuple.size() != places.size()) {
        throw Error(ErrorCode::kShape,
                    columns.empty() ? "a cell is three values: its row, its column and its value"
                                    : Format("the list names {} columns, and this has {}",
                                             columns.size(), Counted(std::ssize(tuple), "value")))
            .At(tuple.front()->begin);
      }
      cells.push_back({Place(*tuple[places[0]], *rows_, binder),
                       Place(*tuple[places[1]], *cols_, binder),
                       places.size() > 2 ? BindValue(*tuple[places[2]], binder) : 1});
    }
    CellList patch(shape(), std::move(cells));
    return Revise().Write(patch);
  }

  Changed Insert(const syntax::Select& select, std::span<const syntax::Identifier> columns,
                 QueryRunner& queries) {
    Query query = BindSubquery(select, Binder(context_), RowsNeeded::kInOrder, queries);
    if (!columns.empty() && columns.size() != query.names.size()) {
      throw Error(ErrorCode::kShape,
                  Format("the list names {}, and the query has {}",
                         Counted(std::ssize(columns), "column"), query.names.size()))
          .At(columns.front().position);
    }
    const Query written{.names = query.names, .outputs = query.outputs};
    for (size_t role = 0;
         const size_t place : PlacesOfRoles(columns, query.names.size(), schema_)) {
      query.names[role] = written.names[place];
      query.outputs[role++] = written.outputs[place];
    }
    const MatrixPtr cells =
        UploadTriplets(*queries.Run(std::move(query)), /*duplicates=*/"last", context_,
                       [&](const MatrixHeader& header) { Place(header); });
    return Write(MakeSource(cells, "the query's result"));
  }

  Changed Insert(UserFile& file) {
    file.Expect(schema_);
    const MatrixPtr cells = file.ReadMatrix([&](const MatrixHeader& header) {
      Place(header);
      Learn(header.schema);
    });
    return Write(MakeSource(cells, file.name()));
  }

 private:
  double BindValue(const syntax::Expression& written, Binder& binder) const {
    const double value = binder.Bind(written).Number("a value", context_);
    if (source_->type.element == ElementType::kFloat32)
      PointingAt(written.begin, [&] { RequireFloat32Range(value); });
    return value;
  }

  // Finds where the rows and columns of another matrix go, whose cells are then written.
  void Place(const MatrixHeader& header) {
    row_moves_ = Place(header.row_labels, header.shape.rows, *rows_);
    col_moves_ = Place(header.col_labels, header.shape.cols, *cols_);
  }

  Changed Write(const NodePtr& placed) {
    NodePtr cells = WithoutLabels(placed);
    if (!cells->sparse()) cells = RebuildKeep(cells, MakeObserved(cells));
    cells = Laid(cells, /*rows=*/true, row_moves_, shape().rows);
    cells = Laid(cells, /*rows=*/false, col_moves_, shape().cols);
    return Revise().Write(context_.Materialize(cells));
  }

  // Once all ids have been placed.
  Revision Revise() {
    MatrixType type = source_->type;
    type.shape = shape();
    type.row_labels = rows_->StoreLabels();
    type.col_labels = cols_ == rows_ ? type.row_labels : cols_->StoreLabels();
    schema_.square = SharesLabels(type, schema_, context_);
    return {*source_->As<op::Source>(), std::move(type), schema_, context_};
  }

  Shape shape() const { return {rows_->length(), cols_->length()}; }

  // A matrix takes from a file what it does not know yet.
  void Learn(const TripletSchema& file) {
    if (file.square == true) schema_.square = true;
    if (!schema_.in_order.has_value()) schema_.in_order = file.in_order;
    if (!file.named() || schema_.specific()) return;
    schema_.row = file.row;
    schema_.col = file.col;
    schema_.value = file.value;
  }

  static int64_t Place(const syntax::Expression& id, GrowingAxis& axis, Binder& binder) {
    return PointingAt(id.begin, [&] {
      const bool was_text = std::holds_alternative<syntax::Parameter>(id.form);
      return axis.Place(binder.BindId(id, "an id that is no string", axis.has_strings()), was_text);
    });
  }

  // None if the file's axis has no labels: its positions stay as they are.
  static std::vector<Move> Place(const std::optional<Labels>& ids, int64_t length,
                                 GrowingAxis& axis) {
    if (!ids && length > 0) axis.Position(length - 1);
    std::vector<Move> moves;
    std::map<int64_t, int64_t> taken;
    for (int64_t from = 0; ids && from < length; ++from) {
      const int64_t to = axis.Place((*ids)[from], /*was_text=*/true);
      if (const auto [earlier, fresh] = taken.emplace(to, from); !fresh) {
        throw Error(ErrorCode::kFile,
                    Format("the ids {} and {} are the same integer",
                           Spelled((*ids)[earlier->second]), Spelled((*ids)[from])));
      }
      moves.push_back({to, from});
    }
    return moves;
  }

  NodePtr Laid(const NodePtr& cells, bool rows, std::span<const Move> moves, int64_t length) const {
    if (!moves.empty()) return MakeMoved(cells, rows, moves, length, context_);
    Shape grown = cells->shape();
    (rows ? grown.rows : grown.cols) = length;
    return Patched(cells, grown, {}, context_);
  }

  const NodePtr& source_;
  StatementContext& context_;
  TripletSchema schema_;
  std::shared_ptr<GrowingAxis> rows_, cols_;  // one and the same if they share their labels
  std::vector<Move> row_moves_, col_moves_;
};

}  // namespace

Changed Change(const NodePtr& source, const syntax::Insert& insert, StatementContext& context,
               ClientPort& client) {
  Insertion insertion(source, context);
  const Overloaded insert_from{
      [&](const syntax::FileClause& clause) {
        if (!insert.columns.empty()) {
          throw Error(ErrorCode::kArgument, "a file's cells need no list of columns",
                      "the options row, col and value choose the file's columns")
              .At(insert.columns.front().position);
        }
        UserFile file(clause, context, client);
        return insertion.Insert(file);
      },
      [&](const std::vector<syntax::Insert::Tuple>& cells) {
        return insertion.Insert(cells, insert.columns);
      },
      [&](const syntax::SelectPtr& select) {
        QueryRunner queries(context, client);
        return insertion.Insert(*select, insert.columns, queries);
      },
  };
  return std::visit(insert_from, insert.source);
}

}  // namespace cuboid
