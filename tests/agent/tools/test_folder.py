import sys

import pytest
from django.core.exceptions import ImproperlyConfigured

from seconder import startup
from tests.support.tools import IMPORTS, read

READ = IMPORTS + "@tool(side_effect='read')\n"
OBJECT = """
from pydantic import BaseModel
class Greeter:
    name, description, manifest = "greet", "Greets.", {"side_effect": "read"}
    class Args(BaseModel):
        whom: str
    def __init__(self, word="Hello"):
        self.word = word
    async def run(self, args, ctx):
        return f"{self.word} {args.whom}, says {ctx.user}"
"""


def theirs(tools):
    return sorted(name for name, tool in tools.items() if tool.source != "built-in")


def test_hints_give_the_schema_and_the_docstring_the_description(tool_folder):
    tool = tool_folder.python('''
        from typing import Annotated, Literal
        from pydantic import Field

        def depth(ctx: Context, queue: Annotated[str, Field(description="Its name")], top: int = Field(5, ge=1),
                  kinds: list[Literal["a", "b"]] | None = None, either: int | bool = 1):
            """How deep a queue is."""
    ''')["depth"]
    assert tool.description == "How deep a queue is."
    assert tool.schema["required"] == ["queue"]
    assert tool.schema["properties"]["queue"] == {"type": "string", "description": "Its name"}
    assert tool.schema["properties"]["top"] == {"type": "integer", "default": 5, "minimum": 1}
    assert tool.signature == (
        'depth(queue: string, top: integer = 5, kinds?: a|b[], either: integer|boolean = 1, reason: string = "")'
    )
    assert tool.is_write


def test_only_a_files_own_public_functions_are_tools(tool_folder):
    files = {
        "a.py": "from os.path import join\nfrom b import other\ndef mine(): ...\ndef _hidden(): ...\nalias = mine",
        "b.py": "def other(): ...\nclass Plain: ...\nsquare = lambda x: x * x",
        "deep/er/c.py": "def nested(): ...",
        "_private.py": "def helper(untyped): ...",
        "_lib/d.py": "def helper(untyped): ...",
        ".hidden/a.py": "def mine(): ...",
        ".#a.py": "nonsense(",
        "notes.txt": "def text(): ...",
    }
    assert theirs(tool_folder.load(files)) == ["mine", "nested", "other"]


def test_a_function_may_be_async_decorated_and_use_any_parameter_name(tool_folder, engineer):
    tool_folder.python("""
        import functools

        def _logged(function):
            return functools.wraps(function)(lambda **given: function(**given))

        @tool(side_effect="read")
        @_logged
        async def odd(ctx, json: int, _from: str, schema: str = "public"):
            return [json, _from, schema, ctx.user.username, (await ctx.acall("list_services"))["services"]]
    """)
    assert read(engineer, "odd", json=1, _from="x").result == {"result": [1, "x", "public", "erin", []]}
    assert read(engineer, "odd", json=1, _from="x", ctx="root").code == "schema_invalid"


@pytest.mark.parametrize(
    ("more", "word"),
    [
        ("", "Hello"),
        ("greeter = Greeter('Hi')\nagain = greeter", "Hi"),
        ("class Loud(Greeter):\n    def __init__(self): self.word = 'HO'", "HO"),
    ],
)
def test_any_object_with_the_four_parts_is_a_tool(tool_folder, engineer, more, word):
    assert theirs(tool_folder.python(OBJECT + more)) == ["greet"]
    assert read(engineer, "greet", whom="Sam").result == {"result": f"{word} Sam, says erin"}


def test_files_import_their_siblings_and_stand_in_for_nothing_installed(tool_folder, engineer):
    tool_folder.load(
        {
            "redis.py": "VALUE = 'a stray'",
            "_shared.py": "VALUE = 'top'",
            "team/_near.py": "VALUE = 'near'",
            "team/use.py": "import redis, _shared, _near\nfrom . import _near as same\n"
            + READ
            + "def use(): return [_shared.VALUE, _near.VALUE, same is _near, hasattr(redis, 'Redis')]",
        }
    )
    assert read(engineer, "use").result == {"result": ["top", "near", True, True]}
    assert str(tool_folder.path) not in sys.path


def test_what_a_file_prints_stays_out_of_standard_output(tool_folder, capsys):
    tool_folder.python("print('loading')")
    assert tuple(capsys.readouterr()) == ("", "loading\n")


def test_a_yaml_file_states_a_functions_manifest(tool_folder):
    tool = tool_folder.load(
        {
            "a.py": IMPORTS + "@tool(owner='shop', risk='low')\ndef depth(): 'Old words.'",
            "depth.tool.yaml": "side_effect: read\nrisk: high\nversion: 1.10\nteams:\ndescription: New words.",
        }
    )["depth"]
    manifest = tool.manifest
    assert (manifest.side_effect, manifest.owner, manifest.risk) == ("read", "shop", "high")
    assert (manifest.version, tool.description) == ("1.10", "New words.")


@pytest.mark.parametrize(
    ("reference", "arguments", "result"),
    [("_lib:double", {"n": 2}, 4), ("_lib.double", {"n": 3}, 6), ("core.text:quote", {"text": "a"}, "'a'")],
)
def test_native_offers_a_function_from_the_folder_or_a_package(
    tool_folder, engineer, reference, arguments, result
):
    files = {
        "_lib.py": "def double(n: int): return 2 * n",
        "it.tool.yml": {"native": reference, "side_effect": "read"},
    }
    assert theirs(tool_folder.load(files)) == ["it"]
    assert read(engineer, "it", **arguments).result == {"result": result}


