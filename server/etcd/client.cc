#include "server/etcd/client.h"

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "net/channel.h"
#include "server/etcd/etcd.grpc.pb.h"

namespace cuboid::etcd {
namespace {

namespace pb = etcdserverpb;
using std::chrono::seconds;

// Short enough to pass over a frozen member and still renew a lease in time.
constexpr seconds kCallTimeout(2);

bool IsRefusal(grpc::StatusCode code) {
  return code != grpc::StatusCode::UNAVAILABLE && code != grpc::StatusCode::DEADLINE_EXCEEDED &&
         code != grpc::StatusCode::CANCELLED && code != grpc::StatusCode::UNKNOWN;
}

pb::LeaseName NameOf(LeaseId lease) {
  pb::LeaseName name;
  name.set_id(lease);
  return name;
}

}  // namespace

KeyRange Keys(const std::string& key, const std::string& end, int64_t limit) {
  KeyRange keys;
  keys.set_key(key);
  keys.set_end(end);
  keys.set_limit(limit);
  return keys;
}

Operation Get(const std::string& key) {
  Operation operation;
  *operation.mutable_get() = Keys(key);
  return operation;
}

Operation Erase(const std::string& key, const std::string& end) {
  Operation operation;
  *operation.mutable_erase() = Keys(key, end);
  return operation;
}

Operation Put(const std::string& key, const std::string& value, LeaseId lease) {
  Operation operation;
  operation.mutable_put()->set_key(key);
  operation.mutable_put()->set_value(value);
  operation.mutable_put()->set_lease(lease);
  return operation;
}

std::string EndOf(std::string prefix) {
  while (prefix.back() == '\xff') prefix.pop_back();
  ++prefix.back();
  return prefix;
}

Condition CreatedAt(const std::string& key, int64_t revision) {
  Condition condition;
  condition.set_key(key);
  condition.set_subject(Condition::CREATE_REVISION);
  condition.set_relation(Condition::EQUAL);
  condition.set_create_revision(revision);
  return condition;
}

Condition ValueBelow(const std::string& key, const std::string& bound) {
  Condition condition;
  condition.set_key(key);
  condition.set_subject(Condition::VALUE);
  condition.set_relation(Condition::LESS);
  condition.set_value(bound);
  return condition;
}

Client::Client(const Options& options) {
  members_.reserve(options.members.size());
  for (const Address& member : options.members)
    members_.push_back(
        {member.text(), OpenChannel(member.text(), options.credentials, Caller::kClient)});
}

template <typename Request>
void Client::Ask(const Request& request) {
  size_t asked = current_;
  const Member& member = members_[asked];
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kCallTimeout);
  // A member that is cut off from the others then says so at once.
  context.AddMetadata("hasleader", "true");
  const grpc::Status status = request(member.channel, &context);
  if (status.ok()) return;
  current_.compare_exchange_strong(asked, (asked + 1) % members_.size());
  if (IsRefusal(status.error_code())) {
    const std::string message =
        Format("etcd at {} refuses: {}", member.address, status.error_message());
    if (status.error_code() == grpc::StatusCode::INVALID_ARGUMENT)
      throw TooLarge(ErrorCode::kUnavailable, message);
    throw Error(ErrorCode::kUnavailable, message,
                message.ends_with("database space exceeded")
                    ? "etcd is over its quota: run etcdctl's compact, defrag and alarm disarm"
                    : "");
  }
  throw Error(ErrorCode::kUnavailable,
              Format("cannot reach etcd at {}: {}", member.address, status.error_message()))
      .Transient();
}

Outcome::Page Client::Range(const KeyRange& keys) {
  Outcome::Page page;
  Ask([&](const auto& channel, auto* context) {
    return pb::KV::Stub(channel).Range(context, keys, &page);
  });
  return page;
}

Outcome Client::Run(const Transaction& transaction) {
  Outcome outcome;
  Ask([&](const auto& channel, auto* context) {
    return pb::KV::Stub(channel).Txn(context, transaction, &outcome);
  });
  return outcome;
}

std::pair<LeaseId, seconds> Client::Grant(seconds wanted) {
  pb::GrantRequest request;
  request.set_seconds(wanted.count());
  pb::LeaseState state;
  Ask([&](const auto& channel, auto* context) {
    return pb::Lease::Stub(channel).LeaseGrant(context, request, &state);
  });
  return {state.id(), seconds(state.seconds())};
}

seconds Client::Renew(LeaseId lease) {
  pb::LeaseState state;
  Ask([&](const auto& channel, auto* context) {
    pb::Lease::Stub stub(channel);
    const auto stream = stub.LeaseKeepAlive(context);
    if (!stream->Write(NameOf(lease)) || !stream->Read(&state)) return stream->Finish();
    context->TryCancel();
    stream->Finish();
    return grpc::Status();
  });
  return seconds(state.seconds());
}

void Client::Revoke(LeaseId lease) {
  pb::Revoked revoked;
  Ask([&](const auto& channel, auto* context) {
    return pb::Lease::Stub(channel).LeaseRevoke(context, NameOf(lease), &revoked);
  });
}

}  // namespace cuboid::etcd
