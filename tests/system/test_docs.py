"""The manual's examples print what it says that they print.

Each `sql` block of a page is piped to a command of its own, in order and on one database, so only
stored matrices carry over. Words after `sql` on the fence are flags. A `text` block directly below
is the exact output; without one, the example need only succeed. A block fenced as `csv NAME` is a
file that later examples can read.
"""

import json
import re
import subprocess

import pytest

from tests.harness import BINARY, ROOT, TIMEOUT_SECONDS

PAGES = [
    "README.md",
    "docs/language.md",
    "docs/functions.md",
    "docs/queries.md",
    "docs/sql-functions.md",
    "docs/library.md",
    "docs/tables.md",
    "docs/files.md",
    "docs/shell.md",
]
# Plans depend on these, and the defaults on the machine.
RESOURCES = "--threads", 1, "--memory", "1GB"

BLOCK = re.compile(
    r"""^```(?P<language>sql|csv)(?P<words>[^\n]*)\n(?P<body>.*?)^```\n
        (?:\n*```text\n(?P<shown>.*?)^```$)?""",
    re.MULTILINE | re.DOTALL | re.VERBOSE,
)


def timeless(text):
    """A plan's times depend on the machine."""
    return re.sub(r"[\d.]+ m?s,", "", text)


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


@pytest.mark.parametrize("page", [page for page in PAGES if (ROOT / page).exists()])
def test_examples_print_what_is_shown(cuboid, page):
    blocks = list(BLOCK.finditer(read(page)))
    assert sum(block["language"] == "sql" for block in blocks) == read(page).count("```sql")
    for block in blocks:
        language, words, body, shown = block.groups()
        if language == "csv":
            for name in words.split():
                (cuboid.cwd / name).write_text(body, encoding="utf-8")
            continue
        outcome = cuboid.command("--data", "db", *RESOURCES, *words.split(), stdin=body)
        fails = shown is not None and shown.startswith("error:")
        assert outcome.status == (1 if fails else 0), f"{body}\n{outcome.stderr}"
        if shown is not None:
            assert timeless(outcome.stderr if fails else outcome.stdout) == timeless(shown), body


def test_every_function_is_documented_with_its_arguments(cuboid):
    first_cells = re.findall(r"^\| (.*?) \|", read("docs/functions.md"), re.MULTILINE)
    documented = [
        [name, re.sub(r"[][]", "", arguments)]
        for name, arguments in re.findall(r"`(\w+)\((.*?)\)`", " ".join(first_cells))
    ]
    [listed] = cuboid.query("SHOW FUNCTIONS;")
    assert sorted(documented) == listed.rows


def test_every_setting_is_documented_with_its_default(cuboid):
    section = read("docs/language.md").partition("\n## Settings\n")[2].partition("\n## ")[0]
    documented = re.findall(r"^\| `(\w+)` \| `'?(\w+)'?` \|", section, re.MULTILINE)
    [listed] = cuboid.query("SHOW SETTINGS;")
    assert dict(documented) == dict(listed.rows)


def test_every_procedure_is_documented_with_its_defaults(cuboid):
    documented = re.findall(
        r"^\| `(\w+)\((.*)\)` \| `(.*)` \|$", read("docs/library.md"), re.MULTILINE
    )
    documented += re.findall(
        r"^\| `CALL (\w+)\((.*?)\) INTO (.*?)`", read("docs/functions.md"), re.MULTILINE
    )
    [listed] = cuboid.query("SHOW PROCEDURES;")
    assert sorted(documented) == [tuple(row[:3]) for row in listed.rows]


def fenced(page, language):
    """The page's one block in that language, and the output that is shown below it, if any."""
    pattern = rf"^```{language}\n(.*?)^```\n(?:```text\n(.*?)^```$)?"
    [block] = re.findall(pattern, read(page), re.MULTILINE | re.DOTALL)
    return block


def test_the_cpp_example_is_the_one_that_is_built(cuboid):
    assert fenced("docs/cpp.md", "cmake")[0] == read("examples/cpp/CMakeLists.txt")
    source, shown = fenced("docs/cpp.md", "cpp")
    assert source == read("examples/cpp/main.cc")
    command = [BINARY.parent.parent / "tests/factorize", cuboid.server("db").address]
    assert subprocess.check_output(command, text=True, timeout=TIMEOUT_SECONDS) == shown


def test_the_query_with_grpcurl(cuboid):
    script, shown = fenced("docs/cpp.md", "sh")
    script = script.replace("127.0.0.1:7470", cuboid.server("db").address)
    output = subprocess.check_output(["bash", "-c", script], text=True, timeout=TIMEOUT_SECONDS)
    output = re.sub(r'(?<="connection_key": ")[^"]+', "...", output)
    messages = json.loads("[" + output.replace("}\n{", "},{") + "]")
    assert messages == [json.loads(line) for line in shown.splitlines()]
