#include "worker/tile_check.h"

#include <algorithm>
#include <vector>

#include "core/task/malformed_task.h"

namespace cuboid {
namespace {

// Far beyond any memory, yet so few that no count of bytes overflows.
constexpr double kMostDenseCells = 0x1p50;
// Each takes time, even without cells, and no budget stands against that.
constexpr double kMostBlocksPerSparseTile = 0x1p24;

// All that is known of a block before it is computed.
struct Form {
  Shape shape;
  Kind kind = Kind::kDense;
  ElementType type = ElementType::kFloat64;
};

void RequireCountable(Shape shape, Kind kind) {
  Require(kind == Kind::kSparse || shape.area() <= kMostDenseCells, "it needs a dense {}×{} matrix",
          shape.rows, shape.cols);
}

void RequireBlock(Shape shape, Kind kind) {
  Require(IsBetween(shape.rows, 1, kMaxBlockSide) && IsBetween(shape.cols, 1, kMaxBlockSide),
          "it needs a block of {}×{}", shape.rows, shape.cols);
  RequireCountable(shape, kind);
}

void RequireShape(const char* what, Shape shape, Shape wanted) {
  Require(shape == wanted, "{} is {}×{}, not {}×{}", what, shape.rows, shape.cols, wanted.rows,
          wanted.cols);
}

void RequireKind(const char* what, const Form& form, Kind wanted) {
  Require(form.kind == wanted, "{} is not {}", what, NameOf(wanted));
}

void RequireBroadcast(Shape shape, Shape to) {
  Require((shape.rows == to.rows || shape.rows == 1) && (shape.cols == to.cols || shape.cols == 1),
          "it broadcasts {}×{} to {}×{}", shape.rows, shape.cols, to.rows, to.cols);
}

// The result of a routine, whose operands it checks. An R is padded to the `tile`.
Shape ShapeOfRoutine(Routine::Method method, std::span<const Shape> operands, Shape tile) {
  RequireBlock(operands.front(), Kind::kDense);
  const auto [m, n] = operands.front();
  const int64_t k = std::min(m, n);
  const Shape square{n, n};
  const Shape triangles{m, n * (n + 1) / 2};
  const auto takes = [&](std::initializer_list<Shape> wanted) {
    Require(operands.size() == wanted.size(), "a routine has {} operands, not {}", operands.size(),
            wanted.size());
    for (size_t at = 0; const Shape shape : wanted) {
      RequireShape("an operand of a routine", operands[at++], shape);
      if (!shape.empty()) RequireBlock(shape, Kind::kSparse);
    }
  };
  const Shape second = operands.size() > 1 ? operands[1] : Shape();
  using enum Routine::Method;
  switch (method) {
    case kSolve:
    case kDivideByLt:
    case kDivideByL:
      takes({{m, n}, square});
      RequireCountable(square, Kind::kDense);
      return {m, n};
    case kCholesky:
      takes({square, {n, 1}});
      return square;
    case kQrR:
      takes({{m, n}});
      return {std::max(k, tile.rows), n};
    case kQrQ:
      if (operands.size() == 1) return {m, k};
      takes({{m, n}, {std::max(k, second.rows), n}});
      return {m, n};
    case kEigh:
      takes({square});
      return {n + 1, n};
    case kSvd:
      takes({square});
      return {2 * n + 1, n};
    case kSolveRows:
      takes({{m, n}, {m, second.cols}, {second.cols, n}, square});
      RequireCountable({std::max(second.cols, n), n}, Kind::kDense);
      return {m, n};
    case kOuterRows:
      takes({{m, n}});
      return triangles;
    case kSolveGrams:
      takes({{m, n}, triangles, square});
      RequireCountable(triangles, Kind::kDense);
      return {m, n};
  }
  throw MalformedTask("it names no routine");
}

class TileChecker {
 public:
  TileChecker(const TaskBatch& batch, const Region& tile, std::span<const Shape> inputs)
      : batch_(batch), tile_(tile), inputs_(inputs) {}

  Region Run() {
    forms_.reserve(batch_.program.steps.size());
    for (const Step& any : batch_.program.steps) {
      const Form form = std::visit([this](const auto& step) { return this->Made(step); }, any);
      RequireBlock(form.shape, form.kind);
      forms_.push_back(form);
    }
    RequireShape("the result for a tile", result().shape, tile_.shape());
    return std::visit([this](const auto& sink) { return this->Written(sink); },
                      batch_.program.sink);
  }

 private:
  const Form& result() const { return forms_.back(); }

