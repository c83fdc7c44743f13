#pragma once

#include <filesystem>
#include <string_view>

namespace cuboid {

// The file that marks the folder of a database or of a worker.
inline constexpr std::string_view kDataFolderMarker = "CUBOID";

// Throws a `std::runtime_error` that gives only the reason if a file at this path would replace, or
// lie among, Cuboid's own in such a folder. The user's files may lie beside those.
void RequireOutsideDataFolders(const std::filesystem::path& path);

}  // namespace cuboid
