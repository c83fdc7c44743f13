#include "optimizer/cost/tile_cost.h"

#include <algorithm>
#include <vector>

#include "core/base/overloaded.h"
#include "core/data/summation.h"
#include "core/ops/strassen.h"

namespace cuboid {
namespace {

constexpr double kWorkPerTile = 1e6;
constexpr double kWorkPerPackedByte = 4;  // BLAS copies its operands
constexpr double kWorkPerSparseFlop = 5;  // in a product of sparse and dense
constexpr double kWorkPerSparseCell = 60;
constexpr double kWorkPerSparseTerm = 300;  // in a product of sparse and sparse
constexpr double kWorkPerSampledFlop = 10;
constexpr double kWorkPerRoutineFlop = 2;
constexpr double kWorkPerInstruction = 15;
constexpr double kWorkPerGeneratedCell = 100;
constexpr double kWorkPerRankedCell = 4000;  // that is kept: several others led before it

constexpr double kWidestPanelBytes = 320;
constexpr double kHeaderBytes = 64;

double Real(int64_t count) { return static_cast<double>(count); }

// The block that a step makes.
struct Made {
  Shape shape;
  Kind kind = Kind::kDense;
  ElementType type = ElementType::kFloat64;
  double cells = 0;

  double bytes() const { return BlockBytes(shape, kind, type, cells); }
};

class Accountant {
 public:
  explicit Accountant(InputSizes inputs) : inputs_(inputs) {}

  TileCost Total(const Made& result) const {
    return {effort_.work, effort_.flops, effort_.scratch_bytes, result.cells, result.bytes()};
  }

  Made Write(Shape shape, Kind kind, ElementType type, double cells, double work_per_cell = 0) {
    const bool sparse = kind == Kind::kSparse;
    const Made made{shape, kind, type, sparse ? std::min(cells, shape.area()) : shape.area()};
    effort_.work += made.bytes() * kWorkPerByte +
                    made.cells * (work_per_cell + (sparse ? kWorkPerSparseCell : 0));
    effort_.scratch_bytes += made.bytes() * (sparse ? kSparseScratchFactor : 1);
    return made;
  }

  Made Multiply(const MultiplyStep& step, const InputSize& left, const InputSize& right,
                const Node* planned) {
    const Shape shape{left.shape.rows, right.shape.cols};
    const double terms = left.cells * right.cells / std::max(Real(left.shape.cols), 1.0);
    const double speed = Real(SizeOf(step.type)) / sizeof(double);
    effort_.flops += 2 * terms;
    if (step.left_kind == Kind::kDense && step.right_kind == Kind::kDense) {
      const Made product = Write(shape, Kind::kDense, step.type, 0);
      const bool strassen =
          step.strassen && StrassenApplies(shape, left.shape.cols, kCpuStrassenCutoff);
      if (strassen) effort_.scratch_bytes += (kStrassenCopies - 1) * product.bytes();
      // The sum of one run, and that of all in float64.
      if (step.type == ElementType::kFloat32 && left.shape.cols > kRunLength * kRunLength)
        effort_.scratch_bytes += 3 * product.bytes();
      effort_.work += 2 * terms * speed * (strassen ? 7.0 / 8 : 1) +
                      (left.stored_bytes + right.stored_bytes) * kWorkPerPackedByte;
      return product;
    }
    if (step.left_kind == step.right_kind) {
      const double skew = planned->As<op::Product>()->skew;
      effort_.work += terms * skew * kWorkPerSparseTerm + left.cells * kWorkPerSparseCell;
      const double cells_per_term = planned->cells / std::max(ProductFlops(*planned) / 2, 1.0);
      return Write(shape, Kind::kSparse, step.type, terms * skew * cells_per_term);
    }
    const bool on_left = step.left_kind == Kind::kSparse;
    const InputSize& sparse = on_left ? left : right;
    const InputSize& dense = on_left ? right : left;
    effort_.work += 2 * terms * speed * kWorkPerSparseFlop + sparse.cells * kWorkPerSparseCell;
    if (sparse.is_transposed == on_left)
      effort_.work += dense.stored_bytes * kWorkPerByte;  // packed anew
    const Made product = Write(shape, Kind::kDense, step.type, 0);
    const double panel_rows = Real(on_left ? shape.rows : shape.cols);
    const double row_bytes = std::min(
        kWidestPanelBytes, kHeaderBytes + Real(on_left ? shape.cols : shape.rows) * sizeof(double));
    // A row that ends a run gets a total in float64, in an array that doubles as it grows.
    const double totals = step.type == ElementType::kFloat32
                              ? std::min(panel_rows, sparse.cells / (4 * kRunLength))
                              : 0;
    effort_.scratch_bytes += (panel_rows + 4 * totals) * row_bytes;
    return product;
  }

