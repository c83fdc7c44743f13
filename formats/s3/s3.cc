#include "formats/s3/s3.h"

#include <fnmatch.h>

#include <algorithm>
#include <ranges>
#include <span>
#include <stdexcept>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/exchange/file_list.h"
#include "formats/base/pipeline.h"
#include "formats/io/file.h"
#include "formats/s3/arrow_loader.h"
#include "formats/s3/s3_path.h"

namespace cuboid {
namespace {

using formats::File;
using formats::ObjectStore;
using Entry = ObjectStore::Entry;

constexpr int64_t kRequestBytes = 8 << 20;
constexpr int kRequestsAtOnce = 4;
constexpr int64_t kMostUploadBytes = 100'000'000'000;  // in S3's 10,000 parts

// Runs `body`, and gives the plug-in's failures the path as the user wrote it.
decltype(auto) CallingS3(std::string_view action, const std::string& path, const auto& body) {
  constexpr size_t kLongestReason = 300;
  try {
    return body(formats::LoadArrowPlugin({path}).s3());
  } catch (const Error&) {
    throw;
  } catch (const std::runtime_error& failure) {
    const std::string_view reason = failure.what();
    throw S3Error(ErrorCode::kFile,
                  Format("cannot {} {}: {}", action, Printable(path),
                         Printable(Abridged(reason, kLongestReason))),
                  reason == formats::kAccessDenied
                      ? "the server and each worker take their keys from AWS_ACCESS_KEY_ID and "
                        "AWS_SECRET_ACCESS_KEY"
                      : "");
  }
}

std::string NameOf(const Entry& entry) { return entry.path.substr(entry.path.rfind('/') + 1); }

void RequireRoomForCopy(const std::string& path, int64_t bytes,
                        const std::filesystem::path& folder) {
  const auto free = static_cast<int64_t>(std::filesystem::space(folder).available);
  if (bytes <= free) return;
  throw S3Error(ErrorCode::kStorage,
                Format("no room for a copy of {}: it takes {}, and {} has {} free", Printable(path),
                       FormatBytes(bytes), folder.string(), FormatBytes(free)));
}

class Listing {
 public:
  Listing(ObjectStore& store, const CancellationPoint& cancellation)
      : store_(store), cancellation_(cancellation) {}

  // Tells whether there is such an object or folder.
  bool AddNamed(const S3Path& path) {
    const std::optional<Entry> found = store_.Find(path.plain());
    // An object and a folder can have one name, and a final slash asks for the folder.
    if (found) path.is_folder() ? AddFolder(found->path) : Add(*found);
    return found.has_value();
  }

  // `patterns` are the names that must follow `folder`.
  void AddMatches(const std::string& folder, std::span<const std::string> patterns,
                  bool only_folders) {
    for (const Entry& entry : Entries(folder)) {
      if (!Matches(NameOf(entry), patterns.front())) continue;
      if (patterns.size() == 1) {
        if (entry.is_folder || !only_folders) Add(entry);
      } else if (entry.is_folder) {
        AddMatches(entry.path, patterns.subspan(1), only_folders);
      }
    }
  }

  std::vector<S3Object> Sorted() && {
    std::ranges::sort(objects_, IsListedBefore, &S3Object::path);
    return std::move(objects_);
  }

 private:
  static bool Matches(const std::string& name, const std::string& pattern) {
    return fnmatch(GlobOf(pattern).c_str(), name.c_str(), FNM_PERIOD) == 0;
  }

  std::vector<Entry> Entries(const std::string& folder) {
    cancellation_();
    std::vector<Entry> entries = store_.List(folder);
    const auto is_nameless = [&](const Entry& entry) {
      return entry.path.size() <= folder.size() + 1;
    };
    if (std::ranges::any_of(entries, is_nameless))
      throw std::runtime_error(Format("a key in {} has two slashes in a row", folder));
    return entries;
  }

  void Add(const Entry& entry) {
    if (entry.is_folder) {
      AddFolder(entry.path);
    } else {
      RequireRoomForFile(objects_.size());
      objects_.push_back({std::string(kS3Scheme) + entry.path, entry.bytes, entry.modified});
    }
  }

  void AddFolder(const std::string& folder) {
    const size_t before = objects_.size();
    const std::vector<Entry> entries = Entries(folder);
    for (const Entry& entry : entries) {
      if (!entry.is_folder && BelongsToTenX(NameOf(entry))) Add(entry);
    }
    if (objects_.size() == before) AddParts(entries);
    if (objects_.size() == before) throw std::runtime_error(kNoDataSet);
  }

