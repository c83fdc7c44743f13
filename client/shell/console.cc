#include "client/shell/console.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "client/shell/display.h"
#include "core/base/string_format.h"

namespace cuboid::client {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

std::string_view Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void WriteStandardError(std::string_view text) {
  std::fwrite(text.begin(), 1, text.size(), stderr);
}

}  // namespace

bool IsSmartTerminal() { return Variable("TERM") != "dumb"; }

Screen Screen::Of(int fd) {
  if (isatty(fd) == 0) return {};
  winsize size{};
  if (ioctl(fd, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) size = {.ws_row = 24, .ws_col = 80};
  return {size.ws_col, size.ws_row, IsSmartTerminal() && Variable("NO_COLOR").empty()};
}

// A pipe that polls as writable takes PIPE_BUF bytes without blocking, so a reader that has stalled
// cannot keep SIGINT waiting.
void Console::Print(std::string_view results) {
  HideProgress();
  while (!results.empty()) {
    if (!interrupted_.WaitUnlessRaised(STDOUT_FILENO, POLLOUT)) {
      dropped_ = true;
      return;
    }
    const std::string_view part = results.substr(0, PIPE_BUF);
    if (const ssize_t count = write(STDOUT_FILENO, part.data(), part.size()); count > 0) {
      inside_line_ = part[count - 1] != '\n';
      results.remove_prefix(count);
    } else if (errno == EPIPE) {
      throw Exit{Status::kOutputClosed};
    } else if (errno != EINTR && errno != EAGAIN) {
      Say({.message =
               "cannot write to standard output: " + std::generic_category().message(errno)});
      throw Exit{Status::kFailed};
    }
  }
}

bool Console::TakeDropped() { return std::exchange(dropped_, false); }

void Console::Say(std::string_view message) {
  HideProgress();
  WriteStandardError(message);
}

void Console::Say(const StatementError& error) {
  Say(FormatError(error, Screen::Of(STDERR_FILENO)));
}

bool Console::ShowsProgress() { return Screen::Of(STDERR_FILENO).colour; }

void Console::ShowProgress(const Progress& progress) {
  const Screen screen = Screen::Of(STDERR_FILENO);
  if (!screen.colour || (inside_line_ && isatty(STDOUT_FILENO) != 0)) return;
  WriteStandardError(Format("\r{}\x1b[K", ProgressLine(progress, screen.columns)));
  bar_shown_ = true;
}

void Console::HideProgress() {
  if (std::exchange(bar_shown_, false)) WriteStandardError(kEraseLine);
}

std::string ProgressLine(const Progress& progress, size_t columns) {
  constexpr size_t kRoomForWords = 62;
  constexpr size_t kShortestBar = 10;
  constexpr size_t kLongestBar = 40;
  std::string line;
  if (progress.iterations > 0) {
    const double fraction = std::clamp(progress.fraction, 0.0, 1.0);
    if (columns >= kRoomForWords + kShortestBar) {
      const size_t length = std::min(columns - kRoomForWords, kLongestBar);
      const auto filled = static_cast<size_t>(fraction * static_cast<double>(length));
      for (size_t n = 0; n < length; ++n) line += n < filled ? "█" : "░";
    }
    line += Format(" {:2}%  ", static_cast<int>(100 * fraction));
  }
  return Clipped(line + progress.Describe(), columns - 1);
}

}  // namespace cuboid::client
