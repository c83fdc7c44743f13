#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "client/cpp/descriptor.h"
#include "client/cpp/results.h"
#include "client/shell/screen.h"
#include "core/exchange/progress.h"

namespace cuboid::client {

enum class Status : uint8_t {
  kSuccess = 0,
  kFailed = 1,
  kWrongUsage = 2,
  kNoConnection = 3,
  kInterrupted = 130,
  kOutputClosed = 141,
};

// Thrown to end the shell, once whatever there is to say has been said.
struct Exit {
  Status status;
};

// Standard output and standard error, and the progress bar that must make way for both.
class Console {
 public:
  // While `interrupted` is raised, results are dropped. It must outlive this object.
  explicit Console(const StopFlag& interrupted) : interrupted_(interrupted) {}

  // Throws an `Exit` if standard output takes no more.
  void Print(std::string_view results);
  // Whether any were dropped since the last call.
  bool TakeDropped();

  void Say(std::string_view message);
  void Say(const StatementError& error);

  static bool ShowsProgress();
  void ShowProgress(const Progress& progress);
  void HideProgress();

 private:
  const StopFlag& interrupted_;
  bool dropped_ = false;
  bool inside_line_ = false;  // of standard output
  bool bar_shown_ = false;
};

// One line that is narrower than `columns`.
std::string ProgressLine(const Progress& progress, size_t columns);

}  // namespace cuboid::client
