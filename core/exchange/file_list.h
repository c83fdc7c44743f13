#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cuboid {

// What a file of this name is in a folder of Cell Ranger's.
enum class TenXPart : uint8_t { kNone, kMatrix, kFeatures, kBarcodes };
TenXPart TenXPartOf(std::string_view name);

// The files that a path stands for, named as the user would name them and sorted, part2 before
// part10:
//   - a file, a pipe or a device is itself;
//   - a folder is the data set in it: a 10x matrix with its labels, or else the files called
//     *.parquet or part-* at any depth. Names that start with . or _ are passed over;
//   - any other path with a * is all that matches it. A * matches no / and no leading dot.
// Throws a `std::runtime_error` that gives only the reason if there is none.
std::vector<std::string> ListFiles(const std::string& path);

// Its rules, for listing what is on no file system. A name is a path's last.
bool BelongsToTenX(std::string_view name);
bool IsPassedOver(std::string_view name);
bool NamesPart(std::string_view name);
bool IsListedBefore(const std::string& path, const std::string& other);
// A pattern for glob(3), in which only * is special.
std::string GlobOf(std::string_view path);
// Throws if so many files are all that a path may stand for.
void RequireRoomForFile(size_t listed);
inline constexpr const char* kNoDataSet =
    "it is a folder, with neither a 10x matrix nor part files in it";

}  // namespace cuboid
