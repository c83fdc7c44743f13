#include "client/shell/history.h"

#include <histedit.h>
#include <unistd.h>

#include <cstdlib>
#include <new>

namespace cuboid::client {
namespace {

namespace fs = std::filesystem;

fs::path HistoryFile() {
  if (const char* chosen = std::getenv("CUBOID_HISTORY")) return chosen;
  const char* state = std::getenv("XDG_STATE_HOME");
  if (state != nullptr && *state != '\0') return fs::path(state) / "cuboid/history";
  const char* home = std::getenv("HOME");
  return home != nullptr ? fs::path(home) / ".local/state/cuboid/history" : fs::path();
}

}  // namespace

EntryHistory::EntryHistory() : file_(HistoryFile()), entries_(Load()) {}

EntryHistory::Handle EntryHistory::Load() const {
  constexpr int kEntriesKept = 1000;
  Handle entries(history_init(), history_end);
  if (!entries) throw std::bad_alloc();
  HistEvent event;
  history(entries.get(), &event, H_SETSIZE, kEntriesKept);
  history(entries.get(), &event, H_SETUNIQUE, 1);
  history(entries.get(), &event, H_LOAD, file_.c_str());
  return entries;
}

void EntryHistory::Add(const std::string& entry) {
  HistEvent event;
  history(entries_.get(), &event, H_ENTER, entry.c_str());

  // The file is read again, so that what other shells have added stays.
  std::error_code failure;
  if (file_.empty() || fs::is_other(file_, failure)) return;
  const Handle stored = Load();
  history(stored.get(), &event, H_ENTER, entry.c_str());
  fs::create_directories(file_.parent_path(), failure);
  const fs::path fresh = file_.string() + "." + std::to_string(getpid());
  // libedit creates it for its owner alone.
  if (history(stored.get(), &event, H_SAVE, fresh.c_str()) >= 0) fs::rename(fresh, file_, failure);
  fs::remove(fresh, failure);
}

}  // namespace cuboid::client
