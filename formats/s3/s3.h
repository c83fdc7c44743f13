#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <span>
#include "core/base/error.h"
#include "formats/base/request.h"

// Objects on S3, reached as this process's AWS_* variables say. Paths start with s3://.
namespace cuboid {

namespace formats {
class StoredObject;
}  // namespace formats

// The service is out of reach, refuses, or lacks what was asked for.
class S3Error : public Error {
 public:
  using Error::Error;
};

struct S3Object {
  std::string path;
  int64_t bytes = 0;
  int64_t modified = 0;

  bool operator==(const S3Object&) const = default;
};

// The objects that a path stands for, by the rules of core/exchange/file_list.h: at least one.
std::vector<S3Object> ListObjects(const std::string& path, const CancellationPoint& cancellation);
// Throws unless it still stands for these, as they were: else what was read mixes old and new.
void RequireUnchanged(const std::string& path, std::span<const S3Object> objects,
                      const CancellationPoint& cancellation);

std::unique_ptr<formats::StoredObject> OpenObject(const std::string& path);
// Its first bytes, or all if it has fewer.
std::string PeekAtObject(const std::string& path, int64_t bytes);

// Makes `local` a copy of the object. Throws if that is replaced meanwhile.
void DownloadObject(const std::string& path, const std::filesystem::path& local,
                    const FileRequest& request);
// Throws if the service is out of reach, or an object of this name would hide a folder.
void RequireObjectName(const std::string& path);
// The object is replaced at once and at the end, so a failure leaves it as it was, or else whole.
void UploadObject(const std::filesystem::path& local, const std::string& path,
                  const FileRequest& request);

}  // namespace cuboid
