#include "worker/importer.h"

#include <utility>

#include "core/data/block_packing.h"
#include "core/data/cutting.h"
#include "core/task/malformed_task.h"
#include "formats/data_set_split.h"
#include "formats/s3/s3.h"
#include "worker/shuffle_writer.h"

namespace cuboid {
namespace {

class Importer {
 public:
  Importer(const ImportStep& step, const ImportContext& context)
      : step_(step),
        context_(context),
        request_{.name = step.path,
                 .options = step.options,
                 .scratch_folder = context.scratch_folder,
                 .threads = context.threads,
                 .cancellation = context.cancellation} {}

  void operator()(const InputSplit& share) {
    report_.survey = ReadChunksOf(share, request_, [&](std::span<const std::byte> chunk) {
      if (!chunk.empty()) Keep({step_.output, step_.share, std::ssize(report_.objects)}, chunk);
    });
  }

  void operator()(const PartitionSplit& share) {
    const auto chunk = [&](int64_t n) {
      return Fetch({{share.chunk_version, step_.share, n}, context_.worker}, {});
    };
    Partition(share, chunk, [&](int64_t band, std::span<const std::byte> shuffle_chunk) {
      Keep({step_.output, band, std::ssize(report_.objects), step_.share}, shuffle_chunk);
    });
  }

  void operator()(const GatherBand& gather) {
    const auto [rows, cols] = gather.band;
    Require(IsPossible(gather.blocking) && LiesIn(gather.band, {kMaxAxisLength, kMaxAxisLength}) &&
                rows.begin % gather.blocking.rows == 0 && cols.begin % gather.blocking.cols == 0,
            "a band does not start at a block");
    const auto joined = JoinShuffleChunksOf(gather, request_, [&](const BytesSink& take) {
      for (const ObjectRef& shuffle_chunk : gather.shuffle_chunks)
        take(Fetch(shuffle_chunk, gather.peers).bytes());
    });
    if (const auto* repeated = std::get_if<RepeatedCell>(&joined)) {
      report_.repeated = *repeated;
      return;
    }
    const Region blocks = gather.blocking.Covering(gather.band);
    MemoryPool pool;
    CutIntoBlocks(*std::get<0>(joined), gather.blocking, pool,
                  [&](int64_t i, int64_t j, const Block& block) {
                    Keep({step_.output, blocks.rows.begin + i, blocks.cols.begin + j},
                         PackBlock(block, pool).buffer().bytes(), block.cells());
                  });
  }

  ImportReport Finish() && { return std::move(report_); }

 private:
  Buffer Fetch(const ObjectRef& object, const Peers& peers) const {
    context_.cancellation();
    return context_.fetch(object, peers);
  }

  void Keep(const ObjectId& id, std::span<const std::byte> bytes, int64_t cells = 0) {
    context_.keep(id, bytes);
    report_.objects.push_back({id, cells, std::ssize(bytes)});
  }

  const ImportStep& step_;
  const ImportContext& context_;
  FileRequest request_;
  ImportReport report_;
};

}  // namespace

ImportReport RunImportStep(const ImportStep& step, const ImportContext& context) try {
  Importer importer(step, context);
  std::visit(importer, step.work);
  return std::move(importer).Finish();
} catch (const S3Error& error) {
  // Each has its own keys and its own way there.
  throw Error(error.code(), Format("worker {}: {}", context.worker, error.what()), error.hint());
} catch (const Error& error) {
  if (error.code() != ErrorCode::kFile) throw;
  return {.fault = error};
}

}  // namespace cuboid
