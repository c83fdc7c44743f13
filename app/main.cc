#include <csignal>
#include <exception>
#include <iostream>

#include "app/options.h"
#include "app/roles.h"
#include "app/startup.h"

namespace cuboid {
namespace {

int Main(int argc, char** argv) {
  const std::variant<Options, int> parsed = ParseCommandLine(argc, argv);
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  const auto& options = std::get<Options>(parsed);
  if (options.role == Options::Role::kSimulate) {
    PrintEstimates(options.simulation, options.shell.format);
    return std::cout ? 0 : kExitFailed;
  }
  // The write fails instead, and only its statement with it.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  RaiseDescriptorLimit();
  PrepareGrpc();
  if (options.role == Options::Role::kServer) return ServerMain(options);
  return options.role == Options::Role::kWorker ? WorkerMain(options) : ShellMain(options);
}

}  // namespace
}  // namespace cuboid

int main(int argc, char** argv) {
  try {
    return cuboid::Main(argc, argv);
  } catch (const std::exception&) {
    cuboid::Report(cuboid::CurrentError());
    return cuboid::kExitFailed;
  }
}