  Made RunSteps(const Stage& stage, const Region& tile, double streamed_cells) {
    const Shape shape = tile.shape();
    std::vector<Made> made;
    auto product = stage.products.begin();
    const Overloaded run{
        [&](const ReadStep& step) {
          const InputSize& input = *inputs_[step.input];
          const Made read{input.shape, step.kind, step.type, input.cells};
          const bool as_it_is = input.is_one_block && input.stored_bytes >= read.bytes() / 1.25;
          return as_it_is ? read : Write(input.shape, step.kind, step.type, input.cells);
        },
        [&](const MultiplyStep& step) {
          const Node& node = *product++->node;
          if (inputs_[step.left_input] == nullptr)
            return Made{shape, node.type.kind, step.type, streamed_cells};
          return Multiply(step, *inputs_[step.left_input], *inputs_[step.right_input], &node);
        },
        [&](const AddUpStep& step) {
          const InputSize& terms = *inputs_[step.input];
          effort_.work += terms.stored_bytes * kWorkPerByte;
          return Write(shape, step.kind, step.type, terms.cells);
        },
        [&](const FinishStep& step) {
          Write(inputs_[step.input]->shape, Kind::kDense, ElementType::kFloat64, 0);
          return Write(shape, Kind::kDense, step.type, 0);
        },
        [&](const GenerateStep& step) {
          return Write(shape, step.generator.kind(), step.generator.type,
                       GeneratedCells(step.generator, tile), kWorkPerGeneratedCell);
        },
        [&](const ConvertStep& step) {
          return Write(made[step.source].shape, step.kind, step.type, made[step.source].cells);
        },
        [&](const MapStep& step) {
          const CellProgram& program = step.program;
          double cells = program.drivers.empty() ? shape.area() : 0;
          for (const int32_t driver : program.drivers) cells += made[step.sources[driver]].cells;
          if (program.drivers.empty()) WriteDenseForms(step.sources, made);
          return Write(shape, program.kind, program.type, cells,
                       kWorkPerInstruction * Real(std::ssize(program.instructions)));
        },
        [&](const KeepStep& step) {
          return Write(shape, Kind::kSparse, made[step.source].type, made[step.mask_source].cells);
        },
        [&](const RoutineStep& step) {
          std::vector<OperandSize> sizes;
          for (const InputSize* input : inputs_) sizes.push_back({input->shape, input->cells});
          const RoutineCost cost = CostOf(step.routine.method, sizes);
          effort_.flops += cost.flops;
          effort_.work += cost.flops * kWorkPerRoutineFlop;
          effort_.scratch_bytes += cost.scratch_bytes;
          Write(shape, Kind::kDense, ElementType::kFloat64, 0);
          return Write(shape, Kind::kDense, step.routine.type, 0);  // cut into blocks
        },
        [&](const ObserveStep& step) {
          return Write(shape, Kind::kSparse, made[step.source].type, made[step.source].cells);
        },
        [&](const TopStep& step) {
          const InputSize& parts = *inputs_[step.input];
          Write(parts.shape, Kind::kSparse, step.type, parts.cells);
          const double best = std::min(parts.cells, Shape{shape.rows, step.ranking.count}.area());
          return Write(shape, Kind::kSparse, step.type, best * shape.area() / parts.shape.area());
        },
        [&](const SddmmStep& step) {
          const double flops_per_cell = 2 * Real(made[step.left_source].shape.cols);
          const double cells = made[step.pattern_source].cells;
          effort_.flops += cells * flops_per_cell;
          return Write(shape, Kind::kSparse, made[step.left_source].type, cells,
                       flops_per_cell * kWorkPerSampledFlop);
        },
    };
    for (const Step& step : stage.program.steps) made.push_back(std::visit(run, step));
    return made.back();
  }

