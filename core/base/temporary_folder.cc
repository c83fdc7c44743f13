#include "core/base/temporary_folder.h"

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

#include "core/base/error.h"
#include "core/base/string_format.h"

namespace cuboid {

TemporaryFolder::TemporaryFolder(const std::filesystem::path& parent) {
  std::string name = parent / "cuboid-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw Error(ErrorCode::kStorage, Format("cannot create a folder in {}: {}", parent.string(),
                                            std::generic_category().message(errno)));
  }
  path_ = name;
}

void TemporaryFolder::Remove() const noexcept {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace cuboid
