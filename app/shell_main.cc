#include <csignal>

#include "app/coordinator.h"
#include "app/roles.h"
#include "app/signal_watcher.h"
#include "app/startup.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "net/channel.h"
#include "net/leader.h"

namespace cuboid {
namespace {

int RunConnected(Options options) {
  try {
    options.shell.server_name = FindLeader(options.coordinators, options.credentials).text();
  } catch (const Error& error) {
    Report(error);
    return kExitNoConnection;
  }
  options.shell.greeting = Format("Cuboid " CUBOID_VERSION ", on {}.", options.shell.server_name);
  return RunShell(OpenChannel(options.shell.server_name, options.credentials, Caller::kClient),
                  options.shell);
}

}  // namespace

int ShellMain(Options options) {
  if (!options.coordinators.empty()) return RunConnected(std::move(options));
  options.shell.greeting =
      Format("Cuboid " CUBOID_VERSION ", on {}.",
             options.data ? Printable(options.data->string()) : "a temporary database");
  const std::unique_ptr<TemporaryFolder> temporary = TemporaryUnlessGiven(options);
  // A statement may take long to stop, and being killed loses no stored data.
  const SignalWatcher watcher({SIGTERM, SIGHUP}, [&](int signal) {
    if (temporary) temporary->Remove();
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  });
  const Coordinator coordinator(options);
  options.shell.server_name = "the embedded database";
  return RunShell(coordinator.endpoint().InProcessChannel(), options.shell);
}

}  // namespace cuboid
