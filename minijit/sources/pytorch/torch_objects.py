"""What PyTorch's own objects mean in a script. They are known by identity, not by spelling.

Nothing here imports PyTorch: if the user's program has not, there are no such objects.
"""

from __future__ import annotations

import dataclasses
import functools
import importlib
import inspect
import sys
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn

from minijit import dtypes, types
from minijit.builtin_types import package_of
from minijit.diagnostics import CompileError, Span
from minijit.frontend import directives, hints, object_resolver
from minijit.frontend.builtins import basics, builtin_names, reflection
from minijit.frontend.eager.gradient_flags import marked
from minijit.frontend.inference.provenance import is_none
from minijit.frontend.sugar import callables, functions, gradients, modes, namespaces, tensors
from minijit.frontend.sugar.base import Args, Kwargs, SugaredValue
from minijit.ir import Function
from minijit.ir.gradients import CUSTOM
from minijit.registry import REGISTRY
from minijit.schemas import Schema, parse_schema
from minijit.sources.python import live_classes, live_objects
from minijit.sources.pytorch import overrides
from minijit.values import Device

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter
    from minijit.sources.python.live import LiveResolver

_ALWAYS_FALSE = """
    jit.is_tracing compiler.is_compiling compiler.is_dynamo_compiling compiler.is_exporting
    _utils.is_compiling _dynamo.is_compiling onnx.is_in_onnx_export _C._is_tracing
    _C._get_tracing_state overrides.has_torch_function overrides.has_torch_function_unary
    overrides.has_torch_function_variadic cuda.is_available fx._symbolic_trace.is_fx_tracing
    _C._are_functorch_transforms_active are_deterministic_algorithms_enabled
    backends.mha.get_fastpath_enabled
"""
_WITHOUT_EFFECT = "jit.strict_fusion autograd.profiler.record_function"
# The stand-in's versions take what eager PyTorch takes, which is more than TorchScript does.
_FROM_STAND_IN = """
    finfo iinfo is_tensor from_numpy norm split tensordot unique unique_consecutive unravel_index
"""
_HELP = "make it in `__init__`, or call its function in `nn.functional`"


def _checkpoint(
    e: Emitter, function: SugaredValue, /, *args: SugaredValue, **kwargs: SugaredValue
) -> SugaredValue:
    """`checkpoint(function, ...)` is just the call, since it only saves memory for gradients."""
    if "context_fn" in kwargs:
        raise CompileError("`checkpoint` cannot be given a `context_fn` in a script", e.span)
    own = ("use_reentrant", "preserve_rng_state", "determinism_check", "debug", "early_stop")
    return function.call(e, args, {k: v for k, v in kwargs.items() if k not in own}, e.span)


