#include "server/interpreter.h"

#include <chrono>
#include <utility>

#include "core/error.h"
#include "core/format.h"
#include "core/overloaded.h"
#include "core/text.h"
#include "optimizer/binder.h"
#include "server/reports.h"
#include "server/user_file.h"

namespace cuboid {
namespace {

// Beyond this a loop's variable, a float64, would skip values.
constexpr int64_t kLargestCounter = int64_t{1} << 53;

// The expressions that a statement computes, if it can be explained without running it.
std::vector<const syntax::Expression*> ExpressionsOf(const syntax::Statement& statement) {
  if (const auto* let = std::get_if<syntax::Let>(&statement.form)) return {let->value.get()};
  if (const auto* copy = std::get_if<syntax::Copy>(&statement.form)) return {copy->matrix.get()};
  if (const auto* create = std::get_if<syntax::CreateMatrix>(&statement.form)) {
    if (const auto* value = std::get_if<syntax::ExpressionPtr>(&create->source))
      return {value->get()};
  }
  if (const auto* select = std::get_if<syntax::Select>(&statement.form)) {
    std::vector<const syntax::Expression*> items;
    items.reserve(select->items.size());
    for (const auto& item : select->items) items.push_back(item.value.get());
    return items;
  }
  throw Error(ErrorCode::kArgument, "EXPLAIN takes LET, SELECT, COPY or CREATE MATRIX ... AS",
              "EXPLAIN ANALYZE runs any statement, and shows the plans that it made");
}

class Interpreter {
 public:
  Interpreter(std::string_view text, Workspace& workspace, ClientPort& client)
      : text_(text), workspace_(workspace), client_(client) {}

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
    UserFile(copy.target, workspace_, client_)
        .Write(*workspace_.Download(Bind(copy.matrix).Numeric("what is copied")));
  }

  void Execute(const syntax::DropMatrix& drop) {
    const std::string& name = drop.name.text;
    if (workspace_.IsStored(name)) {
      workspace_.Store(name, nullptr);
    } else if (!drop.if_exists) {
      throw Error(ErrorCode::kName, "there is no stored matrix named " + name,
                  variables().contains(name)
                      ? Format("it is a variable; LET {} = NULL frees it", name)
                      : SuggestSpelling(name, workspace_.Names()))
          .At(drop.name.position);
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
    Binder binder(workspace_);
    std::vector<Term> terms;
    std::vector<NodePtr> numbers;
    Report table;
    for (const auto& [value, alias] : select.items) {
      const std::string_view written = text_.substr(value->begin, value->end - value->begin);
      table.columns.push_back(alias ? alias->text : std::string(written));
      const Term& term = terms.emplace_back(binder.Bind(*value));
      if (!term.is_numeric()) continue;
      const NodePtr& node = numbers.emplace_back(term.Numeric("a result"));
      const bool one_cell = node->shape() == Shape{1, 1};
      if (select.items.size() == 1 && !node->is_number && !(one_cell && alias)) {
        const auto matrix = workspace_.Download(node);
        if (!muted()) client_.SendMatrix(*matrix);
        return;
      }
      if (!one_cell) {
        throw Error(ErrorCode::kShape,
                    Format("SELECT shows one matrix or a row of numbers, and {} is not alone",
                           DescribeWithShape(*node)),
                    "give it a SELECT of its own")
            .At(term.position);
      }
    }
    const std::vector<double> values = workspace_.calculator().ComputeAll(numbers);
    auto next = values.begin();
    auto& row = table.rows.emplace_back();
    for (const Term& term : terms) {
      row.push_back(std::visit(Overloaded{[&](const NodePtr&) -> Datum { return *next++; },
                                          [](const auto& plain) -> Datum { return plain; }},
                               term.value));
    }
    Send(table);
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
      Binder binder(workspace_);
      std::vector<NodePtr> nodes;
      for (const syntax::Expression* expression : ExpressionsOf(*explain.statement)) {
        const Term term = binder.Bind(*expression);
        const auto* node = std::get_if<NodePtr>(&term.value);
        if (node != nullptr && (*node)->As<op::Constant>() == nullptr) nodes.push_back(*node);
      }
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

  std::string_view text_;
  Workspace& workspace_;
  ClientPort& client_;
  bool exiting_ = false;  // an EXIT is on its way to its loop
};

}  // namespace

void Interpret(const syntax::Statement& statement, std::string_view text, Workspace& workspace,
               ClientPort& client) {
  Interpreter(text, workspace, client).Run(statement);
}

}  // namespace cuboid
