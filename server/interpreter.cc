#include "server/interpreter.h"

#include <chrono>
#include <utility>

#include "core/error.h"
#include "core/format.h"
#include "core/overloaded.h"
#include "core/text.h"
#include "optimizer/algebra.h"
#include "optimizer/binder.h"
#include "server/changes/changes.h"
#include "server/reports.h"
#include "server/select.h"
#include "server/user_file.h"

namespace cuboid {
namespace {

// Beyond this a loop's variable, a float64, would skip values.
constexpr int64_t kLargestCounter = int64_t{1} << 53;

class Interpreter {
 public:
  Interpreter(Workspace& workspace, ClientPort& client) : workspace_(workspace), client_(client) {}

  void Run(const syntax::Statement& statement) {
    PointingAt(statement.position, [&] {
      workspace_.CheckCancelled();
      std::visit([this](const auto& form) { Execute(form); }, statement.form);
    });
  }

 private:
  Term Bind(const syntax::ExpressionPtr& expression) {
    return Binder(workspace_).Bind(*expression);
  }
  bool Holds(const syntax::ExpressionPtr& condition) {
    return Bind(condition).Condition(workspace_);
  }
  std::map<std::string, Value>& variables() { return workspace_.state().variables; }
  // EXPLAIN ANALYZE computes results, and shows only the plan.
  bool muted() { return workspace_.calculator().explanation().has_value(); }

  void Run(const syntax::Body& body) {
    for (const syntax::Statement& statement : body) {
      if (!exiting_) Run(statement);
    }
  }

  // False if the body left the loop.
  bool Iterate(const syntax::Body& body, Calculator::Loop& scope) {
    workspace_.CheckCancelled();
    Run(body);
    scope.NextIteration();
    return !std::exchange(exiting_, false);
  }

  void Send(const Report& table) {
    if (!muted()) client_.SendReport(table);
  }

  void Execute(const syntax::CreateMatrix& create) {
    const std::string& name = create.name.text;
    if (workspace_.IsStored(name) && !create.or_replace) {
      if (create.if_not_exists) return;
      throw Error(ErrorCode::kName, Format("the matrix {} already exists", name),
                  "CREATE OR REPLACE MATRIX overwrites it")
          .At(create.name.position);
    }
    const Overloaded make{
        [&](const syntax::ExpressionPtr& value) {
          const NodePtr node = Bind(value).Numeric("what is stored");
          return workspace_.Materialize(node);
        },
        [&](const syntax::FileClause& file) {
          MatrixPtr matrix;
          UserFile(file, workspace_, client_).ReadMatrix([&](MatrixSource& source) {
            matrix = workspace_.Upload(source);
          });
          return matrix;
        },
    };
    workspace_.Store(name, std::visit(make, create.source));
    variables().erase(name);
  }

  void Execute(const syntax::Copy& copy) {
    const UserFile file(copy.target, workspace_, client_);
    const auto write = [&](auto& result) { file.Write(result); };
    RunSelect(copy.source, {write, write, /*takes_number_as_matrix=*/true}, workspace_, client_);
  }

  void Execute(const syntax::Insert& insert) { Modify(insert, client_); }
  void Execute(const syntax::Update& update) { Modify(update); }
  void Execute(const syntax::Delete& deletion) { Modify(deletion); }

  // Of a variable, or else of a stored matrix.
  void Modify(const auto& statement, auto&... more) {
    const auto& [name, position] = statement.name;
    const std::optional<Value> value = workspace_.Lookup(name);
    if (!value) throw UnknownName(name, workspace_).At(position);
    const auto* matrix = std::get_if<MatrixPtr>(&*value);
    if (matrix == nullptr)
      throw Error(ErrorCode::kArgument, name + " is not a matrix").At(position);
    const MatrixPtr changed = Change(MakeSource(*matrix, name), statement, workspace_, more...);
    if (variables().contains(name)) {
      variables()[name] = changed;
    } else if (changed != *matrix) {
      workspace_.Store(name, changed);
    }
  }

  void RequireStored(const syntax::Identifier& name) {
    if (workspace_.IsStored(name.text)) return;
    throw Error(ErrorCode::kName, "there is no stored matrix named " + name.text,
                variables().contains(name.text)
                    ? Format("it is a variable; LET {} = NULL frees it", name.text)
                    : SuggestSpelling(name.text, workspace_.Names()))
        .At(name.position);
  }

  void Execute(const syntax::DropMatrix& drop) {
    if (drop.if_exists && !workspace_.IsStored(drop.name.text)) return;
    RequireStored(drop.name);
    workspace_.Store(drop.name.text, nullptr);
  }

  void Execute(const syntax::Rename& rename) {
    RequireStored(rename.name);
    const auto& [name, position] = rename.new_name;
    if (workspace_.IsStored(name)) {
      throw Error(ErrorCode::kName, Format("the matrix {} already exists", name),
                  "DROP it first; in a transaction, others see both steps as one")
          .At(position);
    }
    workspace_.Store(name, workspace_.Stored(rename.name.text));
    workspace_.Store(rename.name.text, nullptr);
    variables().erase(name);
  }

  void Execute(const syntax::Transaction& control) {
    using Verb = syntax::Transaction::Verb;
    const bool open = workspace_.state().transaction.has_value();
    if (control.verb == Verb::kBegin) {
      if (open) throw Error(ErrorCode::kArgument, "a transaction has already begun");
      workspace_.BeginTransaction();
    } else {
      if (!open)
        throw Error(ErrorCode::kArgument, "there is no transaction to end",
                    "without BEGIN, each statement takes effect by itself");
      workspace_.EndTransaction(/*keep_changes=*/control.verb == Verb::kCommit);
    }
  }