  void AddParts(std::span<const Entry> entries) {
    for (const Entry& entry : entries) {
      if (IsPassedOver(NameOf(entry))) continue;
      if (entry.is_folder) {
        AddParts(Entries(entry.path));
      } else if (NamesPart(NameOf(entry))) {
        Add(entry);
      }
    }
  }

  ObjectStore& store_;
  const CancellationPoint& cancellation_;
  std::vector<S3Object> objects_;
};

}  // namespace

std::vector<S3Object> ListObjects(const std::string& path, const CancellationPoint& cancellation) {
  const S3Path parsed(path);
  const std::span<const std::string> names = parsed.names();
  const auto pattern = std::ranges::find_if(
      names, [](const std::string& name) { return name.find('*') != std::string::npos; });
  return CallingS3("read", path, [&](ObjectStore& store) {
    Listing listing(store, cancellation);
    if (!listing.AddNamed(parsed) && pattern != names.end()) {
      const std::string plain = parsed.plain();
      listing.AddMatches(plain.substr(0, plain.rfind('/', plain.find('*'))), {pattern, names.end()},
                         parsed.is_folder());
    }
    std::vector<S3Object> objects = std::move(listing).Sorted();
    if (!objects.empty()) return objects;
    if (!store.Find(parsed.bucket())) throw std::runtime_error(formats::kNoBucket);
    throw std::runtime_error(pattern != names.end() ? "no object matches it" : formats::kNoObject);
  });
}

void RequireUnchanged(const std::string& path, std::span<const S3Object> objects,
                      const CancellationPoint& cancellation) {
  if (std::ranges::equal(objects, ListObjects(path, cancellation))) return;
  throw S3Error(ErrorCode::kFile,
                Format("cannot read {}: its objects changed while they were read", Printable(path)),
                "run the statement again once they are complete");
}

std::unique_ptr<formats::StoredObject> OpenObject(const std::string& path) {
  const S3Path parsed(path);
  return CallingS3("read", path, [&](ObjectStore& store) { return store.Open(parsed.plain()); });
}

std::string PeekAtObject(const std::string& path, int64_t bytes) {
  return CallingS3("read", path, [&](ObjectStore& /*store*/) {
    const auto object = OpenObject(path);
    std::string start(std::min(bytes, object->size()), '\0');
    object->ReadAt(0, start);
    return start;
  });
}

void DownloadObject(const std::string& path, const std::filesystem::path& local,
                    const FileRequest& request) {
  struct Piece {
    int64_t offset = 0;
    std::string bytes;
  };
  CallingS3("read", path, [&](ObjectStore& /*store*/) {
    const auto object = OpenObject(path);
    const int64_t size = object->size();
    RequireRoomForCopy(path, size, request.scratch_folder);
    File copy({path, local, &request}, File::Mode::kWrite);
    formats::Pipeline<Piece> pipeline(
        size > kRequestBytes ? kRequestsAtOnce : 1,
        [&](Piece& piece) { object->ReadAt(piece.offset, piece.bytes); },
        [&](const Piece& piece) { copy.Write(piece.bytes); });
    for (int64_t offset = 0; offset < size; offset += kRequestBytes) {
      request.cancellation();
      pipeline.vacant().offset = offset;
      pipeline.vacant().bytes.resize(std::min(kRequestBytes, size - offset));
      pipeline.Start();
    }
    pipeline.Drain();
    copy.Finish();
    if (OpenObject(path)->version() != object->version())
      throw std::runtime_error("it was replaced while it was read");
  });
}

void RequireObjectName(const std::string& path) {
  const S3Path parsed(path);
  CallingS3("write", path, [&](ObjectStore& store) {
    std::optional<Entry> found;
    try {
      found = store.Find(parsed.plain());
    } catch (const std::runtime_error& failure) {
      // Keys that only write cannot look.
      if (failure.what() != std::string_view(formats::kAccessDenied)) throw;
    }
    if (parsed.is_folder() || (found && found->is_folder))
      throw std::runtime_error("it names a folder, and not an object");
  });
}

void UploadObject(const std::filesystem::path& local, const std::string& path,
                  const FileRequest& request) {
  const S3Path parsed(path);
  CallingS3("write", path, [&](ObjectStore& store) {
    File source({path, local, &request}, File::Mode::kRead);
    if (source.size() > kMostUploadBytes) {
      throw std::runtime_error(Format("it would take {}, and the limit is {}",
                                      FormatBytes(source.size()), FormatBytes(kMostUploadBytes)));
    }
    const std::unique_ptr<formats::ByteSink> upload =
        store.Create(parsed.plain(), request.cancellation);
    std::string piece(std::min(kRequestBytes, source.size()), '\0');
    while (const size_t size = source.Read(piece)) upload->Write({piece.data(), size});
    upload->Finish();
  });
}

}  // namespace cuboid
