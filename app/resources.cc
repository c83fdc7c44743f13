#include "app/resources.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>
#include <vector>

namespace cuboid {
namespace {

namespace fs = std::filesystem;

// The rest is for the coordinator, the libraries and the page cache.
constexpr double kUsableMemory = 0.8;

// This process's cgroup (version 2) and its ancestors, any of which may set a limit.
std::vector<fs::path> Cgroups() {
  std::vector<fs::path> groups{"/sys/fs/cgroup"};
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    if (!line.starts_with("0::/")) continue;
    for (const fs::path& name : fs::path(line.substr(4))) groups.push_back(groups.back() / name);
  }
  return groups;
}

double MemoryBytes() {
  double bytes =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  std::vector<fs::path> limits{"/sys/fs/cgroup/memory/memory.limit_in_bytes"};  // version 1
  for (const fs::path& group : Cgroups()) limits.push_back(group / "memory.max");
  for (const fs::path& file : limits) {
    if (double limit = 0; std::ifstream(file) >> limit) bytes = std::min(bytes, limit);
  }
  return bytes;
}

int Cores() {
  cpu_set_t allowed;
  int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                  ? CPU_COUNT(&allowed)
                  : static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
  for (const fs::path& group : Cgroups()) {
    double quota = 0;
    double period = 0;
    if (std::ifstream(group / "cpu.max") >> quota >> period) {
      cores = std::min(cores, static_cast<int>(std::ceil(quota / period)));
    }
  }
  return cores;
}

}  // namespace

WorkerOptions WorkerOptionsFor(const fs::path& folder, const Options& options, int sharing) {
  gpu::Options gpus = options.gpus;
  gpus.sharing *= sharing;
  return {.folder = folder,
          .memory_bytes = options.memory_bytes.value_or(
              static_cast<int64_t>(kUsableMemory * MemoryBytes() / sharing)),
          .threads = options.threads.value_or(std::max(1, Cores() / sharing)),
          .gpus = options.use_gpus ? std::optional(gpus) : std::nullopt,
          .credentials = options.credentials};
}

}  // namespace cuboid
