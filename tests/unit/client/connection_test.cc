// The connection and the shell, against an in-process server that follows a test's script.

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <functional>

#include "client/cpp/connection.h"
#include "client/shell/shell.h"
#include "core/base/text.h"
#include "cuboid/v1/cuboid.grpc.pb.h"
#include "tests/unit/client/temporary_folder.h"

namespace cuboid::client {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using Stream = grpc::ServerReaderWriter<v1::Response, v1::Request>;

class MockService final : public v1::Cuboid::Service {
 public:
  explicit MockService(std::function<void(Stream*)> serve) : serve_(std::move(serve)) {}

  grpc::Status Connect(grpc::ServerContext*, Stream* stream) override {
    serve_(stream);
    return grpc::Status::OK;
  }

 private:
  std::function<void(Stream*)> serve_;
};

class ShellTest : public testing::Test {
 protected:
  struct Result {
    int status;
    std::string out, err;
  };

  // `play` answers the first Execute after the greeting, and the call ends when it returns.
  Result Run(const ShellOptions& options, const std::function<void()>& play) {
    MockService service([&](Stream* stream) {
      stream_ = stream;
      Receive();
      Send("done {}");
      if (Receive()) play();
    });
    const std::unique_ptr<grpc::Server> server =
        grpc::ServerBuilder().RegisterService(&service).BuildAndStart();
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
    const int status = RunShell(server->InProcessChannel({}), options);
    Result result{status, testing::internal::GetCapturedStdout(),
                  testing::internal::GetCapturedStderr()};
    server->Shutdown();
    return result;
  }

  Result Run(const std::string& text, const std::function<void()>& play) {
    return Run({.scripts = {{.value = text}}, .format = OutputFormat::kCsv, .server_name = "mock"},
               play);
  }

  void Send(const std::string& text) {
    v1::Response response;
    CUBOID_CHECK(google::protobuf::TextFormat::ParseFromString(text, &response));
    stream_->Write(response);
  }

  bool Receive() { return stream_->Read(&request_); }

  // Reads up to the FileEnd, and returns the data or else the failure.
  std::string ReceiveFile() {
    std::string data;
    names_.clear();
    while (Receive() && !request_.has_file_end()) {
      if (request_.has_file_start()) names_.push_back(request_.file_start().name());
      EXPECT_LE(request_.file_data().size(), kChunkBytes);
      data += request_.file_data();
    }
    return request_.file_end().failure().empty() ? data : request_.file_end().failure();
  }

  const TemporaryFolder folder_;
  v1::Request request_;             // the latest
  std::vector<std::string> names_;  // of the files in the latest transfer

 private:
  Stream* stream_ = nullptr;
};

TEST_F(ShellTest, SeparatesResultsFromMessagesAndStopsAtAnError) {
  const auto [status, out, err] =
      Run({.scripts = {{.value = "a"}, {.value = "b"}}, .format = OutputFormat::kCsv}, [&] {
        Send("notice: 'hello'");
        Send("matrix_start {rows: 1 cols: 2 has_row_labels: true}");
        Send("row_labels {strings: 'r'}");
        Send("dense_values {values: [1, 2]}");
        Send("matrix_end {}");
        Send("matrix_start {rows: 1 cols: 2}");
        Send("dense_values {values: 3}");
        Send("done {error {message: 'bad'}}");
        EXPECT_FALSE(Receive());
      });
  EXPECT_EQ(status, 1);
  EXPECT_EQ(out, "r,1,2\n");
  EXPECT_EQ(err, "hello\nerror: bad\n");
}

TEST_F(ShellTest, SendsALargeScriptInPieces) {
  const std::string script(2 * kChunkBytes + 5, 'x');
  for (const ScriptSource& source :
       {ScriptSource{.value = script}, {ScriptSource::Form::kFile, folder_.Write("s", script)}}) {
    std::string received;
    const Result result = Run({.scripts = {source}}, [&] {
      do {
        EXPECT_LE(request_.execute().text().size(), kChunkBytes);
        received += request_.execute().text();
        Send("done {}");
      } while (request_.execute().more() && Receive());
    });
    EXPECT_EQ(result.status, 0);
    EXPECT_TRUE(received == script);
  }
}

TEST_F(ShellTest, FindsAnUnreadableScriptBeforeRunningAny) {
  const Result result =
      Run({.scripts = {{.value = "a"}, {ScriptSource::Form::kFile, folder_.Path("no")}}},
          [] { ADD_FAILURE() << "a script ran"; });
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("/no': No such file"));
}

