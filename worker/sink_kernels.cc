#include "worker/sink_kernels.h"

#include "core/base/overloaded.h"
#include "core/data/summation.h"
#include "cpu/assemble.h"
#include "cpu/bin.h"
#include "cpu/quantiles.h"
#include "cpu/reduce.h"
#include "cpu/scan.h"
#include "cpu/top.h"

namespace cuboid {

Block RunSink(const Sink& sink, const Task& task, const Region& region, const Block& tile,
              LoadedInputs inputs, MemoryPool& pool) {
  const Overloaded run{
      [&](const EmitSink&) { return tile; },
      [&](const ScanSink&) { return tile; },
      [&](const ReduceSink& reduce) { return ReduceTile(reduce.reduction, tile, region, pool); },
      [&](const TransposeMultiplySink& product) {
        const ElementType type = tile.type();
        const Block term =
            Multiply({inputs[product.input]->submatrix.Transposed(), product.kind, type},
                     {Submatrix::Of(tile), Kind::kDense, type}, pool);
        return Convert(term, SumType(type, std::ssize(task.tiles)), pool);
      },
      [&](const TopSink& top) {
        return TopOfTile(tile, top.ranking, ExcludedBy(inputs, top.exclude_input, pool), pool);
      },
      [&](const BinSink& bin) { return SumInBins(bin.bins, tile, region, pool); },
      [&](const DigitSink& count) { return CountDigits(count.digits, tile, pool); },
  };
  return std::visit(run, sink);
}

Block CombinePartials(const Sink& sink, const CombineJob& job, const Block& first,
                      const Block& second, MemoryPool& pool) {
  const Submatrix both{job.result.shape(),
                       {BlockSlice::At(first, job.first.RelativeTo(job.result)),
                        BlockSlice::At(second, job.second.RelativeTo(job.result))}};
  const auto add_up = [&] { return AddUp(both, Kind::kDense, ElementType::kFloat64, pool); };
  const Overloaded combine{
      [](const EmitSink&) -> Block { CheckFailed("the sink has partial results"); },
      [&](const ScanSink&) { return add_up(); },
      [&](const ReduceSink& reduce) { return MergeStates(reduce.reduction, both, pool); },
      [&](const OneOf<TransposeMultiplySink, DigitSink> auto&) {
        return Accumulate(first, second, pool);
      },
      [&](const TopSink& top) {
        return TopOfParts(both, top.ranking, {0, job.result.cols.size()}, first.type(), pool);
      },
      [&](const BinSink&) {
        if (job.result != job.first) return add_up();
        AddToWindow(first, job.second.RelativeTo(job.result), second);
        return first;
      },
  };
  return std::visit(combine, sink);
}

Block FinishResult(const Sink& sink, const Block& result, const std::optional<Block>& carry,
                   ElementType tile_type, MemoryPool& pool) {
  const Overloaded finish{
      [&](const ScanSink& scan) { return RunningSums(result, scan.lanes, carry, pool); },
      // Many terms were added up in a wider type.
      [&](const TransposeMultiplySink&) { return Convert(result, tile_type, pool); },
      [&](const OneOf<EmitSink, ReduceSink, TopSink, BinSink, DigitSink> auto&) { return result; },
  };
  return std::visit(finish, sink);
}

}  // namespace cuboid