def command(**more):
    return {"a.tool.yaml": {"description": "Runs.", "command": ["true"], **more}}


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"a.py": "def f(x): ..."}, "a.py: f: the parameter `x` needs a type hint"),
        ({"a.py": "def f(*x: int): ..."}, "a.py: f: the parameter `.x: int` cannot be passed by name"),
        ({"a.py": "import socket\ndef f(x: socket.socket): ..."}, "a.py: Unable to generate"),
        ({"a.py": "\ndef f(:"}, "a.py, line 1: SyntaxError"),
        ({"a.py": "x = 1\nimport absent_package"}, "a.py, line 2: ModuleNotFoundError"),
        ({"a.py": "import _b", "_b.py": "1 / 0"}, r"_b.py, line 1 \(imported by .*a.py\): ZeroDivisionError"),
        (
            {"a.py": "raise SystemExit('password=hunter2222')"},
            r"a.py, line 1: SystemExit: password=\[secret\]$",
        ),
        ({"a.py": "def f(): ...", "b.py": "def f(): ..."}, r"b.py: the tool name f is taken \(.*a.py\)"),
        (
            {"a.py": "def restart_service(): ..."},
            r"a.py: the tool name restart_service is taken \(built-in\)",
        ),
        ({"a.py": "def café(): ..."}, "a.py: 'café' cannot name a tool"),
        ({"a.py": "def adk_request_confirmation(): ..."}, "a.py: .* cannot name a tool"),
        ({"a.py": IMPORTS + "@tool(side_efect='read')\ndef f(): ..."}, "a.py: side_efect: unknown key"),
        ({"a.py": OBJECT + "Greeter.description = None"}, "a.py: Greeter .* needs a `description`"),
        ({"a.py": OBJECT + "Greeter.Args = dict"}, "a.py: Greeter: `Args` must be a Pydantic model"),
        (
            {"a.py": OBJECT + "import pydantic\nGreeter.Args = pydantic.RootModel[int]"},
            "a.py: .* named fields",
        ),
        ({"a.py": OBJECT + "Greeter.run = lambda self, args: 1"}, "a.py: Greeter: `run` must take"),
        ({"a.tool.yaml": "risk: low"}, "a.tool.yaml: no function is named a"),
        ({"a.tool.yaml": "risk: low\nrisk: high"}, "a.tool.yaml, line 2"),
        ({"a.tool.yaml": "- one"}, "a.tool.yaml: it must hold one mapping"),
        ({"a.tool.yaml": "native: double"}, "a.tool.yaml: native: write it as module:name"),
        ({"a.tool.yaml": "sandbox: true"}, "a.tool.yaml: `sandbox` only goes with `command`"),
        ({"a.tool.yaml": "arguments: {x: string}"}, "a.tool.yaml: `arguments` goes with"),
        (
            {"a.py": READ + "def a(): ...", "a.tool.yaml": "side_effect: write"},
            "yaml: side_effect is write here",
        ),
        ({"a.py": "def a(): ...", "a.tool.yaml": "", "b.tool.yaml": "name: a"}, "b.tool.yaml: another file"),
        (command(native="a:b"), "a.tool.yaml: give only one of"),
        (command(description=""), "a.tool.yaml: description: the model needs one"),
        (command(command=["echo", "{x}"]), "a.tool.yaml: {x} is not among `arguments`"),
        (command(arguments={"x": {"type": "boolean", "minimum": 1}}), "`minimum` does not go with"),
        (command(arguments={"x": {"type": "integer", "default": "many"}}), "a.tool.yaml: arguments.x"),
        (command(arguments={"x": {"pattern": "("}}), "a.tool.yaml: "),
    ],
)
def test_a_mistake_stops_start_up_with_one_line_that_names_the_file(tool_folder, files, said):
    with pytest.raises(ImproperlyConfigured, match=said) as raised:
        tool_folder.load(files)
    assert "\n" not in str(raised.value)


def test_a_missing_folder_stops_start_up(settings, tmp_path):
    settings.AGENT_TOOLS_DIR = str(tmp_path / "absent")
    with pytest.raises(ImproperlyConfigured, match=r"AGENT_TOOLS_DIR: cannot read .*absent"):
        startup.add_the_operators_tools()


DECLARED_BESIDE_ITS_PARTS = """
import pydantic
class Depth:
    name, description, side_effect = "depth", "Depth.", "read"
    class Args(pydantic.BaseModel): ...
    def run(self, args, ctx): ...
"""


@pytest.mark.parametrize(
    ("name", "text", "cure"),
    [
        ("a.py", "from seconder.tools import tool\n@tool\ndef depth(): ...", '@tool(side_effect="read")'),
        ("a.py", DECLARED_BESIDE_ITS_PARTS, 'manifest = {"side_effect": "read"}'),
        ("a.tool.yaml", "transport: http", "`http: URL`"),
    ],
    ids=["decorator", "attribute", "transport"],
)
def test_a_likely_first_try_is_answered_with_the_right_spelling(tool_folder, name, text, cure):
    with pytest.raises(ImproperlyConfigured) as raised:
        tool_folder.load({name: text})
    assert cure in str(raised.value)
