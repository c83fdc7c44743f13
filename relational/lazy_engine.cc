#include <dlfcn.h>

#include <mutex>
#include <utility>

#include "core/base/error.h"
#include "core/base/plugin_file.h"
#include "core/base/string_format.h"
#include "relational/engine.h"

namespace cuboid {
namespace {

constexpr const char* kPluginFile = "libcuboid_duckdb.so";

// The library is never unloaded: DuckDB has exit handlers of its own.
std::unique_ptr<RelationalEngine> Load(const RelationalEngine::Options& options) {
  const auto path = FindPluginFile(kPluginFile);
  if (!path) {
    throw Error(ErrorCode::kUnavailable,
                Format("queries need the DuckDB plug-in, {}, which is neither beside the server's "
                       "program nor in ../lib/cuboid",
                       kPluginFile));
  }
  void* library = dlopen(path->c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, kDuckDbPluginEntry) : nullptr;
  if (entry == nullptr)
    throw Error(ErrorCode::kUnavailable, Format("cannot load the DuckDB plug-in: {}", dlerror()));
  return std::unique_ptr<RelationalEngine>(
      reinterpret_cast<decltype(&CuboidDuckDbPlugin1)>(entry)(&options));
}

class LazyEngine final : public RelationalEngine {
 public:
  explicit LazyEngine(Options options) : options_(std::move(options)) {}

  void Run(const SqlProgram& program, const CancellationPoint& cancellation,
           const BatchSink& consume) override {
    Loaded().Run(program, cancellation, consume);
  }

 private:
  RelationalEngine& Loaded() {
    const std::scoped_lock lock(mutex_);
    if (!engine_) engine_ = Load(options_);
    return *engine_;
  }

  Options options_;
  std::mutex mutex_;
  std::unique_ptr<RelationalEngine> engine_;
};

}  // namespace

std::unique_ptr<RelationalEngine> LazyRelationalEngine(RelationalEngine::Options options) {
  return std::make_unique<LazyEngine>(std::move(options));
}

}  // namespace cuboid
