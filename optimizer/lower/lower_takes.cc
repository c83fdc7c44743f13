// A selection of rows or columns is copied straight from its operand's blocks, if each tile can
// hold those that it picks from. Else it is a product with its matrix of ones, which can stream.

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"
#include "optimizer/layout/blocking.h"
#include "optimizer/lower/lowering.h"

namespace cuboid {
namespace {

// Lays out the stage of a take. It counts as if rows were taken.
class TakeLayout {
 public:
  TakeLayout(const Node& node, const View& source, Slots slots, const PlanContext& context)
      : node_(node),
        take_(*node.As<op::Take>()),
        shape_(Turned(node.shape())),
        source_(Turned(source)),
        grain_(source_.CoarsestBlocking(slots)),
        blocks_(source_.Locate(slots)),
        slots_(slots),
        context_(context) {
    for (const LocatedSlice& located : blocks_) bytes_ += Real(located.plain_bytes);
  }

  // Empty if no tile of a reasonable size fits.
  std::optional<Blocking> ChooseTile() const {
    const Cluster& cluster = context_.cluster;
    Blocking tile = UsualTile();
    const bool all_fits = bytes_ <= cluster.stage_memory_bytes() / 2;
    const double most_bytes = cluster.tile_memory_bytes() / 2;
    // The rows that are picked may be the fullest, so the estimate may leave threads without work.
    const double fair_bytes = node_.sparse() ? bytes_ / Real(2 * cluster.threads()) : bytes_;
    const double wanted_bytes = all_fits ? fair_bytes : std::min(fair_bytes, most_bytes);
    const int64_t most_bands = 4 * CeilDiv(source_.shape.rows, grain_.rows);
    const bool can_shrink = !take_.reach.is_anywhere() && !context_.settings.block_size;
    while (can_shrink && tile.rows > 1 && CeilDiv(shape_.rows, tile.rows) < most_bands &&
           FullestBytes(tile) > std::max(wanted_bytes, FewestBytes()))
      tile.rows /= 2;
    if (!all_fits && FullestBytes(tile) > std::max(most_bytes, FewestBytes())) return std::nullopt;
    return Turned(tile);
  }

  TileWindows Windows() const {
    return [take = take_, length = source_.shape.rows, gap = grain_.rows](const Region& tile) {
      std::vector<Region> windows;
      for (const Range origins :
           take.reach.OriginsOf(take.rows ? tile.rows : tile.cols, length, gap))
        windows.push_back(take.rows ? Region{origins, tile.cols} : Region{tile.rows, origins});
      return windows;
    };
  }

  // A sparse operand may have cells in very few of its other axis's bands.
  Support WhereCells(Blocking tile) const {
    Support support = Support::Nowhere();
    for (const Range cols : Stripes(Turned(tile)))
      support.regions.push_back(Turned(Region{{0, shape_.rows}, cols}));
    return support;
  }

  // Whether every tile reads from all of the workers that have its stripe.
  bool Scatters() const {
    return take_.reach.is_anywhere() && source_.Where(slots_, context_.cluster).rows.size() > 1;
  }

 private:
  template <typename T>
  T Turned(const T& value) const {
    return take_.rows ? value : value.Transposed();
  }

  Blocking UsualTile() const {
    Blocking tile = Turned(node_.sparse() ? SparseBlocking(node_.shape(), node_.cells, context_)
                                          : DenseBlocking(node_.shape(), context_));
    if (context_.settings.block_size) return tile;
    // A sparse row is best copied from one block.
    for (; take_.rows && node_.sparse() && tile.cols > grain_.cols; tile.cols /= 2)
      tile.rows = std::min(2 * tile.rows, kMaxBlockSide);
    for (; take_.rows && node_.sparse() && tile.cols < std::min(grain_.cols, shape_.cols);
         tile.cols *= 2)
      tile.rows = std::max<int64_t>(tile.rows / 2, 1);
    // Each tile of scattered columns reads all of its rows.
    constexpr int kMostDoublings = 3;
    for (int n = 0; n < kMostDoublings && !take_.rows && take_.reach.is_anywhere() &&
                    tile.rows < std::min(shape_.rows, kMaxBlockSide) && tile.cols > 1;
         ++n)
      tile = {tile.rows * 2, tile.cols / 2};
    return tile;
  }

