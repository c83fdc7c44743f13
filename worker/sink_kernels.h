#pragma once

#include <optional>

#include "core/data/block.h"
#include "core/task/job_graph.h"
#include "worker/tile_program.h"

namespace cuboid {

// What the sink makes of one tile: the tile itself, or its partial result.
Block RunSink(const Sink& sink, const Task& task, const Region& region, const Block& tile,
              LoadedInputs inputs, MemoryPool& pool);

// Two partial results as one. Unless they are the carries of a scan, `first` may be overwritten.
Block CombinePartials(const Sink& sink, const CombineJob& job, const Block& first,
                      const Block& second, MemoryPool& pool);

// What is stored of a tile, or of all that were combined. The tiles were of `tile_type`.
Block FinishResult(const Sink& sink, const Block& result, const std::optional<Block>& carry,
                   ElementType tile_type, MemoryPool& pool);

}  // namespace cuboid