@functools.cache
def _by_path() -> dict[str, SugaredValue]:
    """What is not an operator and cannot be compiled from its source, by its place in `torch`."""
    namespaces_of_aten = ("_VF", "_C._nn", "_C._linalg", "_C._fft", "_C._special")
    ints = ("dtype", "layout", "memory_format", "SymInt")
    builtins = {
        **{f"jit.{name}": name for name in ("Final", "Future", "annotate", "isinstance")},
        **dict.fromkeys(("jit.fork", "jit._fork", "jit._awaitable"), "fork"),
        **dict.fromkeys(("jit.wait", "jit._wait", "jit._awaitable_wait"), "wait"),
        **dict.fromkeys(("futures.Future", "_awaits._Await"), "Future"),
        "Generator": "Generator",
        "Tensor": "Tensor",
    }
    return {
        **{path: builtin_names.constant_function(path, False) for path in _ALWAYS_FALSE.split()},
        **dict.fromkeys(_WITHOUT_EFFECT.split(), reflection.NoEffect()),
        "no_grad": modes.GradientMode(False),
        "enable_grad": modes.GradientMode(True),
        "set_grad_enabled": modes.GradientMode(None),
        "inference_mode": modes.GradientMode(None, when=False),
        "autograd.grad": callables.Builtin("grad", gradients.grad),
        "autograd.backward": callables.Builtin("backward", gradients.backward),
        "autocast": modes.Autocast(),
        "amp.autocast": modes.Autocast(),
        **{f"{device}.amp.autocast": modes.Autocast(device) for device in ("cpu", "cuda")},
        **{name: tensors.TensorClass(name) for name in dtypes.TENSOR_CLASSES},
        "nn.Parameter": tensors.TensorClass("Parameter"),
        **dict.fromkeys(ints, reflection.TypeName(types.INT)),
        **dict.fromkeys(namespaces_of_aten, namespaces.BuiltinModule("aten")),
        **{
            path: found for path, name in builtins.items() if (found := builtin_names.resolve(name))
        },
        **{name: namespaces.BuiltinFunction(f"aten::{name}") for name in ("Size", "device")},
        **{name: callables.Builtin(name, basics.assert_) for name in ("_assert", "_check")},
        "jit.is_scripting": builtin_names.constant_function("is_scripting", True),
        "jit._unwrap_optional": namespaces.BuiltinFunction("aten::_unwrap_optional"),
        "utils.checkpoint.checkpoint": callables.Builtin("checkpoint", _checkpoint),
        "SymBool": reflection.TypeName(types.BOOL),
        "SymFloat": reflection.TypeName(types.FLOAT),
        "nn.init": _Initialisers(),
        "ops": namespaces.BuiltinModule(),
    }


@dataclasses.dataclass(frozen=True)
class _Path(SugaredValue):
    """A part of `torch` that the stand-in lacks, on the way to something that scripts can use."""

    path: str

    def describe(self) -> str:
        return f"`torch.{self.path}`"

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        return _at_path(f"{self.path}.{name}") or super().attr(e, name, at)


class _Initialisers(SugaredValue):
    """`torch.nn.init`, whose functions the stand-in has in script."""

    def describe(self) -> str:
        return "`torch.nn.init`"

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        module = object_resolver.in_scope(e).resolve_object(stand_in("nn._init"), at)
        return module.attr(e, name, at)


def stand_in(part: str = "") -> ModuleType:
    """`minijit.torch`, or a module in it. It is a later layer: its functions also run eagerly."""
    return importlib.import_module(f"minijit.torch.{part}".rstrip("."))


class _StandInModule(live_objects.PythonModule):
    """A module of `minijit.torch`. It also has operators, and what the compiler itself knows."""

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        own = vars(self.module)
        path = f"{self.module.__name__}.{name}".removeprefix("minijit.torch.")
        if found := _by_path().get(path) if name in own else _at_path(path):
            return found
        if name not in own and (operators := _of_stand_in(self.module)):
            return operators.attr(e, name, at)
        return super().attr(e, name, at)


def _of_stand_in(obj: Any) -> SugaredValue | None:
    """The operator or namespace that an object of `minijit.torch` is marked as."""
    marks = getattr(obj, "__dict__", {})
    if "__minijit_operator__" in marks:
        return namespaces.BuiltinFunction(marks["__minijit_operator__"])
    if "__minijit_namespace__" in marks:
        return namespaces.BuiltinModule(*marks["__minijit_namespace__"].split("::"))
    return None


def _at_path(path: str) -> SugaredValue | None:
    """What the compiler knows at a path in `torch`, or a `_Path` if it knows something below."""
    if path in _by_path():
        return _by_path()[path]
    return _Path(path) if any(each.startswith(f"{path}.") for each in _by_path()) else None


def _object_at(path: str) -> Any:
    found: Any = sys.modules["torch"]
    for step in path.split("."):
        found = getattr(found, "__dict__", {}).get(step)  # `getattr` would import lazy modules
    return found


@functools.lru_cache(maxsize=1)
def _by_identity(modules_imported: int) -> dict[int, str]:
    """The paths of `_by_path`, by the id of PyTorch's object at each.

    Parts of PyTorch are imported late, so this is made again when there are more modules.
    """
    paths = [*(p for p in _by_path() if p != "nn.init"), *_FROM_STAND_IN.split()]
    return {id(found): path for path in paths if (found := _object_at(path)) is not None}


