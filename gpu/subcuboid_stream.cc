#include "gpu/subcuboid_stream.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "gpu/arithmetic.h"
#include "gpu/block_loader.h"
#include "gpu/tile_program.h"

namespace cuboid::gpu {
namespace {

// One product over a face of the cuboid: a rectangle of tiles, given in voxels. If the right
// operand is the streamed one, it computes the transpose, so that strips are always rows.
class FaceProduct {
 public:
  FaceProduct(const Job& job, const TaskProduct& product, const Region& face)
      : job_(job),
        product_(product),
        flipped_(StreamsRight(job.cuboid, product, face)),
        face_(flipped_ ? face.Transposed() : face),
        rows_(flipped_ ? job.cuboid.cols : job.cuboid.rows),
        cols_(flipped_ ? job.cuboid.rows : job.cuboid.cols),
        streamed_(flipped_ ? product.right : product.left),
        chunked_(flipped_ ? product.left : product.right) {}

  void Compute(BlockLoader& blocks, int64_t r_count) {
    AllocateStrips();
    const std::vector<Range>& inner = product_.inner;
    const int64_t steps = std::min<int64_t>(r_count, std::ssize(inner));
    for (int64_t r = 0; r < steps; ++r) {
      job_.host.cancellation();
      const Range run = EvenPart(std::ssize(inner), steps, r);
      const Range depth{inner[run.begin].begin, inner[run.end - 1].end};
      if (streamed_.kind == Kind::kSparse) {
        AddSparseStep(blocks, depth);
      } else {
        AddDenseStep(blocks, depth, r > 0);
      }
      blocks.Release();
    }
  }

  Dense TileAt(int64_t i, int64_t j) const {
    if (flipped_) std::swap(i, j);
    const Strip& strip =
        *std::ranges::find_if(strips_, [i](const Strip& any) { return any.voxels.Contains(i); });
    const Region cells{rows_.Cells({i, i + 1}), cols_.Cells({j, j + 1})};
    const Dense tile = strip.sum.Window(cells.RelativeTo(CellsOf(strip)));
    return flipped_ ? tile.Transposed() : tile;
  }

  // Whether its tiles get ready column by column.
  bool flipped() const { return flipped_; }

 private:
  struct Strip {
    Range voxels;
    Dense sum;
  };

  // The larger operand is streamed, and a sparse one always.
  static bool StreamsRight(const TaskCuboid& cuboid, const TaskProduct& product,
                           const Region& face) {
    if (product.left.kind != product.right.kind) return product.right.kind == Kind::kSparse;
    return cuboid.cols.Cells(face.cols).size() > cuboid.rows.Cells(face.rows).size();
  }

  Region CellsOf(const Strip& strip) const {
    return {rows_.Cells(strip.voxels), cols_.Cells(face_.cols)};
  }

  void AllocateStrips() {
    Card& card = job_.card;
    const bool sparse = streamed_.kind == Kind::kSparse;
    // Strips would cut a sparse operand's blocks, and Strassen's algorithm lives on long sides.
    const int64_t count =
        sparse || job_.strassen_cutoff ? 1 : std::min(face_.rows.size(), Card::kComputeStreams);
    for (int64_t n = 0; n < count; ++n) {
      Strip strip{EvenPart(face_.rows.size(), count, n).Shifted(face_.rows.begin), {}};
      const Shape shape = CellsOf(strip).shape();
      if (sparse) {
        strip.sum = card.AllocateDense(shape, product_.type, kRowAlignment);
      } else if (flipped_) {  // so that the tiles are row-major, and leave without a copy
        strip.sum = card.AllocateDense(shape.Transposed(), product_.type).Transposed();
      } else {
        strip.sum = card.AllocateDense(shape, product_.type);
      }
      if (sparse || product_.inner.empty()) Zero(card, strip.sum);
      strips_.push_back(std::move(strip));
    }
  }

