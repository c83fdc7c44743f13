#include "server/session/user_file.h"

#include "core/base/error.h"
#include "core/base/overloaded.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "optimizer/bind/binder.h"
#include "server/session/drawing.h"
#include "server/transfer/data_set_import.h"
#include "server/transfer/download.h"

namespace cuboid {
namespace {

// Points the errors of a scan at a place in the statement.
class PointingTable final : public TableSource {
 public:
  PointingTable(std::unique_ptr<TableSource> table, size_t position)
      : table_(std::move(table)), position_(position) {}

  const std::vector<Column>& columns() const override { return table_->columns(); }
  void Scan(const BatchSink& consume) override {
    PointingAt(position_, [&] { table_->Scan(consume); });
  }

 private:
  std::unique_ptr<TableSource> table_;
  size_t position_;
};

}  // namespace

UserFile::UserFile(const syntax::FileClause& clause, StatementContext& context, ClientPort& client)
    : context_(context),
      roots_(context.database().file_roots()),
      client_(client),
      position_(clause.path->position),
      folder_(context.database().transfers_folder()) {
  const BoundValue path = Binder(context).Bind(*clause.path);
  request_ = {// A parameter that looks like a number arrives as one.
              .name = path.is_numeric() ? FormatNumber(path.Number("a path", context))
                                        : path.String("a path"),
              .scratch_folder = folder_.path(),
              .threads = context.database().file_threads(),
              .fetch = [this](const std::string& name) { return LocalFilesOf(name); },
              .notify = [this](const std::string& line) { client_.SendNotice(line); },
              .cancellation = [&context] { context.CheckCancelled(); }};
  for (const syntax::Option& option : clause.options) {
    if (!request_.options.emplace(Lowercase(option.name.text), OptionValue(option, context))
             .second) {
      throw Error(ErrorCode::kArgument, Format("the option {} is given twice", option.name.text))
          .At(option.name.position);
    }
  }
}

std::vector<LocalFile> UserFile::LocalFilesOf(const std::string& path) const {
  if (IsOnS3(path)) return Download(path, ObjectsOf(path));
  return FileRoots::Claims(path) ? roots_.List(path) : client_.ReceiveFiles(path, folder_.path());
}

std::vector<S3Object> UserFile::ObjectsOf(const std::string& path) const {
  roots_.RequireOnS3(path);
  return ListObjects(path, request_.cancellation);
}

std::vector<LocalFile> UserFile::Download(const std::string& path,
                                          std::span<const S3Object> objects) const {
  std::vector<LocalFile> files;
  files.reserve(objects.size());
  for (const S3Object& object : objects) {
    files.push_back({object.path, folder_.path() / Format("object-{}", downloads_++)});
    DownloadObject(object.path, files.back().path, request_);
  }
  if (objects.size() > 1) RequireUnchanged(path, objects, request_.cancellation);
  return files;
}

MatrixPtr UserFile::ReadMatrix(const std::function<void(const MatrixHeader&)>& inspect) const {
  return PointingAt(position_, [&] {
    FileRequest request = request_;
    if (IsOnS3(name())) {
      const std::vector<S3Object> objects = ObjectsOf(name());
      if (DataSet::IsMadeOf(objects, request_)) return ReadDataSet(objects, inspect);
      request.fetch = [this, objects](const std::string& path) {
        return path == name() ? Download(path, objects) : LocalFilesOf(path);
      };
    }
    const std::unique_ptr<MatrixSource> source = cuboid::ReadMatrix(request);
    inspect(source->header());
    return context_.Upload(*source);
  });
}

MatrixPtr UserFile::ReadDataSet(std::span<const S3Object> parts,
                                const std::function<void(const MatrixHeader&)>& inspect) const {
  // The user hears only of the attempt that succeeds.
  std::vector<std::string> notices;
  FileRequest request = request_;
  request.notify = [&](const std::string& line) { notices.push_back(line); };
  std::optional<DataSet> data_set;
  MatrixPtr matrix = context_.Receive([&](const PlanContext& resources, const Attempt& attempt) {
    notices.clear();
    return ImportDataSet(data_set.emplace(parts, request), request, resources,
                         context_.database().matrices().replicas(), attempt);
  });
  RequireUnchanged(name(), parts, request_.cancellation);
  for (const std::string& line : notices) client_.SendNotice(line);
  inspect(data_set->header());
  return matrix;
}

std::unique_ptr<TableSource> UserFile::OpenTable(std::span<const Column> declared) const {
  return PointingAt(position_, [&] {
    return std::make_unique<PointingTable>(cuboid::OpenTable(request_, declared), position_);
  });
}

void UserFile::Write(TableSource& table) const {
  Deliver([&](const std::filesystem::path& local) { WriteTable(table, request_, local); });
}

void UserFile::Write(const NodePtr& matrix) const {
  if (const auto frame = PointingAt(position_, [&] { return PictureFrame(request_); })) {
    const Picture picture = Draw(matrix, *frame, context_);
    Deliver([&](const std::filesystem::path& local) { WritePicture(picture, request_, local); });
  } else {
    const auto read = [&](const LabelSetPtr& labels) {
      return labels ? std::optional(context_.OpenLabels(labels).ReadAll()) : std::nullopt;
    };
    const std::unique_ptr<MatrixSource> cells = Labelled(
        context_.Download(matrix), read(matrix->type.row_labels), read(matrix->type.col_labels));
    Deliver([&](const std::filesystem::path& local) { WriteMatrix(*cells, request_, local); });
  }
}

void UserFile::Fetch(const std::function<void(const std::filesystem::path&)>& read) const {
  PointingAt(position_, [&] {
    const std::vector<LocalFile> files = request_.fetch(name());
    if (files.size() > 1)
      throw Error(ErrorCode::kFile,
                  Format("{} stands for {} files, and not for one", name(), files.size()));
    read(files.front().path);
  });
}

void UserFile::Deliver(const std::function<void(const std::filesystem::path&)>& write) const {
  PointingAt(position_, [&] {
    const std::filesystem::path local = folder_.path() / "export";
    if (IsOnS3(name())) {
      context_.RequireWriteAccess("write to S3");
      roots_.RequireOnS3(name());
      RequireObjectName(name());
      write(local);
      UploadObject(local, name(), request_);
    } else if (FileRoots::Claims(name())) {
      context_.RequireWriteAccess("write the server's files");
      roots_.Replace(name(), write);
    } else {
      write(local);
      client_.SendFile(name(), local);
    }
  });
}

FileOptionValue OptionValue(const syntax::Option& option, StatementContext& context) {
  if (const auto* word = std::get_if<syntax::Name>(&option.value->form)) {
    const auto& variables = context.state().variables;
    const auto found = variables.find(word->text);
    if (found == variables.end() || std::holds_alternative<MatrixPtr>(found->second))
      return word->text;
  }
  const BoundValue term = Binder(context).Bind(*option.value);
  if (term.is_null()) return {};
  if (term.is_string()) return term.String(option.name.text);
  return term.Number(option.name.text, context);
}

std::string SpelledOption(const syntax::Option& option, StatementContext& context) {
  const Overloaded spell{[](std::monostate) -> std::string { return "NULL"; },
                         [](double number) { return FormatNumber(number); },
                         [](const std::string& text) { return text; }};
  return std::visit(spell, OptionValue(option, context));
}

}  // namespace cuboid