TEST_F(ShellTest, ServesOnlyFilesThatItNamed) {
  const std::string content(kChunkBytes + 1, 'x');
  const std::string named = folder_.Write("named", content);
  const std::string passed = folder_.Write("passed", "p");
  const std::string other = folder_.Write("other", "o");
  const Result result =
      Run({.scripts = {{.value = Quoted(named)}}, .parameters = {{"p", passed}}}, [&] {
        Send("read_file {path: '" + named + "'}");
        EXPECT_TRUE(ReceiveFile() == content);
        Send("read_file {path: '" + passed + "'}");
        EXPECT_EQ(ReceiveFile(), "p");
        Send("read_file {path: '" + other + "'}");
        EXPECT_THAT(ReceiveFile(), HasSubstr("did not send this path"));
        Send("write_file {path: '" + other + "'}");
        Send("file_data: 'new'");
        Send("file_end {}");
        EXPECT_THAT(ReceiveFile(), HasSubstr("did not send this path"));
        Send("done {}");
      });
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(folder_.Read("other"), "o");
}

TEST_F(ShellTest, APatternOrAFolderAllowsOnlyItsOwnFiles) {
  std::filesystem::create_directory(folder_.Path("set"));
  const std::string first = folder_.Write("a1.csv", "1");
  const std::string second = folder_.Write("a2.csv", "2");
  const std::string part = folder_.Write("set/part-0", "p");
  const std::string bystander = folder_.Write("set/notes.txt", "n");
  const std::string other = folder_.Write("b.csv", "b");
  const std::string pattern = folder_.Path("a*.csv");
  const Result result = Run(Quoted(pattern) + " " + Quoted(folder_.Path("set")), [&] {
    Send("read_file {path: '" + pattern + "'}");
    EXPECT_EQ(ReceiveFile(), "12");
    EXPECT_THAT(names_, ElementsAre(first, second));
    Send("read_file {path: '" + folder_.Path("set") + "'}");
    EXPECT_EQ(ReceiveFile(), "p");
    EXPECT_THAT(names_, ElementsAre(part));
    for (const std::string& path : {other, bystander, folder_.Path("*"), folder_.Path("set/*"),
                                    folder_.Path("set/../b.csv"), folder_.Path("")}) {
      Send("read_file {path: '" + path + "' in_place: true}");
      EXPECT_THAT(ReceiveFile(), HasSubstr("did not send this path")) << path;
      EXPECT_TRUE(names_.empty());
    }
    Send("done {}");
  });
  EXPECT_EQ(result.status, 0);
}

TEST_F(ShellTest, KeepsAFileUnlessItsReplacementIsComplete) {
  const std::string path = folder_.Path("a");
  Run(Quoted(path), [&] {
    Send("write_file {path: '" + path + "'}");
    Send("file_data: 'whole'");
    Send("file_end {}");
    EXPECT_EQ(ReceiveFile(), "");
    Send("write_file {path: '" + path + "'}");
    Send("file_data: 'part'");
    Send("done {error {message: 'bad'}}");
  });
  EXPECT_EQ(folder_.Read("a"), "whole");
  EXPECT_EQ(folder_.CountFiles(), 1);
}

TEST_F(ShellTest, AnErrorEndsAnUploadThatWouldNot) {
  const std::string pipe = folder_.Path("pipe");
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const Result result = Run(Quoted(pipe), [&] {
    Send("read_file {path: '" + pipe + "'}");
    Send("done {error {message: 'bad'}}");
    EXPECT_THAT(ReceiveFile(), HasSubstr("cut short"));
  });
  EXPECT_EQ(result.status, 1);
}

TEST_F(ShellTest, ALostOrConfusedServerIsStatus3) {
  const Result lost = Run("a", [] {});
  EXPECT_EQ(lost.status, 3);
  EXPECT_THAT(lost.err, HasSubstr("lost the connection to mock"));
  const Result confused = Run("a", [&] {
    Send("matrix_start {rows: 1 cols: 1 sparse: true}");
    Send("sparse_cells {rows: 0 cols: 1 values: 1}");
  });
  EXPECT_EQ(confused.status, 3);
  EXPECT_THAT(confused.err, HasSubstr("do not fit"));
}

TEST_F(ShellTest, SigintCancelsTheCall) {
  const Result result = Run("a", [&] {
    kill(getpid(), SIGINT);
    EXPECT_FALSE(Receive());
  });
  EXPECT_EQ(result.status, 130);
}

}  // namespace
}  // namespace cuboid::client
