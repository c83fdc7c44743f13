#pragma once

#include <filesystem>
#include <memory>
#include <string>

struct history;

namespace cuboid::client {

// What has been entered, in this shell and in earlier ones. A file that cannot be read or written
// only means that it is forgotten.
class EntryHistory {
 public:
  EntryHistory();

  void Add(const std::string& entry);
  // For libedit.
  struct history* handle() const { return entries_.get(); }

 private:
  using Handle = std::unique_ptr<struct history, void (*)(struct history*)>;

  Handle Load() const;

  std::filesystem::path file_;  // may be empty
  Handle entries_;
};

}  // namespace cuboid::client
