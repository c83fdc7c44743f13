#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "core/base/cancellation.h"
#include "core/exchange/sql_program.h"

// All that the program sees of the DuckDB plug-in, which links nothing of the program's.
namespace cuboid {

// Joins, groups and sorts. It holds no data between queries. Thread-safe.
class RelationalEngine {
 public:
  struct Options {
    int64_t memory_bytes = 0;  // for all queries together; the rest spills
    int threads = 1;
    std::filesystem::path spill_folder;  // which it makes when it needs it
  };

  virtual ~RelationalEngine() = default;

  // Hands over the result as it is made. What an input, a kernel, `cancellation` or `consume`
  // throws passes through. Any other failure is an `Error`. A program runs once at a time.
  virtual void Run(const SqlProgram& program, const CancellationPoint& cancellation,
                   const BatchSink& consume) = 0;
};

// One that loads the plug-in when it first runs a query.
std::unique_ptr<RelationalEngine> LazyRelationalEngine(RelationalEngine::Options options);

// The caller owns the result. The number changes whenever this file or one that it includes does.
extern "C" __attribute__((visibility("default"))) RelationalEngine* CuboidDuckDbPlugin1(
    const RelationalEngine::Options* options);
inline constexpr const char* kDuckDbPluginEntry = "CuboidDuckDbPlugin1";

}  // namespace cuboid
