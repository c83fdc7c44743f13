#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <span>

#include "core/base/cancellation.h"
#include "core/base/memory_pool.h"
#include "core/exchange/import.h"

namespace cuboid {

struct ImportContext {
  WorkerId worker = 0;
  int threads = 1;
  std::filesystem::path scratch_folder;
  std::function<Buffer(const ObjectRef&, const Peers&)> fetch;
  std::function<void(const ObjectId&, std::span<const std::byte>)> keep;
  CancellationPoint cancellation;
};

// Does a worker's part in one round of an import. It reports a fault of the data, and throws
// others.
ImportReport RunImportStep(const ImportStep& step, const ImportContext& context);

}  // namespace cuboid
