#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace cuboid {

// The plug-in with this file name, beside the running program or in ../lib/cuboid from there. If
// the program was started through a symbolic link, it is the program's own folder that counts.
std::optional<std::filesystem::path> FindPluginFile(std::string_view name);

}  // namespace cuboid
