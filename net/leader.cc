#include "net/leader.h"

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "core/base/error.h"
#include "core/base/pause.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "cuboid/v1/cuboid.grpc.pb.h"
#include "net/channel.h"
#include "net/rpc.h"

namespace cuboid {
namespace {

using namespace std::chrono_literals;

constexpr auto kPingTimeout = 5s;
constexpr auto kPingInterval = 100ms;
// A standby closes its port for a moment as it takes over.
constexpr auto kShortestSearch = 1s;

struct Answer {
  bool leads = false;
  bool stands_by = false;
  std::string reason;  // why it does not lead
};

Answer Ping(const std::shared_ptr<grpc::Channel>& channel, const std::stop_token& stop) {
  StoppableCall call(stop, kPingTimeout);
  v1::PingResponse response;
  const grpc::Status status = v1::Cuboid::Stub(channel).Ping(&call.context, {}, &response);
  if (!status.ok()) return {.reason = status.error_message()};
  return {!response.stands_by(), response.stands_by(), "it stands by"};
}

}  // namespace

Address FindLeader(std::span<const Address> coordinators, const Credentials& credentials) {
  if (coordinators.size() == 1) return coordinators.front();
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<Answer> answers(coordinators.size());
  std::optional<Address> leader;
  bool any_stood_by = false;

  std::vector<std::jthread> askers;
  askers.reserve(coordinators.size());
  for (size_t n = 0; n < coordinators.size(); ++n) {
    const auto channel = OpenChannel(coordinators[n].text(), credentials, Caller::kClient);
    askers.emplace_back([&, n, channel](const std::stop_token& stop) {
      do {
        Answer answer = Ping(channel, stop);
        const std::scoped_lock lock(mutex);
        if (answer.leads) leader = coordinators[n];
        any_stood_by |= answer.stands_by;
        answers[n] = std::move(answer);
        changed.notify_one();
      } while (Pause(kPingInterval, stop));
    });
  }

  std::unique_lock lock(mutex);
  changed.wait_for(lock, kShortestSearch, [&] { return leader.has_value(); });
  changed.wait_for(lock, kLongestTakeover - kShortestSearch, [&] {
    const auto is_silent = [](const Answer& answer) { return answer.reason.empty(); };
    return leader || (!any_stood_by && std::ranges::none_of(answers, is_silent));
  });
  if (leader) return *leader;
  std::vector<std::string> reasons(answers.size());
  for (size_t n = 0; n < answers.size(); ++n)
    reasons[n] = Format("{} ({})", coordinators[n].text(), answers[n].reason);
  throw Error(ErrorCode::kUnavailable, "cannot connect to " + Joined(reasons, " or "),
              any_stood_by ? "list all the coordinators, and check that they can reach etcd" : "");
}

}  // namespace cuboid