  Form Made(const ReadStep& step) const { return {inputs_[step.input], step.kind, step.type}; }
  Form Made(const MultiplyStep& step) const {
    const Kind kind = step.left_kind == step.right_kind ? step.left_kind : Kind::kDense;
    return {tile_.shape(), kind, step.type};
  }
  Form Made(const AddUpStep& step) const { return {inputs_[step.input], step.kind, step.type}; }
  Form Made(const FinishStep& step) const {
    const Shape states = inputs_[step.input];
    RequireShape("the state of a reduction", states, {step.reduction.state_rows(), states.cols});
    const Shape row{1, states.cols};
    return {step.reduction.lanes == ReduceAxis::kRows ? row.Transposed() : row, Kind::kDense,
            step.type};
  }
  Form Made(const GenerateStep& step) const {
    Require(LiesIn(tile_, step.generator.shape), "a tile lies outside the generated matrix");
    return {tile_.shape(), step.generator.kind(), step.generator.type};
  }
  Form Made(const ConvertStep& step) const {
    return {forms_[step.source].shape, step.kind, step.type};
  }
  Form Made(const MapStep& step) const {
    for (const int32_t source : step.sources) RequireBroadcast(forms_[source].shape, tile_.shape());
    for (const int32_t driver : step.program.drivers) {
      const Form& form = forms_[step.sources[driver]];
      RequireKind("the driver of a cell program", form, Kind::kSparse);
      RequireShape("the driver of a cell program", form.shape, tile_.shape());
    }
    if (step.program.drivers.empty()) RequireCountable(tile_.shape(), Kind::kDense);
    return {tile_.shape(), step.program.kind, step.program.type};
  }
  Form Made(const KeepStep& step) const {
    const Form& source = forms_[step.source];
    RequireShape("a mask", forms_[step.mask_source].shape, source.shape);
    return {source.shape, Kind::kSparse, source.type};
  }
  Form Made(const SddmmStep& step) const {
    const Form& pattern = forms_[step.pattern_source];
    const Form& left = forms_[step.left_source];
    const Form& right = forms_[step.right_source];
    RequireKind("the pattern of a sampled product", pattern, Kind::kSparse);
    RequireKind("the left side of a sampled product", left, Kind::kDense);
    RequireKind("the right side of a sampled product", right, Kind::kDense);
    Require(left.type == right.type && left.shape.cols == right.shape.cols,
            "the sides of a sampled product differ in type or in width");
    RequireShape("the pattern of a sampled product", pattern.shape,
                 {left.shape.rows, right.shape.rows});
    return {pattern.shape, Kind::kSparse, left.type};
  }
  Form Made(const ObserveStep& step) const {
    RequireKind("what it observes", forms_[step.source], Kind::kSparse);
    return forms_[step.source];
  }
  Form Made(const TopStep& step) const {
    const Shape candidates = inputs_[step.input];
    Require(tile_.cols.end <= candidates.cols, "a tile lies beyond the ranked rows");
    return {{candidates.rows, tile_.cols.size()}, Kind::kSparse, step.type};
  }
  Form Made(const RoutineStep& step) const {
    return {ShapeOfRoutine(step.routine.method, inputs_, tile_.shape()), Kind::kDense,
            step.routine.type};
  }

  Region Written(const EmitSink& sink) const {
    if (sink.mirror) Stored(tile_.Transposed(), result().kind);
    return Stored(tile_, result().kind);
  }
  Region Written(const ReduceSink& sink) const {
    return Stored({{0, sink.reduction.state_rows()}, sink.reduction.LanesOf(tile_)}, Kind::kDense);
  }
  Region Written(const ScanSink& /*sink*/) const {
    RequireKind("a tile of running sums", result(), Kind::kDense);
    return Stored(tile_, Kind::kDense);
  }
  Region Written(const TransposeMultiplySink& sink) const {
    const Shape factor = inputs_[sink.input].Transposed();
    const Shape product{factor.rows, tile_.cols.size()};
    RequireKind("a projected tile", result(), Kind::kDense);
    CheckFactors({.left_kind = sink.kind}, factor, tile_.shape(), product);
    return Stored(Region::Of(product), Kind::kDense);
  }
  Region Written(const TopSink& sink) const {
    if (sink.exclude_input != kNoInput)
      RequireBroadcast(inputs_[sink.exclude_input], tile_.shape());
    const Region block = sink.BlockAround(tile_);
    Require(tile_.cols.end <= block.cols.end, "a tile lies beyond the ranked rows");
    return Stored(block, Kind::kSparse);
  }
  Region Written(const BinSink& sink) const {
    Require(LiesIn(tile_, {sink.bins.rows.length, sink.bins.cols.length}),
            "a tile lies outside the binned matrix");
    return Stored(Region::Of(sink.bins.shape()), Kind::kDense);
  }

  // The cells, which are made as one block and then cut into those of the output.
  Region Stored(const Region& cells, Kind kind) const {
    const Blocking blocking = batch_.output_blocking;
    RequireBlock(cells.shape(), kind);
    Require(cells.rows.begin % blocking.rows == 0 && cells.cols.begin % blocking.cols == 0,
            "it writes from ({}, {}), where no block of {}×{} starts", cells.rows.begin,
            cells.cols.begin, blocking.rows, blocking.cols);
    Require(
        kind == Kind::kDense || blocking.Covering(cells).shape().area() <= kMostBlocksPerSparseTile,
        "it cuts a tile of {}×{} into blocks of {}×{}", cells.rows.size(), cells.cols.size(),
        blocking.rows, blocking.cols);
    return cells;
  }

  const TaskBatch& batch_;
  Region tile_;
  std::span<const Shape> inputs_;
  std::vector<Form> forms_;  // of the steps so far
};

}  // namespace

Region CheckTile(const TaskBatch& batch, const Region& tile, std::span<const Shape> inputs) {
  return TileChecker(batch, tile, inputs).Run();
}

void CheckFactors(const MultiplyStep& step, Shape left, Shape right, Shape tile) {
  Require(left.cols == right.rows && Shape{left.rows, right.cols} == tile,
          "it multiplies {}×{} by {}×{} for a tile of {}×{}", left.rows, left.cols, right.rows,
          right.cols, tile.rows, tile.cols);
  RequireCountable(left, step.left_kind);
  RequireCountable(right, step.right_kind);
}

}  // namespace cuboid
