#include "formats/s3/s3_path.h"

#include <algorithm>
#include <cctype>
#include <ranges>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {

S3Path::S3Path(std::string_view text) {
  const auto require = [text](bool holds, std::string_view fault) {
    if (holds) return;
    throw Error(ErrorCode::kFile, Format("{} is no S3 path: {}", Printable(text), fault),
                "one looks like s3://bucket/folder/name");
  };
  require(IsOnS3(text), "it does not start with s3://");
  std::string_view rest = text.substr(kS3Scheme.size());
  is_folder_ = rest.ends_with('/') || rest.find('/') == std::string_view::npos;
  if (rest.ends_with('/')) rest.remove_suffix(1);
  require(!rest.empty(), "it names no bucket");
  require(IsUtf8(rest), "it is not valid UTF-8");
  require(std::ranges::none_of(rest, [](unsigned char c) { return c == '\\' || c < ' '; }),
          "it holds a backslash or a control character");
  for (const auto piece : std::views::split(rest, '/')) {
    const std::string& name = names_.emplace_back(piece.begin(), piece.end());
    require(!name.empty() && name != "." && name != "..", "one of its names is empty, . or ..");
  }
  const auto suits_bucket = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_';
  };
  require(std::ranges::all_of(bucket(), suits_bucket),
          "a bucket's name has only letters, digits, dots, hyphens and underscores");
}

bool S3Path::Holds(const S3Path& other) const {
  return std::ranges::mismatch(names_, other.names_).in1 == names_.end();
}

std::string S3Path::plain() const {
  std::string path = bucket();
  for (const std::string& name : names_ | std::views::drop(1)) path += "/" + name;
  return path;
}

}  // namespace cuboid
