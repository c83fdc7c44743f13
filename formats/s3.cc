#include "formats/s3.h"

#include <fnmatch.h>

#include <algorithm>
#include <ranges>
#include <span>
#include <stdexcept>
#include <utility>

#include "core/file_list.h"
#include "core/format.h"
#include "core/text.h"
#include "formats/arrow_loader.h"
#include "formats/file.h"
#include "formats/pipeline.h"
#include "formats/s3_path.h"

namespace cuboid {
namespace {

using formats::File;
using formats::ObjectStore;
using Entry = ObjectStore::Entry;

constexpr int64_t kRequestBytes = 8 << 20;
constexpr int kRequestsAtOnce = 4;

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

class Listing {
 public:
  Listing(ObjectStore& store, const CancellationPoint& cancellation)
      : store_(store), cancellation_(cancellation) {}

  // Tells whether there is such an object or folder.
  bool AddNamed(const S3Path& path) {
    const std::optional<Entry> found = store_.Find(path.plain());
    // An object and a folder can have one name, and a final slash asks for the folder.
    if (found) Add({found->path, found->is_folder || path.is_folder(), found->bytes});
    return found.has_value();
  }

  // `patterns` are the names that must follow `folder`.
  void AddMatches(const std::string& folder, std::span<const std::string> patterns) {
    for (const Entry& entry : Entries(folder)) {
      if (!Matches(NameOf(entry), patterns.front())) continue;
      if (patterns.size() == 1) {
        Add(entry);
      } else if (entry.is_folder) {
        AddMatches(entry.path, patterns.subspan(1));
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
      objects_.push_back({std::string(kS3Scheme) + entry.path, entry.bytes});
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
      listing.AddMatches(plain.substr(0, plain.rfind('/', plain.find('*'))),
                         {pattern, names.end()});
    }
    std::vector<S3Object> objects = std::move(listing).Sorted();
    if (!objects.empty()) return objects;
    if (!store.Find(parsed.bucket())) throw std::runtime_error(formats::kNoBucket);
    throw std::runtime_error(pattern != names.end() ? "no object matches it" : formats::kNoObject);
  });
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

void UploadObject(const std::filesystem::path& local, const std::string& path,
                  const FileRequest& request) {
  const S3Path parsed(path);
  CallingS3("write", path, [&](ObjectStore& store) {
    if (parsed.is_folder()) throw std::runtime_error("it names a folder, and not an object");
    File source({path, local, &request}, File::Mode::kRead);
    const std::unique_ptr<formats::ByteSink> upload = store.Create(parsed.plain());
    std::string piece(std::min(kRequestBytes, source.size()), '\0');
    while (const size_t size = source.Read(piece)) upload->Write({piece.data(), size});
    upload->Finish();
  });
}

}  // namespace cuboid
