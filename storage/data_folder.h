#pragma once

#include <filesystem>
#include <initializer_list>
#include <mutex>
#include <string>
#include <string_view>

namespace cuboid {

// The format that this release writes, and the newest that it reads. See docs/storage.md.
inline constexpr int kFormatVersion = 2;
// Throws if `version`, which is that of `what`, is newer.
void RequireReadableFormat(std::string_view what, int version);

// A folder that this process alone uses, for as long as this object lives.
class DataFolder {
 public:
  // Opens the folder of a "database", a "coordinator" or a "worker", and creates it if there is
  // none. Refuses one that another process has open, that has another role or a newer format, or
  // that is not Cuboid's and already has one of the `entries` that the caller is going to make in
  // it.
  DataFolder(std::filesystem::path path, std::string_view role,
             std::initializer_list<std::string_view> entries);

  const std::filesystem::path& path() const { return path_; }
  static bool IsInUse(const std::filesystem::path& path) { return !Descriptor(path).TryLock(); }

  // A folder inside this one. If it is new, only this user can enter it, and it is on disk by the
  // time this returns.
  std::filesystem::path Subfolder(std::string_view name) const;

  // Marks a folder of an older format as one of `kFormatVersion`, atomically and durably, so that
  // older releases refuse it from now on. Call it once the folder has been found sound, and before
  // anything is written that they would misread. Thread-safe.
  void Upgrade();

 private:
  class Descriptor {
   public:
    explicit Descriptor(const std::filesystem::path& path);
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor();

    void Sync() const;
    bool TryLock() const;

   private:
    std::filesystem::path path_;
    int number_;
  };

  static std::filesystem::path CreateDurably(std::filesystem::path path, bool secret = false);
  void Lock() const;
  void WriteMarker() const;
  // Gives the format.
  int CheckMarker() const;

  std::filesystem::path path_;
  std::string role_;
  Descriptor folder_;
  std::mutex upgrading_;
  int format_ = 0;
};

}  // namespace cuboid