  // The columns of the tiles under which the operand has blocks.
  std::set<Range> Stripes(Blocking tile) const {
    std::set<Range> stripes;
    for (const LocatedSlice& located : blocks_) {
      const Range grid = tile.Covering(located.mapping.target()).cols;
      CheckPieceCount(Describe(node_), node_.shape(), Real(std::ssize(stripes) + grid.size()));
      for (int64_t j = grid.begin; j < grid.end; ++j) stripes.insert(tile.Cells(0, j, shape_).cols);
    }
    return stripes;
  }

  // What a tile that lies across the border of two blocks holds, however small it is.
  double FewestBytes() const {
    const auto bytes = [](const LocatedSlice& located) { return located.plain_bytes; };
    return blocks_.empty() ? 0 : 2 * Real(bytes(std::ranges::max(blocks_, {}, bytes)));
  }

  // Of the blocks that one tile reads.
  double FullestBytes(Blocking tile) const {
    const int64_t bands = take_.reach.is_anywhere() ? 1 : CeilDiv(shape_.rows, tile.rows);
    const std::set<Range> stripes = Stripes(tile);
    double most = 0;
    for (int64_t i = 0; i < bands; ++i) {
      const std::vector<Range> origins =
          take_.reach.OriginsOf(tile.Cells(i, 0, shape_).rows, source_.shape.rows, grain_.rows);
      for (const Range cols : stripes) {
        double bytes = 0;
        for (const Range rows : origins) {
          for (const LocatedSlice& located : source_.Locate({rows, cols}, slots_))
            bytes += Real(located.plain_bytes);
        }
        most = std::max(most, bytes);
      }
    }
    return most;
  }

  const Node& node_;
  const op::Take& take_;
  const Shape shape_;
  const View source_;
  const Blocking grain_;
  const std::vector<LocatedSlice> blocks_;
  double bytes_ = 0;
  Slots slots_;
  const PlanContext& context_;
};

// A product stores no zero, so those of a sparse operand take a second one.
NodePtr TakenByProduct(const Node& node) {
  const auto picked = [&, picks = node.operands[1]](const NodePtr& cells) {
    return node.As<op::Take>()->rows
               ? RegroupProduct(picks, cells, node.type.element)
               : RegroupProduct(cells, MakeTranspose(picks), node.type.element);
  };
  const NodePtr& operand = node.operands[0];
  const NodePtr taken = operand->sparse()
                            ? RebuildKeep(picked(operand), picked(MakeObserved(operand)))
                            : picked(operand);
  return WithLabels(taken, node.type.row_labels, node.type.col_labels);
}

}  // namespace

SlotId Lowering::AddTakeStage(const NodePtr& take) {
  const auto by_product = [&] {
    const NodePtr product = made_.emplace_back(TakenByProduct(*take));
    return Materialize(product);
  };
  // A card has the product, and the operand may be there.
  if (context_.MayUseCards()) return by_product();
  const bool rows = take->As<op::Take>()->rows;
  View source = PlainViewOf(take->operands[0]);
  View picks = ViewOf(take->operands[1]);
  const TakeLayout layout(*take, source, plan_.slots(), context_);
  const std::optional<Blocking> tile = layout.ChooseTile();
  if (!tile) return by_product();
  const MatrixType& type = take->type;
  using enum StageInput::Role;
  Stage stage{.shape = type.shape,
              .tile = *tile,
              .program = {{TakeStep{0, type.kind, type.element, 1, rows, take->density()}}},
              .inputs = {{.view = std::move(source),
                          .role = layout.Scatters() ? kSharedWindows : kWindows,
                          .windows = layout.Windows()},
                         {std::move(picks), rows ? kRowsByRows : kRowsByColumns}},
              .support = take->sparse() ? layout.WhereCells(*tile) : Support(),
              .home = PlaceNew({type.shape, *tile, take->bytes()}, context_)};
  return plan_.AddStage(std::move(stage), {Describe(*take), type, *tile});
}

}  // namespace cuboid
