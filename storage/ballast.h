#pragma once

#include <filesystem>

// Deleting takes a little space before it frees any. So a store keeps a file to give up for that,
// in case something else fills the disk or the user's quota. Neither function fails.
namespace cuboid {

// Makes the file if the disk has room to spare, and gives it up if the disk is nearly full.
void TendBallast(const std::filesystem::path& folder);
void DropBallast(const std::filesystem::path& folder);

}  // namespace cuboid
