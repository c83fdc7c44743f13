#include "app/options.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <map>
#include <ranges>
#include <string>

#include "core/format.h"
#include "core/text.h"

namespace cuboid {
namespace {

constexpr int kDefaultPort = 7470;
constexpr int kMostWorkers = 1024;
constexpr int kMostThreads = 4096;
constexpr int64_t kLeastMemoryBytes = 1'000'000;

// An option whose text `take` converts, and rejects by returning false.
CLI::Option* AddOption(CLI::App& command, const std::string& flag, const std::string& form,
                       const std::string& help, const std::string& expected,
                       const std::function<bool(const std::string&)>& take) {
  const auto convert = [=](const std::string& text) {
    if (take(text)) return;
    throw CLI::ValidationError(
        Format("{} takes {}, not {}", flag, expected, Quoted(Printable(text))));
  };
  return command.add_option_function<std::string>(flag, convert, help)->type_name(form);
}

CLI::Option* AddAddress(CLI::App& command, const std::string& flag, const std::string& help,
                        std::optional<Address>& address) {
  return AddOption(
      command, flag, "HOST:PORT", help, "HOST:PORT",
      [&address](const std::string& text) { return (address = Address::Parse(text)).has_value(); });
}

template <typename Count>
CLI::Option* AddCount(CLI::App& command, const std::string& flag, const std::string& help,
                      Count& count, int least, int most) {
  return AddOption(command, flag, "N", help, Format("a whole number from {} to {}", least, most),
                   [&count, least, most](const std::string& text) {
                     count = ParseNumber<int>(text).value_or(least - 1);
                     return count >= least && count <= most;
                   });
}

CLI::Option* AddData(CLI::App& command, const std::string& help, Options& options) {
  return AddOption(command, "--data", "DIR", help, "a folder", [&options](const std::string& text) {
    return !options.data.emplace(text).empty();
  });
}

CLI::Option* AddFileRoot(CLI::App& command, Options& options) {
  return AddOption(
             command, "--file-root", "DIR", "Allow server: paths beneath this folder", "a folder",
             [&options](const std::string& text) {
               std::error_code failure;
               return std::filesystem::is_directory(options.file_roots.emplace_back(text), failure);
             })
      ->trigger_on_parse();
}

bool TakeCards(const std::string& text, Options& options) {
  options.use_gpus = text != "none";
  if (text == "none" || text == "all") return true;
  for (const auto part : std::views::split(text, ',')) {
    options.gpus.cards.push_back(ParseNumber<int>({part.begin(), part.end()}).value_or(-1));
  }
  return !text.empty() && std::ranges::min(options.gpus.cards) >= 0;
}

std::array<CLI::Option*, 4> AddResources(CLI::App& command, Options& options) {
  return {AddOption(command, "--memory", "SIZE", "Memory for each worker, such as 4GB or 512MiB",
                    "a size of 1MB or more, such as 4GB or 512MiB",
                    [&options](const std::string& text) {
                      return (options.memory_bytes = ParseBytes(text)) >= kLeastMemoryBytes;
                    }),
          AddCount(command, "--threads", "Compute threads for each worker", options.threads, 1,
                   kMostThreads),
          AddOption(command, "--gpus", "LIST",
                    "The GPUs to use: all (the default), none, or such as 0,2",
                    "all, none or numbers such as 0,2",
                    [&options](const std::string& text) { return TakeCards(text, options); }),
          AddOption(command, "--gpu-memory", "SIZE", "Memory for each worker on each GPU",
                    "a size of 1MB or more, such as 4GB or 512MiB",
                    [&options](const std::string& text) {
                      return (options.gpus.memory_bytes = ParseBytes(text)) >= kLeastMemoryBytes;
                    })};
}

void AddListening(CLI::App& command, const std::string& help, Options& options, bool& insecure) {
  AddAddress(command, "--listen", help, options.listen);
  command.add_flag("--insecure", insecure,
                   "Allow an address other than loopback. Nothing is encrypted or authenticated");
}

void AddShellOptions(CLI::App& app, Options& options) {
  ShellOptions& shell = options.shell;
  const auto script = [&shell](ScriptSource::Form form) {
    return [&shell, form](const std::string& value) {
      shell.scripts.push_back({form, value});
      return true;
    };
  };
  AddOption(app, "-c", "TEXT", "Run these statements", "", script(ScriptSource::Form::kText))
      ->trigger_on_parse();
  AddOption(app, "-f", "FILE", "Run this file. With neither -c nor -f, standard input is run", "",
            script(ScriptSource::Form::kFile))
      ->trigger_on_parse();
  AddOption(app, "--param", "NAME=VALUE", "Bind $NAME", "NAME=VALUE",
            [&shell](const std::string& text) {
              const size_t equals = text.find('=');
              if (equals == 0 || equals == std::string::npos) return false;
              shell.parameters[text.substr(0, equals)] = text.substr(equals + 1);
              return true;
            })
      ->trigger_on_parse();
  AddOption(app, "--format", "FORMAT", "table (the default), csv or json", "table, csv or json",
            [&shell](const std::string& text) {
              const std::map<std::string, OutputFormat> formats = {{"table", OutputFormat::kTable},
                                                                   {"csv", OutputFormat::kCsv},
                                                                   {"json", OutputFormat::kJson}};
              if (formats.contains(text)) shell.format = formats.at(text);
              return formats.contains(text);
            });

  const auto [memory, threads, gpus, gpu_memory] = AddResources(app, options);
  CLI::Option* data = AddData(app, "The database's folder. Without it, a temporary one", options);
  CLI::Option* workers = AddCount(app, "--workers", "Start this many worker processes",
                                  options.workers, 1, kMostWorkers);
  CLI::Option* file_root = AddFileRoot(app, options);
  AddAddress(app, "--connect", "Use a running server", options.coordinator)
      ->excludes(data, workers, file_root, memory, threads, gpus, gpu_memory);
}

}  // namespace

std::variant<Options, int> ParseCommandLine(int argc, char** argv) {
  Options options;
  bool insecure = false;
  CLI::App app("Cuboid, a matrix database. Without a subcommand it is a shell.", "cuboid");
  app.set_version_flag("--version", "cuboid " CUBOID_VERSION);
  app.require_subcommand(0, 1);
  AddShellOptions(app, options);

  CLI::App& server = *app.add_subcommand("server", "Serve a database");
  AddData(server, "The database's folder", options)->required();
  AddListening(server, "Where to listen; 127.0.0.1:7470 by default", options, insecure);
  AddCount(server, "--workers", "Start this many worker processes, instead of one in this process",
           options.workers, 0, kMostWorkers);
  AddCount(server, "--replicas", "Store each matrix on this many workers", options.replicas, 1,
           kMostWorkers);
  AddResources(server, options);
  AddFileRoot(server, options);

  CLI::App& worker = *app.add_subcommand("worker", "Add a worker to a server");
  AddData(worker, "The worker's own folder", options)->required();
  AddAddress(worker, "--join", "The server", options.coordinator)->required();
  AddListening(worker, "Where to listen; a free port of 127.0.0.1 by default", options, insecure);
  AddResources(worker, options);
  worker.add_option("--parent", options.parent)->group("");
  worker.add_option("--gpu-sharing", options.gpus.sharing)->group("")->check(CLI::PositiveNumber);

  try {
    app.parse(argc, argv);
    if (server.parsed() || worker.parsed()) {
      if (!app.parse_order().empty()) {
        throw CLI::ValidationError(app.parse_order().front()->get_name() +
                                   " cannot come before a subcommand");
      }
      options.role = server.parsed() ? Options::Role::kServer : Options::Role::kWorker;
      if (!options.listen) options.listen = {"127.0.0.1", server.parsed() ? kDefaultPort : 0};
      if (!options.listen->is_loopback() && !insecure) {
        throw CLI::ValidationError(
            Format("anyone who can reach {} could read and change all data; --insecure allows that",
                   options.listen->text()));
      }
    }
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    std::cerr << "error: " << error.what() << "\nhint: cuboid --help lists the options\n";
    return kExitUsage;
  }
  return options;
}

}  // namespace cuboid
