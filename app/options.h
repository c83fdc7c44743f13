#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <variant>

#include "app/logging.h"
#include "app/simulate.h"
#include "client/shell/shell.h"
#include "gpu/run/options.h"
#include "net/endpoint.h"
#include "server/etcd/options.h"

namespace cuboid {

inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;
inline constexpr int kExitNoConnection = 3;

// What the command line asks for.
struct Options {
  enum class Role : uint8_t { kShell, kServer, kWorker, kSimulate };

  Role role = Role::kShell;
  std::optional<std::filesystem::path> data;
  std::optional<int> workers;
  std::optional<int64_t> memory_bytes;
  std::optional<int> threads;
  gpu::Options gpus;
  bool use_gpus = true;
  std::optional<int> replicas;
  bool accepts_data_loss = false;
  double worker_timeout_seconds = 10;
  double check_interval_seconds = 24 * 3600;  // 0 for no check in the background
  int max_connections = 1024;
  Network network;
  bool drain = false;
  std::vector<std::filesystem::path> file_roots;
  std::optional<Address> listen;
  std::optional<Address> http;
  std::optional<Address> advertise;   // a port of 0 stands for the one that it listens on
  std::vector<Address> coordinators;  // to connect to, or to join
  etcd::Options etcd;                 // no members if the catalog is in `data`
  bool serves_parent = false;         // it ends with its standard input
  bool temporary = false;             // `data` is deleted at the end
  Credentials credentials;
  LogFormat log_format = LogFormat::kText;
  bool logs = false;          // even if a coordinator started this worker
  std::optional<int> parent;  // the process id of the coordinator that started this worker
  ShellOptions shell;
  Simulation simulation;

  // How others reach this process, which listens at `listening`.
  Address Advertised(const Address& listening) const {
    if (!advertise) return listening;
    return {advertise->host, advertise->port != 0 ? advertise->port : listening.port};
  }
};

// The options, or the status to exit with after help or a complaint has been printed.
std::variant<Options, int> ParseCommandLine(int argc, char** argv);

}  // namespace cuboid
