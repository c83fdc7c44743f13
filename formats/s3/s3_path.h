#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cuboid {

inline constexpr std::string_view kS3Scheme = "s3://";

inline bool IsOnS3(std::string_view path) { return path.starts_with(kS3Scheme); }

// s3://BUCKET/KEY, in a form that no service can take for another place.
class S3Path {
 public:
  // Throws if one of its names is empty, . or .., or holds a backslash or a control character.
  explicit S3Path(std::string_view text);

  // The bucket, and then what lies between the key's slashes.
  const std::vector<std::string>& names() const { return names_; }
  const std::string& bucket() const { return names_.front(); }
  // Whether it is a bucket, or ends in a slash.
  bool is_folder() const { return is_folder_; }
  // Whether `other` is this, or beneath it.
  bool Holds(const S3Path& other) const;

  // Without the scheme and a final slash.
  std::string plain() const;

 private:
  std::vector<std::string> names_;
  bool is_folder_ = false;
};

}  // namespace cuboid