def is_pytorchs(obj: Any) -> bool:
    return str(getattr(obj, "__module__", "")).partition(".")[0] == "torch"


def is_module_class(cls: type) -> bool:
    return any(each.__name__ == "Module" and is_pytorchs(each) for each in cls.__mro__)


def to_numpy(obj: Any) -> Any:
    """An ndarray for a tensor, and a Device for a device."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(obj, torch.Tensor):
        return obj.detach().cpu().resolve_conj().numpy()
    return Device.parse(str(obj)) if torch is not None and isinstance(obj, torch.device) else obj


def source_of(obj: Any, at: Span | None) -> Any:
    """The Python function behind one that PyTorch has scripted. Any other object is returned."""
    if type(obj).__name__ != "ScriptFunction" or not is_pytorchs(type(obj)):
        return obj
    if not hasattr(obj, "_torchdynamo_inline"):
        help = "save it with `torch.jit.save`, and open that with `minijit.load`"
        raise CompileError(
            f"PyTorch compiled `{obj.name}`, and kept no Python source", at, help=help
        )
    return obj._torchdynamo_inline


def sugar(obj: Any, resolver: LiveResolver, at: Span) -> SugaredValue | None:
    """What one of PyTorch's objects means, or one of `minijit.torch`'s. None for any other."""
    if isinstance(obj, ModuleType) and f"{obj.__name__}.".startswith("minijit.torch."):
        return _StandInModule(obj, resolver)
    if inspect.isclass(obj) and obj.__module__ == "minijit.torch":
        return _by_path().get(obj.__name__)
    if package_of(type(obj)) == "minijit":  # not a wrapper, to which the marks may be copied
        return _of_stand_in(obj)
    if "torch.jit" not in sys.modules:
        return None
    if path := _by_identity(len(sys.modules)).get(id(obj)):
        return _by_path().get(path) or resolver.resolve_object(getattr(stand_in(), path), at)
    if (function := source_of(obj, at)) is not obj:
        return resolver.resolve_object(function, at)
    if is_pytorchs(type(obj)) and not inspect.isclass(obj):
        match type(obj).__name__:
            case "_OpNamespace":
                return namespaces.BuiltinModule(obj.name)
            case "OpOverloadPacket" | "OpOverload":
                packet = getattr(obj, "overloadpacket", obj)
                return namespaces.BuiltinFunction(packet._qualified_op_name)
    if inspect.isclass(obj) and is_module_class(obj):
        if directives.is_interface(obj):
            return live_classes.interface(obj, resolver, is_module=True)
        return LayerClass(obj, resolver)
    if is_module_class(type(obj)):
        return ForeignModule(obj, resolver)
    if inspect.isclass(obj) and issubclass(obj, _object_at("autograd.Function")):
        return _AutogradFunction(obj, resolver)
    owner = sugar(obj.__self__, resolver, at) if inspect.ismethod(obj) else None
    if isinstance(owner, _AutogradFunction):
        return owner if obj.__name__ == "apply" and is_pytorchs(obj) else None
    if inspect.isbuiltin(obj) and (is_pytorchs(obj) or "_VariableFunctions" in obj.__qualname__):
        return _operator(f"aten::{obj.__name__}")
    return _registered_function(obj, resolver, at) if inspect.isfunction(obj) else None


def _registered_function(obj: Any, resolver: LiveResolver, at: Span) -> SugaredValue | None:
    """A function that TorchScript's private tables list as an operator, a switch or overloaded."""
    name = sys.modules["torch.jit._builtins"]._find_builtin(obj)
    if name is not None and name in REGISTRY:
        return namespaces.BuiltinFunction(name)
    tables = sys.modules["torch._jit_internal"]
    if switch := tables.boolean_dispatched.get(obj):
        choices = [resolver.resolve_object(switch[key], at) for key in ("if_false", "if_true")]
        return callables.Dispatch(switch["arg_name"], switch["index"], switch["default"], choices)
    # PyTorch empties the first table into the second when it compiles a function itself.
    declared = tables._overloaded_fns.get(f"__torch__.{obj.__module__}.{obj.__name__}", ())
    compiled = sys.modules["torch.jit._state"]._try_get_jit_cached_overloads(obj) or ()
    if declared or compiled:
        schemas = [parse_schema(f"overload::{each.schema}") for each in compiled]
        stubs = [resolver.resolve_function(each) for each in declared]
        return Overloaded(resolver.resolve_function(obj), stubs, schemas)
    return None


