// Few changes to a ZIP archive get past its checksums. So unless the input is one, it lists members
// as "@@name\ncontent", and the archive is made here.

#include <zip.h>

#include <string>

#include "core/base/check.h"
#include "tests/fuzz/harness.h"

namespace cuboid::fuzz {
namespace {

bool PutArchive(std::string_view members) {
  constexpr std::string_view kMark = "@@";
  zip_t* archive = zip_open(InputPath().c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
  CUBOID_CHECK(archive != nullptr);
  while (members.starts_with(kMark)) {
    const std::string_view member = members.substr(0, members.find(kMark, kMark.size()));
    members.remove_prefix(member.size());
    const size_t name_end = member.find('\n');
    if (name_end == std::string_view::npos) continue;
    const std::string name =
        std::string(member.substr(kMark.size(), name_end - kMark.size())) + ".npy";
    const std::string_view content = member.substr(name_end + 1);
    zip_source_t* source = zip_source_buffer(archive, content.data(), content.size(), 0);
    const int64_t index = zip_file_add(archive, name.c_str(), source, 0);
    if (index < 0) zip_source_free(source);
    if (index >= 0) zip_set_file_compression(archive, index, ZIP_CM_STORE, 0);
  }
  if (zip_get_num_entries(archive, 0) > 0 && zip_close(archive) == 0) return true;
  zip_discard(archive);
  return false;
}

}  // namespace
}  // namespace cuboid::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace fuzz = cuboid::fuzz;
  const std::string_view bytes = fuzz::BytesOf(data, size);
  if (!fuzz::PutArchive(bytes)) fuzz::PutInput(bytes);
  fuzz::CheckMatrix({{"format", "npz"}}, 4096);
  return 0;
}
