#include "app/etcd_flags.h"

#include <ranges>
#include <set>

#include "app/flags.h"

namespace cuboid {
namespace {

// etcd's own tools take URLs, so these may have a scheme.
bool TakeMembers(const std::string& text, etcd::Options& etcd) {
  std::set<std::string> schemes;
  std::string addresses;
  for (const auto part : std::views::split(text, ',')) {
    std::string member(part.begin(), part.end());
    for (const std::string scheme : {"http://", "https://"}) {
      if (!member.starts_with(scheme)) continue;
      member.erase(0, scheme.size());
      schemes.insert(scheme);
    }
    if (member.ends_with('/')) member.pop_back();
    addresses += (addresses.empty() ? "" : ",") + member;
  }
  etcd.members = Address::ParseList(addresses).value_or(std::vector<Address>());
  etcd.credentials.tls = schemes.contains("https://");
  return !etcd.members.empty() && schemes.size() <= 1;
}

}  // namespace

void AddEtcdFlags(CLI::App& server, etcd::Options& etcd) {
  AddOption(server, "--etcd", "HOST:PORT,...",
            "Keep the catalog in this etcd, and lead or stand by for the other coordinators there",
            "a list of HOST:PORT, or of URLs that are all http:// or all https://",
            [&etcd](const std::string& text) { return TakeMembers(text, etcd); });
  AddOption(server, "--etcd-prefix", "KEY",
            "What this database's keys start with; /cuboid by default", "a key such as /cuboid",
            [&etcd](const std::string& text) {
              etcd.prefix = text.substr(0, text.find_last_not_of('/') + 1);
              return !etcd.prefix.empty() && IsUtf8(text);
            });
  AddFile(server, "--etcd-ca", "Use TLS with etcd, and trust the certificates that this one signed",
          etcd.credentials.authority);
  AddFile(server, "--etcd-cert", "The certificate to show to etcd", etcd.credentials.certificate);
  AddFile(server, "--etcd-key", "That certificate's private key", etcd.credentials.key);
}

void CheckEtcdFlags(const CLI::App& server, Options& options) {
  if (options.etcd.members.empty()) {
    for (const std::string flag : {"--etcd-prefix", "--etcd-ca", "--etcd-cert", "--etcd-key"}) {
      if (server.count(flag) > 0) throw CLI::ValidationError(flag + " needs --etcd");
    }
    return;
  }
  if (options.serves_parent) throw CLI::ValidationError("a --private server cannot use --etcd");
  if (options.workers.value_or(0) > 0) {
    throw CLI::ValidationError(
        "with --etcd a server starts no workers, since their data would be gone with it; "
        "run `cuboid worker` for each");
  }
  options.workers = 0;

  Credentials& credentials = options.etcd.credentials;
  if (credentials.certificate.empty() != credentials.key.empty())
    throw CLI::ValidationError("--etcd-cert and --etcd-key go together");
  credentials.tls |= HasTlsFiles(credentials);
}

}  // namespace cuboid
