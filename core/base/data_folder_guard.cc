#include "core/base/data_folder_guard.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <system_error>

#include "core/base/string_format.h"

namespace cuboid {

namespace fs = std::filesystem;

void RequireOutsideDataFolders(const fs::path& path) {
  constexpr std::array<std::string_view, 5> kOwnEntries{kDataFolderMarker, "blocks", "catalog",
                                                        "transfers", "workers"};
  std::error_code ignored;
  // A link may lead into such a folder, or one of its entries may be a link to another disk.
  for (fs::path entry :
       {fs::absolute(path).lexically_normal(), fs::weakly_canonical(fs::absolute(path), ignored)}) {
    for (; entry.has_relative_path(); entry = entry.parent_path()) {
      if (std::ranges::find(kOwnEntries, entry.filename().native()) != kOwnEntries.end() &&
          fs::is_regular_file(entry.parent_path() / kDataFolderMarker, ignored)) {
        throw std::runtime_error(
            Format("it belongs to the data folder {}", entry.parent_path().string()));
      }
    }
  }
}

}  // namespace cuboid