  SubmatrixRef Chunk(Range depth) const {
    return Transposed(chunked_.Window(cols_.Cells(face_.cols), depth));
  }

  // Blocks are packed, since a card is far from its peak on a product of two.
  void AddDenseStep(BlockLoader& blocks, Range depth, bool add) {
    const Dense chunk = blocks.Assemble(Chunk(depth), product_.type);
    for (int64_t n = 0; n < std::ssize(strips_); ++n) {
      job_.card.UseStream(n);
      const SubmatrixRef panel = streamed_.Window(rows_.Cells(strips_[n].voxels), depth);
      Multiply(job_.card, strips_[n].sum, blocks.Assemble(panel, product_.type), chunk, add,
               job_.strassen_cutoff);
    }
  }

  void AddSparseStep(BlockLoader& blocks, Range depth) {
    const SubmatrixRef panel = streamed_.Window(rows_.Cells(face_.rows), depth);
    if (panel.slices.empty()) return;
    const Dense chunk = blocks.AssembleAligned(Chunk(depth), product_.type);
    const Range all{0, chunk.view.cols};
    for (const SliceRef& slice : panel.slices) {
      const Region place = slice.mapping.target();
      AddProduct(job_.card, strips_.front().sum.Window({place.rows, all}),
                 blocks.LoadSparse(slice, product_.type), chunk.Window({place.cols, all}));
    }
  }

  const Job& job_;
  const TaskProduct& product_;
  bool flipped_;
  Region face_;
  const Axis& rows_;
  const Axis& cols_;
  const Operand& streamed_;
  const Operand& chunked_;
  std::vector<Strip> strips_;
};

// The places in the face that have a tile, as (row, column).
std::vector<Cell> TilesIn(const TaskCuboid& cuboid, const Region& face) {
  std::vector<Cell> places;
  for (int64_t i = face.rows.begin; i < face.rows.end; ++i) {
    const auto end = cuboid.tiles.lower_bound({i, face.cols.end});
    for (auto tile = cuboid.tiles.lower_bound({i, face.cols.begin}); tile != end; ++tile) {
      places.push_back({i, tile->first.second});
    }
  }
  return places;
}

}  // namespace

void StreamSubcuboids(const Job& job, const SubcuboidPlan& plan, TaskOutput& output) {
  const TaskCuboid& cuboid = job.cuboid;
  const auto [p_count, q_count, r_count] = plan.split;
  // A task without rounds was planned to fit in the host's memory.
  BlockLoader operands(
      job.card, job.host,
      {.caches = plan.resident, .holds = p_count * q_count > 1 && job.task.rounds.empty()});
  BlockLoader others(job.card, job.host, {});

  for (int64_t n = 0; n < p_count * q_count; ++n) {
    const Region face{EvenPart(cuboid.rows.voxels(), p_count, n / q_count),
                      EvenPart(cuboid.cols.voxels(), q_count, n % q_count)};
    std::vector<Cell> places = TilesIn(cuboid, face);
    if (places.empty()) continue;
    std::vector<FaceProduct> products;
    products.reserve(cuboid.products.size());
    for (const TaskProduct& product : cuboid.products) {
      products.emplace_back(job, product, face).Compute(operands, r_count);
    }
    // The first strip's tiles leave while the last is still being multiplied.
    if (!products.empty() && products.back().flipped()) {
      std::ranges::stable_sort(places, {}, &Cell::col);
    }
    for (int64_t turn = 0; const auto [i, j] : places) {
      job.host.cancellation();
      job.card.UseStream(turn++);
      std::vector<Dense> terms;
      terms.reserve(products.size());
      for (const FaceProduct& product : products) terms.push_back(product.TileAt(i, j));
      const Tile& tile = *cuboid.TileAt(i, j);
      output.Accept(tile.region, RunSteps(job.card, others, job.program, job.task, tile, terms));
    }
  }
}

}  // namespace cuboid::gpu
