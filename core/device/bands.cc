#include "core/device/bands.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "core/base/overloaded.h"
#include "core/device/gpu_programs.h"
#include "core/device/slices.h"
#include "core/task/malformed_task.h"

namespace cuboid::gpu {
namespace {

constexpr double kBytesPerDenseCell = 8;
constexpr double kBytesPerSparseCell = 12;
constexpr double kBytesPerSparseRow = 4;
// As blocks, as one array, and transposed.
constexpr double kCopiesOfSparseInput = 3;
constexpr int64_t kLongestEmptySide = 1 << 26;

double SparseBytes(Shape shape, double cells) {
  const int64_t side = std::max(shape.rows, shape.cols);
  if (side > kMaxBlockSide || (side > kLongestEmptySide && Real(side) > 4 * cells))
    return std::numeric_limits<double>::infinity();
  return cells * kBytesPerSparseCell + Real(shape.rows) * kBytesPerSparseRow;
}

}  // namespace

BandCutter::BandCutter(const Program& program, const Task& task, const TaskCuboid& cuboid)
    : kinds_(KindsOf(program)),
      task_(task),
      cuboid_(cuboid),
      forms_(task.tiles.front().inputs.size()) {
  const TaskProduct* next_product = cuboid.products.data();
  for (size_t n = 0; const Step& step : program.steps) {
    Describe(step, next_product);
    const bool is_sparse = kinds_[n++] == Kind::kSparse;
    if (!std::holds_alternative<ReadStep>(step)) ++(is_sparse ? sparse_results_ : dense_results_);
  }
  const auto* top = std::get_if<TopSink>(&program.sink);
  if (top != nullptr && top->exclude_input != kNoInput)
    forms_[top->exclude_input].kind = Kind::kSparse;
}

void BandCutter::Describe(const Step& any, const TaskProduct*& next_product) {
  using enum Along;
  const Overloaded describe{
      [&](const OneOf<ReadStep, AddUpStep> auto& step) { forms_[step.input].kind = step.kind; },
      [&](const MultiplyStep& step) {
        forms_[step.left_input] = {.kind = step.left_kind, .product = next_product};
        forms_[step.right_input] = {
            .kind = step.right_kind, .product = next_product++, .is_right = true};
      },
      [&](const FinishStep& step) {
        forms_[step.input] = {kNeither,
                              step.reduction.lanes == ReduceAxis::kRows ? kRows : kColumns};
      },
      [&](const MapStep& step) {
        if (step.program.kind == Kind::kSparse && !step.program.drivers.empty()) return;
        dense_results_ += step.program.kind == Kind::kSparse ? 1 : 0;
        for (const int32_t source : step.sources)
          dense_results_ += kinds_[source] == Kind::kSparse ? 1 : 0;
      },
      [&](const SddmmStep& step) {
        forms_[step.left_input] = {kRows, kNeither};
        forms_[step.right_input] = {kColumns, kNeither};
      },
      [&](const TopStep& step) { forms_[step.input] = {kRows, kNeither, Kind::kSparse}; },
      [&](const RoutineStep& step) {
        for (size_t n = 0; n < forms_.size(); ++n)
          forms_[n] = {n < 2 ? kStacked : kNeither, kNeither};
        if (step.routine.method == Routine::Method::kSolveRows) forms_[1].kind = Kind::kSparse;
      },
      [](const OneOf<GenerateStep, ConvertStep, KeepStep, ObserveStep> auto&) {},
      [](const HostOnlyStep auto&) {},
  };
  std::visit(describe, any);
}

std::vector<Band> BandCutter::Cut(const Region& face, double most_bytes) const {
  std::vector<Band> bands;
  for (const Region& rectangle : Rectangles(face)) {
    std::vector<Band> stack;
    stack.push_back(BandOf(rectangle));
    while (!stack.empty()) {
      Band band = std::move(stack.back());
      stack.pop_back();
      if (band.bytes <= most_bytes || band.is_one_tile()) {
        bands.push_back(std::move(band));
        continue;
      }
      auto [first, second] = Halve(band);
      stack.push_back(std::move(second));
      stack.push_back(std::move(first));
    }
  }
  return bands;
}

std::array<Band, 2> BandCutter::Halve(const Band& band) const {
  const auto half = [&](Range Region::* side, int64_t n) {
    Region voxels = band.voxels;
    voxels.*side = EvenPart((voxels.*side).size(), 2, n).Shifted((voxels.*side).begin);
    return BandOf(voxels);
  };
  const Shape shape = band.voxels.shape();
  const bool by_rows = shape.cols == 1 || (shape.rows > 1 && half(&Region::rows, 0).bytes <=
                                                                 half(&Region::cols, 0).bytes);
  const auto side = by_rows ? &Region::rows : &Region::cols;
  return {half(side, 0), half(side, 1)};
}

// Each run of tiles in a row of the grid extends the rectangle above it, if that is as wide.
std::vector<Region> BandCutter::Rectangles(const Region& face) const {
  std::vector<Region> rectangles;
  std::map<Range, size_t> lowest;  // by their columns
  for (int64_t i = face.rows.begin; i < face.rows.end; ++i) {
    std::vector<Range> runs;
    const auto end = cuboid_.tiles.lower_bound({i, face.cols.end});
    for (auto tile = cuboid_.tiles.lower_bound({i, face.cols.begin}); tile != end; ++tile) {
      const int64_t j = tile->first.second;
      if (runs.empty() || runs.back().end != j || !cuboid_.cols.Adjoins(j)) runs.push_back({j, j});
      ++runs.back().end;
    }
    for (const Range run : runs) {
      const auto [above, is_new] = lowest.try_emplace(run);
      if (is_new || rectangles[above->second].rows.end != i || !cuboid_.rows.Adjoins(i)) {
        above->second = rectangles.size();
        rectangles.push_back({{i, i}, run});
      }
      ++rectangles[above->second].rows.end;
    }
  }
  return rectangles;
}

Band BandCutter::BandOf(const Region& voxels) const {
  Band band{voxels, {cuboid_.rows.InMatrix(voxels.rows), cuboid_.cols.InMatrix(voxels.cols)}};
  const Tile& first = *cuboid_.TileAt(voxels.rows.begin, voxels.cols.begin);
  band.tile_rows = first.region.rows.size();
  band.inputs.resize(forms_.size());
  band.heights.resize(forms_.size());
  for (size_t n = 0; n < forms_.size(); ++n) {
    const TaskProduct* product = forms_[n].product;
    if (product == nullptr) {
      band.heights[n] = task_.inputs[first.inputs[n]].shape.rows;
      band.inputs[n] = forms_[n].rows == Along::kStacked ? Stacked(band, n) : Join(band, n);
    } else if (product->is_sparse()) {
      const Range inner{0, product->left.input.shape.cols};
      band.inputs[n] =
          forms_[n].is_right
              ? Transposed(product->right.Window(cuboid_.cols.Cells(voxels.cols), inner))
              : product->left.Window(cuboid_.rows.Cells(voxels.rows), inner);
    }
  }
  Weigh(band);
  return band;
}

// Lays the tiles' inputs side by side.
SubmatrixRef BandCutter::Join(const Band& band, size_t input) const {
  const Region& voxels = band.voxels;
  const auto tile_at = [&](int64_t i, int64_t j) -> const Tile& { return *cuboid_.TileAt(i, j); };
  const auto read_by = [&](const Tile& tile) -> auto& { return task_.inputs[tile.inputs[input]]; };
  const auto on = [](Along along, const Region& region) {
    return along == Along::kRows ? region.rows : region.cols;
  };
  const auto unless_broadcast = [&](Along along, int64_t Shape::* side) {
    const Range run = on(along, voxels);
    for (int64_t voxel = run.begin; along != Along::kNeither && voxel < run.end; ++voxel) {
      const Tile& tile = along == Along::kRows ? tile_at(voxel, voxels.cols.begin)
                                               : tile_at(voxels.rows.begin, voxel);
      if (read_by(tile).shape.*side != on(along, tile.region).size()) along = Along::kNeither;
    }
    return along;
  };
  const Along down = unless_broadcast(forms_[input].rows, &Shape::rows);
  const Along across = unless_broadcast(forms_[input].cols, &Shape::cols);
  const auto visited = [&](Along along) {
    const Range run = on(along, voxels);
    return down == along || across == along ? run : Range{run.begin, run.begin + 1};
  };

  SubmatrixRef joined{read_by(tile_at(voxels.rows.begin, voxels.cols.begin)).shape, {}};
  if (down != Along::kNeither) joined.shape.rows = on(down, band.cells).size();
  if (across != Along::kNeither) joined.shape.cols = on(across, band.cells).size();
  const Region grid{visited(Along::kRows), visited(Along::kColumns)};
  for (int64_t i = grid.rows.begin; i < grid.rows.end; ++i) {
    for (int64_t j = grid.cols.begin; j < grid.cols.end; ++j) {
      const Tile& tile = tile_at(i, j);
      const Region place = tile.region.RelativeTo(band.cells);
      for (SliceRef slice : read_by(tile).slices) {
        if (down != Along::kNeither) slice.mapping.row += on(down, place).begin;
        if (across != Along::kNeither) slice.mapping.col += on(across, place).begin;
        Require(LiesIn(slice.mapping.target(), joined.shape), "its tiles' inputs do not line up");
        joined.slices.push_back(slice);
      }
    }
  }
  JoinSlices(joined);
  return joined;
}

SubmatrixRef BandCutter::Stacked(const Band& band, size_t input) const {
  SubmatrixRef stack;
  for (int64_t n = 0; n < band.voxels.rows.size(); ++n) {
    const Tile& tile = *cuboid_.TileAt(band.voxels.rows.begin + n, band.voxels.cols.begin);
    const SubmatrixRef& part = task_.inputs[tile.inputs[input]];
    Require(stack.shape.rows == n * band.heights[input] && part.shape.rows <= band.heights[input] &&
                tile.region.rows.begin == band.cells.rows.begin + n * band.tile_rows &&
                tile.region.rows.size() <= band.tile_rows,
            "only the last tile of a routine may be shorter");
    for (SliceRef slice : part.slices) {
      slice.mapping.row += stack.shape.rows;
      stack.slices.push_back(slice);
    }
    stack.shape = {stack.shape.rows + part.shape.rows, std::max(stack.shape.cols, part.shape.cols)};
  }
  JoinSlices(stack);
  return stack;
}

void BandCutter::Weigh(Band& band) const {
  const Shape shape = band.cells.shape();
  band.bytes = dense_results_ * shape.area() * kBytesPerDenseCell;
  double sparse_cells = 0;
  for (size_t n = 0; n < forms_.size(); ++n) {
    const SubmatrixRef& input = band.inputs[n];
    if (forms_[n].kind == Kind::kDense) {
      band.bytes += input.shape.area() * kBytesPerDenseCell;
      continue;
    }
    const double cells = StoredCells(input);
    const double bytes = kCopiesOfSparseInput * SparseBytes(input.shape, cells);
    band.bytes += bytes;
    if (forms_[n].product != nullptr) {
      band.streamed_bytes += bytes;
    } else {
      sparse_cells += cells;
    }
  }
  if (sparse_results_ > 0) band.bytes += sparse_results_ * SparseBytes(shape, sparse_cells);
}

}  // namespace cuboid::gpu
