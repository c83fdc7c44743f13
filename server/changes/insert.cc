#include <map>
#include <memory>
#include <utility>

#include "core/base/overloaded.h"
#include "core/base/string_format.h"
#include "core/data/cell_list.h"
#include "core/data/narrowing.h"
#include "optimizer/bind/binder.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"
#include "server/changes/changes.h"
#include "server/changes/growing_axis.h"
#include "server/changes/revision.h"
#include "server/session/overlay.h"
#include "server/session/user_file.h"

namespace cuboid {
namespace {

// A selection from a square matrix inherits its schema, but may have other labels on each axis.
bool SharesLabels(const MatrixType& type, const TripletSchema& schema, BindContext& context) {
  return schema.square != false && type.row_labels && type.col_labels &&
         AreSame(type.row_labels, type.col_labels, context);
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

  Changed Insert(const std::vector<syntax::Insert::Tuple>& written) {
    Binder binder(context_);
    std::vector<Cell> cells;
    cells.reserve(written.size());
    for (const syntax::Insert::Tuple& tuple : written) {
      if (tuple.size() != 3) {
        throw Error(ErrorCode::kShape, "a cell is three values: its row, its column and its value")
            .At(tuple.front()->begin);
      }
      const auto& [row, col, value] = std::tie(tuple[0], tuple[1], tuple[2]);
      cells.push_back({Place(*row, *rows_, binder), Place(*col, *cols_, binder),
                       binder.Bind(*value).Number("a value", context_)});
      if (source_->type.element == ElementType::kFloat32)
        PointingAt(value->begin, [&] { RequireFloat32Range(cells.back().value); });
    }
    CellList patch(shape(), std::move(cells));
    return Revise().Write(patch);
  }

  Changed Insert(UserFile& file) {
    file.Expect(schema_);
    std::vector<Move> row_moves;
    std::vector<Move> col_moves;
    const MatrixPtr matrix = file.ReadMatrix([&](const MatrixHeader& header) {
      row_moves = Place(header.row_labels, header.shape.rows, *rows_);
      col_moves = Place(header.col_labels, header.shape.cols, *cols_);
      Learn(header.schema);
    });
    NodePtr cells = WithoutLabels(MakeSource(matrix, file.name()));
    if (!cells->sparse()) cells = RebuildKeep(cells, MakeObserved(cells));
    cells = Laid(cells, /*rows=*/true, row_moves, shape().rows);
    cells = Laid(cells, /*rows=*/false, col_moves, shape().cols);
    return Revise().Write(context_.Materialize(cells));
  }

 private:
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
      if (const auto integer = binder.LongInteger(id))
        return axis.Place(*integer, /*was_text=*/true);
      const bool was_text = std::holds_alternative<syntax::Parameter>(id.form);
      return axis.Place(binder.BindId(id, "an id that is no string"), was_text);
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
};

}  // namespace

Changed Change(const NodePtr& source, const syntax::Insert& insert, StatementContext& context,
               ClientPort& client) {
  Insertion insertion(source, context);
  const Overloaded insert_from{
      [&](const syntax::FileClause& clause) {
        UserFile file(clause, context, client);
        return insertion.Insert(file);
      },
      [&](const std::vector<syntax::Insert::Tuple>& cells) { return insertion.Insert(cells); },
      [&](const syntax::SelectPtr&) -> Changed { throw Error(ErrorCode::kInternal, "TODO"); },
  };
  return std::visit(insert_from, insert.source);
}

}  // namespace cuboid