  // What the sink stores for the tile, or folds.
  Made RunSink(const Sink& any, const Region& region, const Made& tile) {
    const Overloaded run{
        [&](const EmitSink& sink) {
          return sink.mirror ? Write(tile.shape, tile.kind, tile.type, 0) : tile;
        },
        [&](const ScanSink&) { return Write(tile.shape, tile.kind, tile.type, 0); },
        [&](const ReduceSink& sink) {
          effort_.work += tile.cells * kWorkPerInstruction;
          const Shape state{sink.reduction.state_rows(), sink.reduction.LanesOf(region).size()};
          return Write(state, Kind::kDense, ElementType::kFloat64, 0);
        },
        [&](const TopSink& sink) {
          effort_.work += tile.cells * kWorkPerInstruction;
          const double best =
              std::min(tile.cells, Shape{tile.shape.rows, sink.ranking.count}.area());
          return Write(tile.shape, Kind::kSparse, tile.type, best, kWorkPerRankedCell);
        },
        [&](const BinSink& sink) {
          effort_.work += tile.cells * kWorkPerInstruction;
          return Write(sink.bins.Covering(region).shape(), Kind::kDense, ElementType::kFloat64, 0);
        },
        [&](const TransposeMultiplySink& sink) {
          InputSize left = *inputs_[sink.input];
          left.shape = left.shape.Transposed();
          left.is_transposed = !left.is_transposed;
          return Multiply({.left_kind = sink.kind, .type = tile.type}, left,
                          {tile.shape, tile.cells, tile.bytes()}, nullptr);
        },
    };
    return std::visit(run, any);
  }

 private:
  static double GeneratedCells(const Generator& generator, const Region& tile) {
    if (generator.formula == Generator::Formula::kZeros) return 0;
    if (generator.formula == Generator::Formula::kEye)
      return Real(tile.rows.Intersect(tile.cols).size());
    return generator.density * tile.shape().area();
  }

  void WriteDenseForms(std::span<const int32_t> sources, std::span<const Made> made) {
    for (const int32_t source : sources) {
      if (made[source].kind == Kind::kSparse)
        Write(made[source].shape, Kind::kDense, made[source].type, 0);
    }
  }

  InputSizes inputs_;
  TileCost effort_{.work = kWorkPerTile};
};

}  // namespace

InputSize InputSize::Of(const SubmatrixRef& input) {
  InputSize size{input.shape};
  for (const SliceRef& slice : input.slices) {
    size.cells += slice.share * Real(slice.cells);
    size.stored_bytes += slice.share * Real(slice.bytes);
    size.is_transposed = size.is_transposed || slice.mapping.transposed;
  }
  size.is_one_block = input.slices.size() == 1 && input.slices[0].share == 1 &&
                      input.slices[0].mapping == WindowMap{Region::Of(input.shape)};
  return size;
}

double PackedBytes(const Program& program, InputSizes inputs, int32_t input) {
  for (const Step& any : program.steps) {
    const auto* step = std::get_if<MultiplyStep>(&any);
    if (step == nullptr || (input != step->left_input && input != step->right_input)) continue;
    const bool on_left = input == step->left_input;
    const InputSize& own = *inputs[input];
    const Kind kind = on_left ? step->left_kind : step->right_kind;
    const double bytes = BlockBytes(own.shape, kind, step->type, own.cells);
    if (step->left_kind == Kind::kSparse && step->right_kind == Kind::kSparse)
      return own.is_one_block ? 0 : bytes;
    if (step->left_kind != step->right_kind && kind == Kind::kDense) {
      // Only the gather form packs all of it. Panels are padded to whole vectors.
      const bool gathers =
          inputs[on_left ? step->right_input : step->left_input]->is_transposed == on_left;
      const double padding = Real(on_left ? own.shape.cols : own.shape.rows) * 3 * sizeof(double);
      return gathers ? bytes + padding : 0;
    }
    const bool converted = own.stored_bytes < own.cells * Real(SizeOf(step->type));
    return converted ? bytes : 0;
  }
  return 0;
}

double SortingBytes(const InputSize& input, double packed_bytes) {
  return packed_bytes + std::min(Real(input.shape.rows), input.cells) * sizeof(int64_t);
}

TileCost EffortOfRound(const Stage& stage, InputSizes inputs) {
  const auto& step =
      std::get<MultiplyStep>(*std::ranges::find_if(stage.program.steps, [](const Step& any) {
        return std::holds_alternative<MultiplyStep>(any);
      }));
  Accountant accountant(inputs);
  return accountant.Total(accountant.Multiply(step, *inputs[step.left_input],
                                              *inputs[step.right_input],
                                              stage.products.front().node.get()));
}

TileCost EffortOfTile(const Stage& stage, const Region& tile, InputSizes inputs,
                      double streamed_cells) {
  Accountant accountant(inputs);
  const Made last = accountant.RunSteps(stage, tile, streamed_cells);
  return accountant.Total(accountant.RunSink(stage.program.sink, tile, last));
}

double BlockBytes(Shape shape, Kind kind, ElementType type, double cells) {
  if (kind == Kind::kDense) return kHeaderBytes + shape.area() * Real(SizeOf(type));
  const double row_bytes = std::min(Real(shape.rows), 2 * cells) * sizeof(uint32_t);
  return kHeaderBytes + cells * Real(SizeOf(type) + int64_t{sizeof(uint32_t)}) + row_bytes;
}

}  // namespace cuboid
