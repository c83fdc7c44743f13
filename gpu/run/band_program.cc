#include "gpu/run/band_program.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "core/data/summation.h"
#include "core/device/gpu_programs.h"
#include "core/device/slices.h"
#include "core/task/tile_model.h"
#include "gpu/ops/cells.h"
#include "gpu/ops/dense.h"
#include "gpu/ops/products.h"
#include "gpu/ops/qr.h"
#include "gpu/ops/reductions.h"
#include "gpu/ops/row_systems.h"
#include "gpu/ops/sparse.h"

namespace cuboid::gpu {
namespace {

class BandRun {
 public:
  BandRun(const Job& job, InputLoader& inputs, const Band& band, std::span<const Dense> products,
          double scratch_bytes)
      : card_(job.card),
        inputs_(inputs),
        band_(band),
        next_product_(job.cuboid.products.data()),
        products_(products),
        scratch_bytes_(scratch_bytes) {}

  Array Run(const Program& program) {
    const Overloaded run{
        [](const HostOnlyStep auto&) -> Array { CheckFailed("the program runs on a GPU"); },
        [this](const auto& step) -> Array { return Do(step); },
    };
    for (const Step& step : program.steps) results_.push_back(std::visit(run, step));
    RequireShape("the result for a band", CellsOf(results_.back()).shape(), band_.cells.shape());
    return results_.back();
  }

 private:
  Array Do(const ReadStep& step) {
    return inputs_.Load(band_.inputs[step.input], step.kind, step.type);
  }

  Array Do(const MultiplyStep& step) {
    const TaskProduct& product = *next_product_++;
    if (!product.is_sparse()) return products_[products_taken_++];
    const SubmatrixRef& left = band_.inputs[step.left_input];
    const SubmatrixRef& right = band_.inputs[step.right_input];
    const int64_t steps = static_cast<int64_t>(
        std::max(1.0, std::min(std::ceil(band_.streamed_bytes / scratch_bytes_),
                               Real(std::ssize(product.inner)))));
    std::optional<Sparse> sum;
    for (int64_t n = 0; n < steps; ++n) {
      const Range depth = product.Depth(steps, n);
      const Sparse a = inputs_.LoadSparse(Window(left, {{0, left.shape.rows}, depth}), step.type);
      const Sparse b = inputs_.LoadSparse(Window(right, {depth, {0, right.shape.cols}}), step.type);
      const Sparse term = Multiply(card_, a, b, scratch_bytes_);
      sum = sum ? Add(card_, *sum, term) : term;
    }
    return *sum;
  }

  Array Do(const AddUpStep& step) {
    const SubmatrixRef& terms = band_.inputs[step.input];
    if (step.kind == Kind::kDense) {
      const std::vector<Layer> layers = LayersOf(terms);
      const Dense sum = Filled(card_, terms.shape, SumType(step.type, std::ssize(layers)), 0);
      for (const auto& [place, layer] : layers) {
        const DeviceMatrix part = sum.view.Window(place);
        card_.Launch(AddKernel{part, part, inputs_.LoadDense(layer, step.type).view});
      }
      return AsType(card_, sum, step.type);
    }
    Sparse sum = Assemble(card_, terms.shape, step.type, {});
    for (const Layer& layer : LayersOf(terms))
      sum = Add(card_, sum, LoadInPlace(layer, terms.shape, step.type));
    return sum;
  }

  Dense Do(const FinishStep& step) {
    const SubmatrixRef& states = band_.inputs[step.input];
    const std::vector<Layer> layers = LayersOf(states);
    if (layers.size() == 1)
      return FinishReduction(card_, step.reduction, inputs_.LoadDense(states, kDouble), step.type);
    const Dense merged = EmptyState(card_, step.reduction, states.shape.cols);
    for (const auto& [place, layer] : layers)
      MergeStates(card_, step.reduction, merged.Window(place), inputs_.LoadDense(layer, kDouble));
    return FinishReduction(card_, step.reduction, merged, step.type);
  }

  Dense Do(const GenerateStep& step) { return Generate(card_, step.generator, band_.cells); }

  Array Do(const ConvertStep& step) {
    return Convert(card_, results_[step.source], step.kind, step.type);
  }

  Array Do(const MapStep& step) {
    std::vector<Array> sources;
    for (const int32_t source : step.sources) {
      RequireBroadcast(CellsOf(results_[source]).shape(), band_.cells.shape());
      sources.push_back(results_[source]);
    }
    return MapCells(card_, step.program, sources, band_.cells.shape());
  }

  Sparse Do(const KeepStep& step) {
    return KeepCells(card_, results_[step.source], results_[step.mask_source],
                     step.at_stored_zeros);
  }

  Sparse Do(const SddmmStep& step) {
    const auto& pattern = std::get<Sparse>(results_[step.pattern_source]);
    const Dense left = inputs_.LoadDense(band_.inputs[step.left_input], step.type);
    const Dense right = inputs_.LoadDense(band_.inputs[step.right_input], step.type);
    RequireShape("the pattern of a sampled product", pattern.shape(),
                 {left.view.rows, right.view.rows});
    return SampleProduct(card_, pattern, left, right);
  }

  Sparse Do(const ObserveStep& step) {
    return ObserveCells(card_, std::get<Sparse>(results_[step.source]));
  }

  Sparse Do(const TopStep& step) {
    const SubmatrixRef& parts = band_.inputs[step.input];
    std::optional<Sparse> candidates;
    for (const Layer& layer : LayersOf(parts)) {
      const Sparse more = LoadInPlace(layer, parts.shape, step.type);
      candidates = candidates ? Union(card_, *candidates, more) : more;
    }
    if (!candidates) return Assemble(card_, band_.cells.shape(), step.type, {});
    return Window(card_, Top(card_, *candidates, step.ranking),
                  {{0, parts.shape.rows}, band_.cells.cols});
  }

  Dense Do(const RoutineStep& step) {
    std::vector<Array> operands;
    for (const SubmatrixRef& input : band_.inputs) {
      const bool is_weights =
          step.routine.method == Routine::Method::kSolveRows && operands.size() == 1;
      operands.push_back(inputs_.Load(input, is_weights ? Kind::kSparse : Kind::kDense, kDouble));
    }
    if (!IsQr(step.routine)) return SolveRowSystems(card_, step.routine, operands, scratch_bytes_);
    const StackedQr factors(card_, std::get<Dense>(operands[0]), band_.heights[0]);
    if (step.routine.method == Routine::Method::kQrR)
      return factors.R(band_.cells.rows.size(), band_.tile_rows, step.routine.type);
    if (operands.size() == 1) return factors.Q({}, 1, step.routine.type);
    return factors.Q(std::get<Dense>(operands[1]), band_.heights[1], step.routine.type);
  }

  Sparse LoadInPlace(const Layer& layer, Shape shape, ElementType type) {
    const Cell corner{layer.place.rows.begin, layer.place.cols.begin};
    return Assemble(card_, shape, type,
                    {SparseSlice::At(inputs_.LoadSparse(layer.cells, type), corner)});
  }

  Card& card_;
  InputLoader& inputs_;
  const Band& band_;
  const TaskProduct* next_product_;
  std::span<const Dense> products_;
  size_t products_taken_ = 0;
  double scratch_bytes_;
  std::vector<Array> results_;  // by step
};

}  // namespace

Array RunSteps(const Job& job, InputLoader& inputs, const Band& band,
               std::span<const Dense> products, double scratch_bytes) {
  return BandRun(job, inputs, band, products, scratch_bytes).Run(job.batch.program);
}

}  // namespace cuboid::gpu