def fast_path_switch(obj: Any) -> SugaredValue | None:
    """What `mha.get_fastpath_enabled` means in a module's tree. None for any other object.

    `nn.TransformerEncoder` takes its fast path, as in PyTorch without gradients, because that
    leaves zeros at padded positions. `passes.nested` rewrites it into ordinary operators. The fast
    paths of the layers inside change no answer, and stay off.
    """
    torch = sys.modules["torch"]
    if obj is not torch.backends.mha.get_fastpath_enabled:
        return None

    def is_enabled(e: Emitter) -> SugaredValue:
        function = getattr(e.scope.definition.resolver, "scope", None)
        return e.literal(function is torch.nn.TransformerEncoder.forward and obj())

    return callables.Builtin("get_fastpath_enabled", is_enabled)


def _operator(name: str) -> SugaredValue:
    torch = sys.modules["torch"]
    is_usual = torch.get_default_dtype() is torch.float32
    return namespaces.BuiltinFunction(name) if is_usual else _UnderAnotherDefault(name)


class _UnderAnotherDefault(namespaces.BuiltinFunction):
    """An operator after `torch.set_default_dtype`, which scripts do not follow."""

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        result = super().call(e, args, kwargs, at)
        node = result.as_value(e, at).node
        names = [each.name for each in node.operator.schema.arguments] if node.operator else []
        is_factory = not any(types.TENSOR in each.type.walk() for each in node.inputs)
        is_default = is_factory and "dtype" in names and is_none(node.argument("dtype"))
        if is_default or self.name == "aten::get_default_dtype":
            message = "PyTorch's default dtype has been changed, and that of a script is float32"
            raise CompileError(message, at, help="pass a `dtype`")
        return result


@dataclasses.dataclass(frozen=True)
class _AutogradFunction(SugaredValue):
    """A subclass of `autograd.Function`. `apply` is `forward`, through which no gradient passes."""

    cls: Any
    resolver: LiveResolver

    def describe(self) -> str:
        return f"the autograd function `{self.cls.__name__}`"

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        own = getattr(self.cls, name, None)
        if inspect.isfunction(own) and not is_pytorchs(own):  # a static method
            return self.resolver.resolve_object(own, at)
        return self if name == "apply" and is_pytorchs(own) else super().attr(e, name, at)

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        has_context = self.cls.setup_context is _object_at("autograd.Function").setup_context
        context = [_AutogradContext()] if has_context else []
        forward = self.resolver.resolve_function(self.cls.forward)
        with marked(e, False):
            result = forward.call_in_place(e, [*context, *args], kwargs, at)
        # Only the tape heeds the mark. To other tiers this is a tuple that is at once taken apart.
        given = (each for each in (result, *args, *kwargs.values()) if each.is_first_class)
        whole = e.tuple_of([each.as_value(e, at) for each in given])
        whole.node.attributes[CUSTOM] = self.cls.__name__
        first = e.node("prim::TupleIndex", [whole, e.constant(0)], whole.type.parts[:1])
        return e.wrap(first.output) if result.is_first_class else result


class _AutogradContext(SugaredValue):
    """The `ctx` of such a `forward`. What it saves is for a backward pass, so is dropped."""

    def describe(self) -> str:
        return "an autograd context"

    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        if not name.startswith(("save_for", "mark_", "set_")):
            raise self.no_attribute(name, at)
        return callables.Builtin(name, lambda e, *_: e.literal(None))

    def set_attr(self, e: Emitter, name: str, value: SugaredValue, at: Span) -> None:
        return


