"""The Python client and the MCP tools take the options that the requests in `memoryd.api` define.

A new field of a request fails these tests until each adapter has it, or is listed here as leaving it out.
"""

import dataclasses
import importlib
import inspect
import pkgutil
import typing

import pytest

import memoryd.api
from memoryd import Client
from memoryd.api.operation import Operation
from memoryd.api.protocol import LAYERS, MODES, REASONS, camel_case
from memoryd.integrations.mcp.tools import _Tools


def all_operations():
    operations = {}
    for module in pkgutil.iter_modules(memoryd.api.__path__, "memoryd.api."):
        for value in vars(importlib.import_module(module.name)).values():
            if isinstance(value, Operation) and module.name != "memoryd.api.linked":  # those are not public
                operations[value.name] = value
    return operations


OPERATIONS = all_operations()
CLIENT_OPERATIONS = sorted(OPERATIONS.keys() - {"inspect"})  # only doctor uses `inspect`
MCP_OPERATIONS = [name.removeprefix("memory_") for name in vars(_Tools) if name.startswith("memory_")]

# The fields that an adapter leaves out on purpose. `save` and `git-pull` ignore their `id`.
NOT_IN_CLIENT = {"save": {"id"}, "git-pull": {"id"}}
NOT_IN_MCP = {
    "get": {"workspace"},
    "save": {"id"},
    "search": {"explain", "highlights"},
    "review": {"max_results"},
}
# The fields whose choices are given by a `one_of` check, and not by a Literal type.
CHECKED_CHOICES = {"layer": set(LAYERS), "mode": set(MODES), "because": set(REASONS)}


def client_method(name):
    if name == "import":
        return Client.import_
    return getattr(Client, name.replace("-", "_"))


def mcp_tool(name):
    return getattr(_Tools, f"memory_{name}")


def defaults_of(function):
    """Return the default of each parameter of a method or a dataclass. A required one has `empty`."""
    parameters = inspect.signature(function).parameters
    return {name: parameter.default for name, parameter in parameters.items() if name != "self"}


def literal_choices(annotation):
    """Return the values of every Literal within an annotation."""
    if typing.get_origin(annotation) is typing.Literal:
        return set(typing.get_args(annotation))
    choices = set()
    for argument in typing.get_args(annotation):
        choices |= literal_choices(argument)
    return choices


@pytest.mark.parametrize("name", CLIENT_OPERATIONS)
def test_a_client_method_has_the_fields_and_defaults_of_its_request(name):
    expected = defaults_of(OPERATIONS[name].request)
    for field in NOT_IN_CLIENT.get(name, ()):
        del expected[field]
    assert defaults_of(client_method(name)) == expected


@pytest.mark.parametrize("name", MCP_OPERATIONS)
def test_an_mcp_tool_has_the_fields_and_defaults_of_its_request(name):
    expected = {}
    for field, default in defaults_of(OPERATIONS[name].request).items():
        if default == ():
            default = None  # a tool's optional list defaults to null
        if field not in NOT_IN_MCP.get(name, ()):
            expected[camel_case(field)] = default
    actual = {parameter.rstrip("_"): default for parameter, default in defaults_of(mcp_tool(name)).items()}
    assert actual == expected


@pytest.mark.parametrize("name", CLIENT_OPERATIONS)
def test_an_adapter_that_lists_choices_lists_those_of_the_request(name):
    request = OPERATIONS[name].request
    adapters = [client_method(name)]
    if name in MCP_OPERATIONS:
        adapters.append(mcp_tool(name))
    for field in dataclasses.fields(request):
        expected = literal_choices(typing.get_type_hints(request)[field.name])
        expected = expected or CHECKED_CHOICES.get(field.name)
        for adapter in adapters:
            annotations = typing.get_type_hints(adapter)
            listed = literal_choices(annotations.get(field.name) or annotations.get(camel_case(field.name)))
            if listed:
                assert listed == expected, (adapter.__qualname__, field.name)
