#include "app/options.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include <ranges>
#include <string>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "server/session/file_roots.h"

#include "app/etcd_flags.h"
#include "app/flags.h"
#include "app/scenario_flags.h"
#include "app/startup.h"
#include "core/base/entropy.h"
#include "core/base/error.h"
#include "formats/s3/s3_path.h"
#include "net/owner_check.h"

namespace cuboid {
namespace {

constexpr int kDefaultPort = 7470;
constexpr int kMostWorkers = 1024;
constexpr int kMostThreads = 4096;
constexpr int64_t kLeastMemoryBytes = 1'000'000;

CLI::Option* AddAddress(CLI::App& command, const std::string& flag, const std::string& help,
                        std::optional<Address>& address) {
  return AddOption(
      command, flag, "HOST:PORT", help, "HOST:PORT",
      [&address](const std::string& text) { return (address = Address::Parse(text)).has_value(); });
}

CLI::Option* AddCoordinators(CLI::App& command, const std::string& flag, const std::string& help,
                             Options& options) {
  return AddOption(command, flag, "HOST:PORT,...", help, "HOST:PORT, or a list of those",
                   [&options](const std::string& text) {
                     options.coordinators =
                         Address::ParseList(text).value_or(std::vector<Address>());
                     return !options.coordinators.empty();
                   });
}

CLI::Option* AddData(CLI::App& command, const std::string& help, Options& options) {
  return AddOption(command, "--data", "DIR", help, "a folder", [&options](const std::string& text) {
    return !options.data.emplace(text).empty();
  });
}

CLI::Option* AddFileRoot(CLI::App& command, Options& options) {
  return AddOption(command, "--file-root", "DIR",
                   "Allow server: or s3:// paths beneath this folder", "a folder",
                   [&options](const std::string& text) {
                     std::error_code failure;
                     options.file_roots.emplace_back(text);
                     return IsOnS3(text) || std::filesystem::is_directory(text, failure);
                   })
      ->trigger_on_parse();
}

CLI::Option* AddAcceptDataLoss(CLI::App& command, Options& options) {
  return command.add_flag("--accept-data-loss", options.accepts_data_loss,
                          "Go on with a damaged catalog, or with an old copy of a folder");
}

void AddFormat(CLI::App& command, OutputFormat& format) {
  AddChoice(command, "--format", "FORMAT", format,
            {{"table", OutputFormat::kTable},
             {"csv", OutputFormat::kCsv},
             {"json", OutputFormat::kJson}});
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

// The flags from which `Options::credentials` follow.
struct SecurityFlags {
  std::optional<std::filesystem::path> token_file, read_token_file;
  bool insecure = false;
};

void AddCallerSecurity(CLI::App& command, Options& options, SecurityFlags& flags) {
  AddFile(command, "--token-file", "The token, in place of CUBOID_TOKEN", flags.token_file);
  AddFile(command, "--tls-ca", "Use TLS, and trust the certificates that this one signed",
          options.credentials.authority);
}

void AddListening(CLI::App& command, const std::string& help, Options& options,
                  SecurityFlags& flags) {
  AddAddress(command, "--listen", help, options.listen);
  AddOption(command, "--advertise", "HOST[:PORT]", "Where others reach this process, if not there",
            "HOST or HOST:PORT", [&options](const std::string& text) {
              options.advertise = Address::Parse(text);
              if (!options.advertise) options.advertise = Address::Parse(text + ":0");
              return options.advertise && !options.advertise->is_wildcard();
            });
  AddChoice(command, "--log-format", "FORMAT", options.log_format,
            {{"text", LogFormat::kText}, {"json", LogFormat::kJson}})
      ->each([&options](const std::string&) { options.logs = true; });
  AddCallerSecurity(command, options, flags);
  AddFile(command, "--tls-cert", "Use TLS, with this certificate", options.credentials.certificate);
  AddFile(command, "--tls-key", "The certificate's private key", options.credentials.key);
  command.add_flag("--insecure", flags.insecure,
                   "Without tokens, admit other users; allow any address without TLS or tokens");
}

void ReadCredentials(const SecurityFlags& flags, Options& options) {
  Credentials& credentials = options.credentials;
  if (options.role == Options::Role::kShell && options.coordinators.empty()) {
    credentials = {.tokens = {FreshSecret()}};  // keeps other users from its worker processes
    return;
  }
  const auto tokens = [](const auto& file, const char* variable) {
    return file ? ReadTokens(*file) : TokensInVariable(variable);
  };
  credentials.tokens = tokens(flags.token_file, "CUBOID_TOKEN");
  credentials.tls |= HasTlsFiles(credentials);
  if (options.role == Options::Role::kShell) return;
  if (credentials.tls && (credentials.certificate.empty() || credentials.key.empty()))
    throw CLI::ValidationError("to listen with TLS takes both --tls-cert and --tls-key");
  if (options.role == Options::Role::kServer)
    credentials.read_tokens = tokens(flags.read_token_file, "CUBOID_READ_TOKEN");
  if (std::ranges::find_first_of(credentials.read_tokens, credentials.tokens) !=
      credentials.read_tokens.end())
    throw CLI::ValidationError("a token is listed as both read-write and read-only");
  if (credentials.tokens.empty() && !credentials.read_tokens.empty())
    throw CLI::ValidationError(
        "a read-only token needs a read-write one beside it, or anybody may write");
  if (credentials.tokens.empty() && !flags.insecure)
    credentials.owner_only = std::make_shared<OwnerCheck>();
}

void RequireProtection(const Address& address, const Credentials& credentials,
                       const SecurityFlags& flags,
                       std::string_view danger = "read and change all data") {
  if (address.is_loopback() || flags.insecure || (credentials.tls && !credentials.tokens.empty()))
    return;
  throw CLI::ValidationError(
      Format("anyone who can reach {} could {}; give it --tls-cert, --tls-key and "
             "--token-file, or allow that with --insecure",
             address.text(), danger));
}

void AddShellOptions(CLI::App& app, Options& options, SecurityFlags& flags) {
  ShellOptions& shell = options.shell;
  const auto script = [&shell](ScriptSource::Form form) {
    return [&shell, form](const std::string& value) {
      shell.scripts.push_back({form, value});
      return true;
    };
  };
  AddOption(app, "-c,--command", "TEXT", "Run these statements", "",
            script(ScriptSource::Form::kText))
      ->trigger_on_parse();
  AddOption(app, "-f,--file", "FILE",
            "Run this file. With neither -c nor -f, standard input is run", "",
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
  AddFormat(app, shell.format);

  const auto [memory, threads, gpus, gpu_memory] = AddResources(app, options);
  CLI::Option* data = AddData(app, "The database's folder. Without it, a temporary one", options);
  CLI::Option* workers = AddCount(app, "--workers", "Start this many worker processes",
                                  options.workers, 1, kMostWorkers);
  CLI::Option* file_root = AddFileRoot(app, options);
  CLI::Option* data_loss = AddAcceptDataLoss(app, options);
  AddCoordinators(app, "--connect", "Use a running server, or the one of these that leads", options)
      ->excludes(data, data_loss, workers, file_root, memory, threads, gpus, gpu_memory);
  AddCallerSecurity(app, options, flags);
  app.add_flag("--tls", options.credentials.tls, "Use TLS, and trust what the system does");
}

// Gives each flag that the command line left out, and does not rule out, the value of its variable.
// If `only` is not empty, it does so just for those flags.
void TakeVariables(CLI::App& command, const std::set<std::string>& only = {}) {
  const auto given = [](const CLI::Option* option) { return option->count() > 0; };
  const bool has_script =
      command.get_parent() == nullptr && command.count("-c") + command.count("-f") > 0;
  for (CLI::Option* option : command.get_options()) {
    const std::string& flag = option->get_lnames().front();
    const bool wanted = only.empty()
                            ? flag != "help" && flag != "version" && !option->get_group().empty()
                            : only.contains(flag);
    if (!wanted || given(option) || std::ranges::any_of(option->get_excludes(), given)) continue;
    if (has_script && (flag == "command" || flag == "file")) continue;
    std::string variable = "CUBOID_";
    for (const char c : flag) variable += c == '-' ? '_' : static_cast<char>(std::toupper(c));
    const char* value = std::getenv(variable.c_str());
    if (value == nullptr || *value == '\0') continue;
    try {
      option->add_result(value)->run_callback();
    } catch (const CLI::ParseError& error) {
      throw CLI::ValidationError(Format("{} (from {})", error.what(), variable));
    }
  }
}

}  // namespace

std::variant<Options, int> ParseCommandLine(int argc, char** argv) {
  Options options;
  SecurityFlags flags;
  CLI::App app("Cuboid, a matrix database. Without a subcommand it is a shell.", "cuboid");
  app.set_version_flag("--version", "cuboid " CUBOID_VERSION);
  app.require_subcommand(0, 1);
  app.footer("A flag can also be set by a variable: CUBOID_GPU_MEMORY for --gpu-memory.");
  AddShellOptions(app, options, flags);

  CLI::App& server = *app.add_subcommand("server", "Serve a database");
  AddData(server, "The database's folder", options);
  AddListening(server, "Where to listen; 127.0.0.1:7470 by default", options, flags);
  AddCount(server, "--workers", "Start this many worker processes, instead of one in this process",
           options.workers, 0, kMostWorkers);
  AddCount(server, "--replicas", "From now on, store each matrix on this many workers",
           options.replicas, 1, kMostWorkers);
  AddAcceptDataLoss(server, options);
  AddAddress(server, "--http", "Serve a status page and Prometheus metrics here", options.http);
  AddOption(server, "--worker-timeout", "SECONDS",
            "Give up on a worker that is silent for this long; 10 by default",
            "seconds from 0.5 to 20", [&options](const std::string& text) {
              options.worker_timeout_seconds = ParseNumber<double>(text).value_or(0);
              return options.worker_timeout_seconds >= 0.5 && options.worker_timeout_seconds <= 20;
            });
  AddOption(server, "--check-interval", "SECONDS",
            "Check all stored data in the background this often; a day by default, 0 for never",
            "seconds from 0 to 1e9", [&options](const std::string& text) {
              options.check_interval_seconds = ParseNumber<double>(text).value_or(-1);
              return options.check_interval_seconds >= 0 && options.check_interval_seconds <= 1e9;
            });
  AddCount(server, "--max-connections", "Refuse clients beyond this many; 1024 by default",
           options.max_connections, 1, 1'000'000);
  AddNetworkFlags(server, options.network);
  AddEtcdFlags(server, options.etcd);
  AddResources(server, options);
  AddFileRoot(server, options);
  AddFile(server, "--read-token-file", "Tokens that may only read, in place of CUBOID_READ_TOKEN",
          flags.read_token_file);
  server.add_flag("--private", options.serves_parent,
                  "End when standard input does. Without --data, the database is temporary");

  CLI::App& worker = *app.add_subcommand("worker", "Add a worker to a server");
  AddData(worker, "The worker's own folder", options);
  AddCoordinators(worker, "--join", "The server, or all of its coordinators", options);
  AddListening(worker, "Where to listen; a free port of 127.0.0.1 by default", options, flags);
  AddResources(worker, options);
  worker.add_flag("--drain", options.drain,
                  "Move all that this folder's worker holds to the others, and end it");
  worker.add_option("--parent", options.parent)->group("");
  worker.add_option("--gpu-sharing", options.gpus.sharing)->group("")->check(CLI::PositiveNumber);

  CLI::App& simulate =
      *app.add_subcommand("simulate", "Predict what each multiply method costs on a cluster");
  AddScenarioFlags(simulate, options.simulation);
  AddFormat(simulate, options.shell.format);

  try {
    app.parse(argc, argv);
    CLI::App& command = app.get_subcommands().empty() ? app : *app.get_subcommands().front();
    if (&command != &app && !app.parse_order().empty()) {
      throw CLI::ValidationError(app.parse_order().front()->get_name() +
                                 " cannot come before a subcommand");
    }
    // What one program starts for itself must not turn into the service that the variables
    // describe.
    if (options.serves_parent) {
      TakeVariables(command, {"memory", "threads", "gpus", "gpu-memory", "workers"});
    } else if (!options.parent) {
      TakeVariables(command, {"connect"});  // it rules out the variables of a database of its own
      TakeVariables(command);
    }
    if (simulate.parsed()) {
      options.role = Options::Role::kSimulate;
      CheckScenarioFlags(simulate, options.simulation);
      return options;
    }
    if (&command != &app) {
      options.role = server.parsed() ? Options::Role::kServer : Options::Role::kWorker;
      if (!options.data && !options.serves_parent) throw CLI::RequiredError("--data");
      if (worker.parsed() && options.coordinators.empty()) throw CLI::RequiredError("--join");
      if (!options.listen)
        options.listen = {"127.0.0.1",
                          server.parsed() && !options.serves_parent ? kDefaultPort : 0};
    }
    if (server.parsed()) CheckEtcdFlags(server, options);
    // A database that serves only its own user reaches whatever that user's keys do, unless told.
    const auto is_on_s3 = [](const std::filesystem::path& root) { return IsOnS3(root.native()); };
    if ((options.role == Options::Role::kShell || options.serves_parent) &&
        std::ranges::none_of(options.file_roots, is_on_s3))
      options.file_roots.emplace_back(FileRoots::kAllOfS3);
    ReadCredentials(flags, options);
    if (options.listen) RequireProtection(*options.listen, options.credentials, flags);
    if (options.http)
      RequireProtection(*options.http, options.credentials, flags, "see statements and matrices");
  } catch (const Error& error) {
    Report(error);
    return kExitUsage;
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    std::cerr << "error: " << error.what() << "\nhint: cuboid --help lists the options\n";
    return kExitUsage;
  }
  return options;
}

}  // namespace cuboid
