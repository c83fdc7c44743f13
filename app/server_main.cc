#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <iostream>
#include <optional>
#include <stop_token>
#include <thread>
#include <utility>

#include "app/coordinator.h"
#include "app/roles.h"
#include "app/signal_watcher.h"
#include "app/startup.h"
#include "core/base/finally.h"
#include "core/base/log.h"
#include "core/base/pause.h"
#include "core/base/string_format.h"
#include "server/api/services.h"
#include "server/etcd/election.h"
#include "server/status/status_server.h"

namespace cuboid {
namespace {

using namespace std::chrono_literals;

constexpr auto kElectionInterval = 200ms;

// Standard input closes however the program at its other end does.
void EndWithStandardInput(const Options& options) {
  std::thread([temporary = options.temporary ? *options.data : std::filesystem::path()] {
    constexpr std::chrono::seconds kGrace(2);
    for (char ignored = 0; TEMP_FAILURE_RETRY(read(STDIN_FILENO, &ignored, 1)) > 0;) {
    }
    kill(getpid(), SIGTERM);
    // A statement may take long to stop, and being killed loses no stored data.
    std::this_thread::sleep_for(kGrace);
    std::error_code ignored;
    std::filesystem::remove_all(temporary, ignored);
    std::_Exit(0);
  }).detach();
}

// With this machine's name in place of a wildcard.
Address Named(Address address) {
  std::array<char, HOST_NAME_MAX + 1> name{};
  if (address.is_wildcard() && gethostname(name.data(), HOST_NAME_MAX) == 0)
    address.host = name.data();
  return address;
}

class Server {
 public:
  explicit Server(Options options)
      : options_(std::move(options)),
        temporary_(TemporaryUnlessGiven(options_)),
        watcher_({SIGTERM, SIGINT}, [this](int) { stop_.request_stop(); }) {
    if (options_.serves_parent) EndWithStandardInput(options_);
    if (!options_.etcd.members.empty()) election_.emplace(options_.etcd);
  }

  void Run() {
    if (election_) {
      TakeTurns();
    } else {
      Coordinator coordinator(options_);
      Lead(coordinator);
    }
  }

 private:
  void TakeTurns() {
    while (!stop_.stop_requested()) {
      std::optional<Endpoint> standby(
          std::in_place, options_.listen, options_.credentials,
          MakeStandbyServices(options_.credentials, [this] { return election_->leader(); }));
      options_.listen = standby->address();  // so that it keeps a port that it was free to pick
      election_->Resign();
      std::shared_ptr<Catalog> catalog = StandBy(*standby);
      if (!catalog) return;
      try {
        Coordinator coordinator(options_, std::move(catalog), [&] { standby.reset(); });
        Lead(coordinator);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::kUnavailable) throw;
        Log(LogLevel::kWarning, error.what());
      }
    }
  }

  // Until it is elected, and then it gives the catalog, or until it is stopped.
  std::shared_ptr<Catalog> StandBy(const Endpoint& endpoint) {
    const DataFolder folder = Database::Claim(*options_.data, /*holds_catalog=*/false);
    const std::string address = Named(options_.Advertised(*options_.listen)).text();
    bool warned = false;
    std::string known_leader;
    do {
      try {
        if (std::shared_ptr<Catalog> catalog = election_->Stand(address)) return catalog;
        Introduce(endpoint, nullptr);
        warned = false;
      } catch (const Error& error) {
        if (error.code() != ErrorCode::kUnavailable) throw;
        Introduce(endpoint, nullptr);
        if (!std::exchange(warned, true))
          Log(LogLevel::kWarning, Format("{}; trying again until it answers", error.what()));
      }
      const std::string leader = election_->leader();
      if (std::exchange(known_leader, leader) != leader && !leader.empty())
        Log(LogLevel::kInfo, "standing by for " + leader);
    } while (Pause(kElectionInterval, stop_.get_token()));
    return nullptr;
  }

  // Until it is stopped or deposed.
  void Lead(Coordinator& coordinator) {
    std::optional<StatusServer> status;
    const Finally before_the_status_server([&] { coordinator.Stop(); });
    try {
      if (options_.http)
        status.emplace(coordinator.database(), *options_.http, options_.credentials);
    } catch (const Error& error) {
      if (!election_) throw;
      Introduce(coordinator.endpoint(), nullptr);
      Log(LogLevel::kWarning, Format("{}; going on without a status page", error.what()));
    }
    Introduce(coordinator.endpoint(), status ? &*status : nullptr);
    if (const int most = coordinator.database().max_connections();
        most < options_.max_connections) {
      Log(LogLevel::kWarning,
          Format("the hard limit on open files (ulimit -Hn) leaves room for {} connections", most));
    }
    if (election_) {
      Log(LogLevel::kInfo,
          Format("leading, in epoch {}", coordinator.database().catalog().epoch()));
    } else {
      for (const auto& [id, worker] : std::map(coordinator.workers_so_far()->links))
        LogGpus(*worker);
    }

    while (Pause(kElectionInterval, stop_.get_token())) {
      if (!election_ || election_->leads()) continue;
      Log(LogLevel::kWarning, "the lease in etcd is lost; standing down");
      return;
    }
    Log(LogLevel::kInfo, "shutting down");
  }

  // The log begins only now, so that the announcement is the first line that a supervisor reads.
  void Introduce(const Endpoint& endpoint, const StatusServer* status) {
    if (std::exchange(introduced_, true)) {
      if (status != nullptr) Log(LogLevel::kInfo, "status page on " + status->url());
      return;
    }
    const auto announce = [&] {
      Announce(endpoint);
      if (status != nullptr) std::cerr << "status page on " + status->url() + "\n";
    };
    if (options_.serves_parent) {
      announce();
    } else {
      logging_.emplace(options_.log_format, announce);
    }
  }

  Options options_;
  const std::unique_ptr<TemporaryFolder> temporary_;
  std::stop_source stop_;
  const SignalWatcher watcher_;
  bool introduced_ = false;
  std::optional<Logging> logging_;
  std::optional<etcd::Election> election_;
};

}  // namespace

int ServerMain(Options options) {
  Server(std::move(options)).Run();
  return 0;
}

}  // namespace cuboid
