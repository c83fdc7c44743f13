#include "core/base/plugin_file.h"

namespace cuboid {

std::optional<std::filesystem::path> FindPluginFile(std::string_view name) {
  std::error_code ignored;
  const auto folder = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
  for (const auto& path : {folder / name, folder.parent_path() / "lib" / "cuboid" / name}) {
    if (std::filesystem::exists(path, ignored)) return path;
  }
  return std::nullopt;
}

}  // namespace cuboid
