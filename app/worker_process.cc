#include "app/worker_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <iostream>
#include <string>
#include <system_error>
#include <vector>

#include "core/base/error.h"
#include "core/base/string_format.h"

namespace cuboid {
namespace {

Error CannotStart(int cause) {
  return {ErrorCode::kUnavailable,
          "cannot start a worker process: " + std::generic_category().message(cause)};
}

std::vector<std::string> GpuFlags(const std::optional<gpu::Options>& gpus) {
  if (!gpus) return {"--gpus=none"};
  std::string cards;
  for (const int card : gpus->cards) cards += Format("{}{}", cards.empty() ? "" : ",", card);
  std::vector<std::string> flags{"--gpus=" + (cards.empty() ? "all" : cards),
                                 Format("--gpu-sharing={}", gpus->sharing)};
  if (gpus->memory_bytes) flags.push_back(Format("--gpu-memory={}", *gpus->memory_bytes));
  return flags;
}

// The tokens go by the environment, since anybody can read a command line.
std::vector<std::string> EnvironmentWith(const Credentials& credentials) {
  std::vector<std::string> variables{"CUBOID_TOKEN="};
  for (const std::string& token : credentials.tokens) variables.front() += token + '\n';
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("CUBOID_TOKEN=")) variables.emplace_back(*entry);
  }
  return variables;
}

std::vector<char*> PointersTo(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

// Returns 0, or the cause of its failure.
int Spawn(std::vector<std::string> words, std::vector<std::string> variables, int output,
          pid_t& pid) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  // In a process group of its own, so that Ctrl-C in the terminal reaches only the shell.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int cause = posix_spawn(&pid, words[0].c_str(), &files, &attributes,
                                PointersTo(words).data(), PointersTo(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return cause;
}

}  // namespace

WorkerProcess::WorkerProcess(const WorkerOptions& options, const Address& coordinator,
                             std::optional<LogFormat> log)
    : folder_(options.folder) {
  const Address join{coordinator.is_wildcard() ? "127.0.0.1" : coordinator.host, coordinator.port};
  std::vector<std::string> words{std::filesystem::read_symlink("/proc/self/exe"),
                                 "worker",
                                 "--data=" + folder_.string(),
                                 "--join=" + join.text(),
                                 "--listen=" + Address{coordinator.host, 0}.text(),
                                 Format("--memory={}", options.memory_bytes),
                                 Format("--threads={}", options.threads),
                                 Format("--parent={}", getpid())};
  std::ranges::move(GpuFlags(options.gpus), std::back_inserter(words));
  if (log) words.emplace_back(log == LogFormat::kJson ? "--log-format=json" : "--log-format=text");
  if (!options.credentials.owner_only) words.emplace_back("--insecure");
  for (const auto& [flag, file] : {std::pair("--tls-cert=", options.credentials.certificate),
                                   {"--tls-key=", options.credentials.key},
                                   {"--tls-ca=", options.credentials.authority}}) {
    if (!file.empty()) words.push_back(flag + file.string());
  }

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw CannotStart(errno);
  output_ = ends[0];
  const int cause = Spawn(std::move(words), EnvironmentWith(options.credentials), ends[1], pid_);
  close(ends[1]);
  if (cause != 0) {
    close(output_);
    throw CannotStart(cause);
  }
}

WorkerProcess::~WorkerProcess() {
  AskToStop();
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
  close(output_);
}

void WorkerProcess::AskToStop() const {
  kill(pid_, SIGTERM);
  kill(pid_, SIGCONT);  // or a frozen one would be waited for without end
}

bool WorkerProcess::WaitUntilJoined() const {
  char byte = 0;
  return TEMP_FAILURE_RETRY(read(output_, &byte, 1)) == 1;
}

void WorkerProcess::FollowParent(pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) raise(SIGKILL);
}

void WorkerProcess::TellParentJoined() { std::cout << '\n' << std::flush; }

}  // namespace cuboid
