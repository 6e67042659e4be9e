"""pyproject.toml names every library that the desk imports, and allows no version below those that were tested."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from scripts import try_lowest
from tests.support.paths import CHECKOUT

OURS = ("refunds", "approvals", "ledger")
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
EXTRAS = [
    each for name, listed in PROJECT["optional-dependencies"].items() if name not in ("test", "lint") for each in listed
]
REQUIRED = {canonicalize_name(each.name): each for each in map(Requirement, PROJECT["dependencies"] + EXTRAS)}
# For adapters' authors, for the type checker, and two that the model extra chooses.
NOT_OURS_TO_LIST = {"pytest", "django_stubs_ext", "anthropic", "openai"}


def pins(file):
    pairs = [line.split("==") for line in (CHECKOUT / file).read_text().splitlines() if not line.startswith("#")]
    return {(canonicalize_name(name), Version(version)) for name, version in pairs}


def test_every_floor_is_a_version_that_was_tested():
    floors = {
        name: next((Version(each.version) for each in requirement.specifier if each.operator == ">="), None)
        for name, requirement in REQUIRED.items()
    }

    untested = set(floors.items()) - pins("constraints-lowest.txt") - pins("constraints.txt")

    assert not untested, "Give each the version in constraints.txt as its floor, or run `make lowest`."


def test_the_tests_that_try_the_floors_exist():
    assert [each for each in try_lowest.TESTS if not (CHECKOUT / each).exists()] == []


def test_every_library_that_is_imported_is_listed():
    imported = set()
    for file in (file for package in OURS for file in (CHECKOUT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                imported |= {each.name.partition(".")[0] for each in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    providers = packages_distributions()

    libraries = imported - {*OURS, *sys.stdlib_module_names, *NOT_OURS_TO_LIST}

    assert {name for name in libraries if REQUIRED.keys().isdisjoint(map(canonicalize_name, providers[name]))} == set()
