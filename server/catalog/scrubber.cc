#include "server/catalog/scrubber.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/base/entropy.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/pause.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "server/cluster/timeout.h"

namespace cuboid {
namespace {

using Subjects = std::span<const IntegrityCheck::Subject>;

Subjects TakeSome(Subjects& subjects) {
  constexpr size_t kMostObjects = 256;
  constexpr int64_t kEnoughBytes = 32 << 20;
  size_t count = 0;
  for (int64_t bytes = 0; count < std::min(subjects.size(), kMostObjects) && bytes < kEnoughBytes;)
    bytes += subjects[count++].bytes;
  return std::exchange(subjects, subjects.subspan(count)).first(count);
}

// From a random one on, or a server that is often restarted would never come to the last.
std::vector<std::string> NamesInTurn(const MatrixStore::Contents& contents) {
  const auto keys = std::views::keys(contents.matrices);
  std::vector<std::string> names(keys.begin(), keys.end());
  if (names.empty()) return names;
  std::ranges::rotate(names,
                      names.begin() + static_cast<int64_t>(FreshRandomBits() % names.size()));
  return names;
}

}  // namespace

void Scrubber::Serve(Seconds interval, const std::stop_token& stop) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::minutes kQuietStart(10);
  const auto period = std::chrono::duration_cast<Clock::duration>(interval);
  Clock::time_point due = Clock::now() + std::min<Clock::duration>(period, kQuietStart);
  while (Pause(due - Clock::now(), stop)) {
    due = Clock::now() + period;
    try {
      Pass(stop);
    } catch (const std::exception& error) {
      if (!stop.stop_requested())
        Log(LogLevel::kWarning, Format("the background check starts over: {}", error.what()));
    }
  }
}

void Scrubber::Pass(const std::stop_token& stop) {
  constexpr size_t kMatricesPerStep = 64;
  constexpr int kPausePerWork = 19;
  const RetryRunner retry_runner(membership_, UntilStopped(stop));
  const auto step = [&](const std::function<void()>& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const auto length = std::chrono::steady_clock::now() - start;
    // This may have been the last use of a matrix that was dropped meanwhile.
    membership_.CollectLargeGarbage(retry_runner.cancellation());
    Pause(kPausePerWork * length, stop);
    retry_runner.cancellation()();
  };

  IntegrityCheck check(retry_runner, totals_);
  const std::vector<std::string> names = NamesInTurn(*store_.Current());
  for (size_t n = 0; n < names.size(); n += kMatricesPerStep) {
    const auto some = std::span(names).subspan(n, std::min(kMatricesPerStep, names.size() - n));
    std::vector<IntegrityCheck::Subject> subjects;
    step([&] { subjects = check.Open(*store_.Current(), some); });
    for (Subjects rest = subjects; !rest.empty();) step([&] { check.Check(TakeSome(rest)); });
  }
  step([&] { check.CheckStores(catalog_); });

  const int64_t left =
      std::ranges::count(check.problems(), false, &IntegrityCheck::Problem::repaired);
  ++totals_.background_passes;
  Log(left > 0 ? LogLevel::kWarning : LogLevel::kInfo,
      Format("the background check has read {}{}", FormatBytes(check.bytes_read()),
             left > 0
                 ? Format(", and leaves {} for CHECK DATABASE to list", Counted(left, "problem"))
                 : ""));
}

}  // namespace cuboid
