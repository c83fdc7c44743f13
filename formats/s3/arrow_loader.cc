#include "formats/s3/arrow_loader.h"

#include <dlfcn.h>

#include "core/base/plugin_file.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "formats/base/messages.h"
#include "formats/s3/s3_path.h"

namespace cuboid::formats {
namespace {

constexpr const char* kPluginFile = "libcuboid_arrow.so";

// It is never unloaded: Arrow has threads and exit handlers of its own.
const ArrowPlugin& Load(const DataFile& file) {
  const auto path = FindPluginFile(kPluginFile);
  if (!path) {
    throw FileError(file, Format("{} needs the Arrow plug-in, {}, which is neither beside the "
                                 "server's program nor in ../lib/cuboid",
                                 IsOnS3(file.name) ? "S3" : "Parquet", kPluginFile));
  }
  void* library = dlopen(path->c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, kArrowPluginEntry) : nullptr;
  if (entry == nullptr)
    throw FileError(file, Format("cannot load the Arrow plug-in: {}", dlerror()));
  return *reinterpret_cast<decltype(&CuboidArrowPlugin4)>(entry)();
}

}  // namespace

const ArrowPlugin& LoadArrowPlugin(const DataFile& file) {
  static const ArrowPlugin& plugin = Load(file);
  return plugin;
}

Error ArrowError(const DataFile& file, std::string_view action, const std::exception& failure) {
  constexpr size_t kLongestReason = 300;
  return FileError(file, Format("cannot {} it as Parquet: {}", action,
                                Printable(Abridged(failure.what(), kLongestReason))));
}

}  // namespace cuboid::formats
