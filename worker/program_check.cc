#include "worker/program_check.h"

#include <cmath>
#include <optional>
#include <span>

#include "core/task/malformed_task.h"

namespace cuboid {
namespace {

bool IsIndex(int64_t index, int64_t count) { return Range{0, count}.Contains(index); }

void CheckRanking(const Ranking& ranking) {
  Require(ranking.count >= 0, "it ranks {} cells a row", ranking.count);
}

void CheckCellProgram(const CellProgram& program, int64_t input_count) {
  Require(!program.instructions.empty(), "a cell program has no instructions");
  for (int64_t n = 0; const auto& [op, operands, constant] : program.instructions) {
    Require(op != CellOp::kInput || IsIndex(operands[0], input_count),
            "instruction {} reads source {} of {}", n, operands[0], input_count);
    for (const int32_t operand : std::span(operands).first(ArityOf(op)))
      Require(IsIndex(operand, n), "instruction {} needs instruction {}", n, operand);
    ++n;
  }
  for (const int32_t driver : program.drivers) {
    Require(IsIndex(driver, input_count), "a cell program is driven by source {} of {}", driver,
            input_count);
  }
}

class ProgramChecker {
 public:
  ProgramChecker(const Program& program, int64_t input_count)
      : program_(program), uses_(input_count) {}

  std::vector<InputUse> Run() {
    Require(!program_.steps.empty(), "it has no steps");
    const auto check = [this](const auto& part) { this->Check(part); };
    for (; step_ < std::ssize(program_.steps); ++step_) std::visit(check, program_.steps[step_]);
    std::visit(check, program_.sink);
    std::vector<InputUse> uses;
    for (const std::optional<InputUse> use : uses_) {
      Require(use.has_value(), "nothing reads input {}", uses.size());
      uses.push_back(*use);
    }
    return uses;
  }

 private:
  void Reads(int32_t input, InputUse use) {
    Require(IsIndex(input, std::ssize(uses_)), "it reads input {} of {}", input, uses_.size());
    Require(!uses_[input], "it reads input {} twice", input);
    uses_[input] = use;
  }
  void Needs(int32_t source) const {
    Require(IsIndex(source, step_), "step {} needs step {}", step_, source);
  }

  void Check(const ReadStep& step) { Reads(step.input, InputUse::kCells); }
  void Check(const MultiplyStep& step) {
    Reads(step.left_input, InputUse::kFactor);
    Reads(step.right_input, InputUse::kFactor);
  }
  void Check(const AddUpStep& step) { Reads(step.input, InputUse::kTerms); }
  void Check(const FinishStep& step) { Reads(step.input, InputUse::kStates); }
  void Check(const GenerateStep& step) const {
    const Generator& generator = step.generator;
    Require(IsPossible(generator.shape), "it generates a {}×{} matrix", generator.shape.rows,
            generator.shape.cols);
    Require(generator.density >= 0 && generator.density <= 1, "a density is not between 0 and 1");
    Require(std::isfinite(generator.low) && std::isfinite(generator.high),
            "a random matrix has no finite bounds");
    Require(generator.formula != Generator::Formula::kLiteral ||
                generator.shape.area() == static_cast<double>(generator.values.size()),
            "a {}×{} literal has {} values", generator.shape.rows, generator.shape.cols,
            generator.values.size());
  }
  void Check(const ConvertStep& step) const { Needs(step.source); }
  void Check(const MapStep& step) const {
    for (const int32_t source : step.sources) Needs(source);
    CheckCellProgram(step.program, std::ssize(step.sources));
  }
  void Check(const KeepStep& step) const {
    Needs(step.source);
    Needs(step.mask_source);
  }
  void Check(const SddmmStep& step) const {
    for (const int32_t source : {step.pattern_source, step.left_source, step.right_source}) {
      Needs(source);
      Require(std::holds_alternative<ReadStep>(program_.steps[source]),
              "step {} samples step {}, which reads no input", step_, source);
    }
  }
  void Check(const ObserveStep& step) const { Needs(step.source); }
  void Check(const TopStep& step) {
    Reads(step.input, InputUse::kTerms);
    CheckRanking(step.ranking);
  }
  void Check(const RoutineStep& step) {
    Require(!uses_.empty(), "a routine has no operands");
    for (int32_t input = 0; input < std::ssize(uses_); ++input) Reads(input, InputUse::kCells);
    Require(IsBetween(step.routine.first_row, 0, kMaxAxisLength), "a routine starts in row {}",
            step.routine.first_row);
  }

  void Check(const EmitSink& /*sink*/) const {}
  void Check(const ReduceSink& sink) const {
    const Shape shape = sink.reduction.shape;
    Require(IsPossible(shape), "it reduces a {}×{} matrix", shape.rows, shape.cols);
  }
  void Check(const ScanSink& sink) const {
    Require(sink.lanes != ReduceAxis::kWhole, "its running sums follow no axis");
  }
  void Check(const TransposeMultiplySink& sink) { Reads(sink.input, InputUse::kCells); }
  void Check(const TopSink& sink) {
    if (sink.exclude_input != kNoInput) Reads(sink.exclude_input, InputUse::kCells);
    CheckRanking(sink.ranking);
    Require(IsBetween(sink.width, 1, kMaxAxisLength), "it ranks rows of {} cells", sink.width);
  }
  void Check(const BinSink& sink) const {
    for (const auto [length, bins] : {sink.bins.rows, sink.bins.cols}) {
      Require(length <= kMaxAxisLength && IsBetween(bins, 1, length),
              "it cuts {} positions into {} bins", length, bins);
    }
  }

  const Program& program_;
  std::vector<std::optional<InputUse>> uses_;
  int64_t step_ = 0;
};

}  // namespace

std::vector<InputUse> CheckProgram(const Program& program, int64_t input_count) {
  return ProgramChecker(program, input_count).Run();
}

}  // namespace cuboid