@dataclasses.dataclass(eq=False)
class Overloaded(SugaredValue):
    """One body, compiled for whichever of several signatures a call fits."""

    body: functions.SourceFunction
    stubs: list[functions.SourceFunction]
    schemas: list[Schema]

    def describe(self) -> str:
        return self.body.describe()

    @functools.cached_property
    def overloads(self) -> list[tuple[Schema, Function]]:
        def compiled(schema: Schema) -> Function:
            definition = dataclasses.replace(self.body.definition, schema=schema)
            return Function(self.body.qualified_name, definition.compile)

        declared = [each.definition.declared_schema(self.body.name) for each in self.stubs]
        schemas = map(self._with_defaults, (*self.schemas, *declared))
        return [(schema, compiled(schema)) for schema in schemas]

    def _with_defaults(self, schema: Schema) -> Schema:
        """A signature with those of the body's defaults that fit it, since Python runs the body."""
        defaults = self.body.definition.defaults or {}
        for position, each in enumerate(schema.arguments):
            if each.name in defaults and types.has_type(defaults[each.name], each.type):
                default = defaults[each.name]
                schema = schema.with_argument(position, default=default, default_text="")
        return schema

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        schemas = [schema for schema, _ in self.overloads]
        chosen, inputs = functions.match_arguments(e, schemas, args, kwargs)
        return functions.emit_call(e, self.overloads[chosen][1], inputs, at)


# Module classes, and modules that are not in the tree being compiled. A script may make a layer
# that has no weights, as in `nn.Softmax(dim=-1)(x)`. That is done once, when compiling, and its
# `forward` is inlined at each call.


class ForeignModule(live_objects.PythonObject):
    """A module that is not in the tree being compiled. Its attributes can be read."""

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        help = "script it first, or make it a submodule: a list of them is an `nn.ModuleList`"
        raise self.refuse("is not part of what is being compiled", at, help)


class LayerClass(live_objects.PythonObject):
    """A subclass of `nn.Module`. One of PyTorch's own can be called, on constant arguments."""

    def as_type(self, at: Span) -> NoReturn:
        raise hints.OpenTypeError("a module can be passed only by another script", at)

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        cls = self.obj
        refusal = CompileError(f"a `{cls.__name__}` cannot be made in a script", at, help=_HELP)
        if not cls.__module__.startswith("torch.nn.modules.") or hasattr(cls, "reset_parameters"):
            raise refusal
        overrides.check_global_hooks(at)
        given = [_constant(e, each, at) for each in args]
        keywords = {name: _constant(e, each, at) for name, each in kwargs.items()}
        try:
            layer = cls(*given, **keywords)
        except (TypeError, ValueError, AssertionError) as error:
            raise CompileError(f"in this call to `{cls.__name__}`: {error}", at) from None
        if layer._modules or layer.state_dict():
            raise refusal
        return _Layer(cls, _Settings(layer))


def _constant(e: Emitter, argument: SugaredValue, at: Span) -> Any:
    if (items := argument.known_items(e)) is not None:
        return tuple(_constant(e, each, at) for each in items)
    return e.constant_of(argument, "each setting of a layer that a script makes", at)


@dataclass(frozen=True, eq=False)
class _Settings(SugaredValue):
    """The `self` of the layer's `forward`."""

    layer: Any

    def describe(self) -> str:
        return f"a `{type(self.layer).__name__}` that the script made"

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        if method := object_resolver.class_member(e, type(self.layer), name, self, at):
            return method
        if not hasattr(self.layer, name):
            raise self.no_attribute(name, at)
        return e.literal(getattr(self.layer, name))


@dataclass(frozen=True, eq=False)
class _Layer(live_objects.InstanceOf):
    settings: _Settings

    def describe(self) -> str:
        return self.settings.describe()

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        raise self.refuse("can only be called", at, _HELP)

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        return self.settings.attr(e, "forward", at).call(e, args, kwargs, at)