  void Execute(const syntax::Let& let) {
    const Overloaded evaluate{
        [&](const NodePtr& node) -> Value {
          if (node->is_number) return workspace_.Compute(node);
          return workspace_.Materialize(node);
        },
        [](const auto& plain) -> Value { return plain; },
    };
    Value value = std::visit(evaluate, Bind(let.value).value);
    variables()[let.name.text] = std::move(value);
  }

  void Execute(const syntax::For& loop) {
    const int64_t first = Bind(loop.first).Integer("the start of a loop", workspace_);
    const int64_t last = Bind(loop.last).Integer("the end of a loop", workspace_);
    if (std::max(std::abs(first), std::abs(last)) > kLargestCounter) {
      throw Error(ErrorCode::kArgument, "a loop cannot count beyond 2^53");
    }
    auto hidden = variables().extract(loop.variable.text);
    Calculator::Loop scope(workspace_.calculator(), loop.body, loop.variable.text);
    for (int64_t n = first; n <= last; ++n) {
      variables()[loop.variable.text] = static_cast<double>(n);
      if (!Iterate(loop.body, scope)) break;
    }
    variables().erase(loop.variable.text);
    variables().insert(std::move(hidden));
  }

  void Execute(const syntax::While& loop) {
    Calculator::Loop scope(workspace_.calculator(), loop.body);
    while (Holds(loop.condition)) {
      if (!Iterate(loop.body, scope)) break;
    }
  }

  void Execute(const syntax::Exit& exit) { exiting_ = !exit.condition || Holds(exit.condition); }

  void Execute(const syntax::If& choice) {
    const auto taken = std::ranges::find_if(
        choice.branches, [&](const syntax::If::Branch& branch) { return Holds(branch.condition); });
    Run(taken != choice.branches.end() ? taken->body : choice.otherwise);
  }

  void Execute(const syntax::Select& select) {
    const Destination client{
        [&](MatrixSource& matrix) {
          if (!muted()) client_.SendMatrix(matrix);
        },
        [&](TableSource& table) {
          muted() ? table.ScanRows([](const Row&) {}) : client_.SendTable(table);
        },
    };
    RunSelect(select, client, workspace_, client_);
  }

  // What the workers would compute for a statement that can be explained without running it.
  std::vector<NodePtr> Needs(const syntax::Statement& statement) {
    if (const auto* select = std::get_if<syntax::Select>(&statement.form))
      return NeedsOf(*select, workspace_, client_);
    if (const auto* copy = std::get_if<syntax::Copy>(&statement.form))
      return NeedsOf(copy->source, workspace_, client_);
    const syntax::ExpressionPtr* value = nullptr;
    if (const auto* let = std::get_if<syntax::Let>(&statement.form)) value = &let->value;
    if (const auto* create = std::get_if<syntax::CreateMatrix>(&statement.form))
      value = std::get_if<syntax::ExpressionPtr>(&create->source);
    if (value == nullptr) {
      throw Error(ErrorCode::kArgument, "EXPLAIN takes LET, SELECT, COPY or CREATE MATRIX ... AS",
                  "EXPLAIN ANALYZE runs any statement, and shows the plans that it made");
    }
    const Term term = Bind(*value);
    return term.is_numeric() ? std::vector{term.Numeric("a value")} : std::vector<NodePtr>();
  }

  void Execute(const syntax::Explain& explain) {
    std::optional<Explanation>& explanation = workspace_.calculator().explanation();
    if (explanation) throw Error(ErrorCode::kArgument, "EXPLAIN cannot stand inside another");
    explanation.emplace();
    if (explain.analyze) {
      const auto start = std::chrono::steady_clock::now();
      Run(*explain.statement);
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
      explanation->SetSeconds(elapsed.count());
    } else {
      std::vector<NodePtr> nodes = Needs(*explain.statement);
      std::erase_if(nodes, [](const NodePtr& node) { return node->As<op::Constant>() != nullptr; });
      workspace_.calculator().Explain(nodes);
    }
    client_.SendPlan(explanation->Text(), explanation->Json());
    explanation.reset();
  }

  void Execute(const syntax::Describe& describe) {
    PointingAt(describe.name.position, [&] { Send(DescribeName(describe.name.text, workspace_)); });
  }

  void Execute(const syntax::Show& show) {
    PointingAt(show.topic.position, [&] { Send(ShowTopic(show.topic.text, workspace_)); });
  }

  void Execute(const syntax::Set& set) {
    const Overloaded spell{[](std::monostate) -> std::string { return "NULL"; },
                           [](double number) { return FormatNumber(number); },
                           [](const std::string& text) { return text; }};
    const std::string value = std::visit(spell, OptionValue(set.setting, workspace_));
    PointingAt(set.setting.name.position, [&] {
      Settings& settings = workspace_.state().settings;
      const DeviceChoice before = settings.planning.device;
      settings.Set(set.setting.name.text, value);
      if (settings.planning.device == DeviceChoice::kGpu && before != DeviceChoice::kGpu)
        workspace_.calculator().Workers()->RequireGpu();
    });
  }

  Workspace& workspace_;
  ClientPort& client_;
  bool exiting_ = false;  // an EXIT is on its way to its loop
};

}  // namespace

void Interpret(const syntax::Statement& statement, Workspace& workspace, ClientPort& client) {
  Interpreter(workspace, client).Run(statement);
}

}  // namespace cuboid
