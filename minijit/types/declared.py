"""The types that a program declares: enums, classes and modules. Each is equal only to itself."""

from __future__ import annotations

import enum
from collections.abc import Callable, Mapping
from typing import Any

from minijit import values
from minijit.types.basic import Type
from minijit.types.portable import members_of, portable_class, portable_value

CONTAINER_MODULES = ("Sequential", "ModuleList", "ModuleDict", "ParameterList", "ParameterDict")


class EnumType(Type):
    """An enum. Its values are the members of `python_class`."""

    def __init__(self, name: str, python_class: type[enum.Enum], value_type: Type) -> None:
        self.name, self.python_class, self.value_type = name, python_class, value_type

    @property
    def python(self) -> str:
        return self.name.rpartition(".")[2]

    def __str__(self) -> str:
        return f"Enum<{self.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        if portable_class(self.python_class):
            return EnumType, (self.name, self.python_class, self.value_type)
        return declare_enum, (self.name, members_of(self.python_class), self.value_type)


def declare_enum(name: str, members: Mapping[str, Any], value_type: Type) -> EnumType:
    """An enum that no Python class stands behind."""
    made = values.enum_class(name.rpartition(".")[2], members)
    return EnumType(name, made, value_type)


class ClassType(Type):
    """A script class or module. Its values are `values.Instance`s.

    `define(name)` gives the `ir.Function` of a method, or None. It is asked once for each name,
    so that only the methods in use are ever compiled.
    """

    # Of a module that was scripted from Python. The defaults also serve older pickles.
    non_persistent: frozenset[str] = frozenset()  # buffers that `state_dict` leaves out
    compiled_in: frozenset[str] = frozenset()  # names that its code read when compiling
    overridden: frozenset[str] = frozenset()  # PyTorch's methods that its class has replaced
    container = ""  # which of `CONTAINER_MODULES` its class is or derives from

    def __init__(self, name: str, define: Callable[[str], Any] | None = None) -> None:
        self.name = name
        self.define = define
        self.attributes: dict[str, Type] = {}
        self.constants: dict[str, Any] = {}
        self.methods: dict[str, Any] = {}
        self.python_class: type | None = None  # what instances become outside a script
        self.base: ClassType | None = None
        self.subclasses: list[ClassType] = []
        self.declare_subclass: Callable[[type], ClassType] | None = None  # for a Python subclass
        self.expects_subclasses = False  # the text that defines it has some, not yet declared
        self.is_sealed = False  # code relies on its having no subclasses, so it can get none
        self.is_module = False
        self.is_interface = False  # any class with its methods will do
        self.method_names: list[str] = []  # what is listed, saved and pickled, compiled or not
        self.origin: Any = None  # the code of the archive that it was loaded from
        # Of a module: which attributes are weights, and which methods run around a call to it.
        self.parameters: list[str] = []
        self.buffers: list[str] = []
        self.pre_hooks: list[str] = []
        self.hooks: list[str] = []

    @property
    def is_final(self) -> bool:
        """Whether the class has no subclasses, so that a call to a method can be resolved now.

        Code relies on the answer, so a yes seals the class.
        """
        watched = self.python_class if self.declare_subclass else None
        may_grow = self.expects_subclasses or bool(watched and watched.__subclasses__())
        self.is_sealed = self.is_sealed or not (self.subclasses or self.is_interface or may_grow)
        return self.is_sealed

    def method(self, name: str) -> Any:
        if name not in self.methods and self.define is not None:
            function = self.define(name)
            if function is not None:
                self.methods.setdefault(name, function)
        return self.methods.get(name)

    @property
    def python(self) -> str:
        return self.name.rpartition(".")[2]

    def __str__(self) -> str:
        return self.name

    def __getstate__(self) -> dict[str, Any]:
        if self.origin and self.define:  # the archive's code is pickled too, and compiled again
            return {**self.__dict__, "methods": {}}
        for name in self.method_names:
            self.method(name).compile()
        compiled = {name: each for name, each in self.methods.items() if each.is_compiled}
        return {
            **self.__dict__,
            "define": None,
            "origin": None,
            "declare_subclass": None,
            "methods": compiled,
            "constants": portable_value(self.constants),
            "python_class": portable_class(self.python_class),
        }
