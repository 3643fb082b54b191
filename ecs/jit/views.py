"""`View`: an object that a processor receives, written once in Python for compiled and Python processors alike.

    class Digits(View):
        _number: int

        def __len__(self) -> int: ...
        def __getitem__(self, position: int) -> int: ...

Compiled, it is a struct of its annotated members, which cannot be assigned, and its methods are inlined.
"""

import ctypes
import inspect
import operator
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, ClassVar, TypeVar

from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType as Ownership
from numba.core.imputils import impl_ret_borrowed, iternext_impl, lower_constant
from numba.core.typing import signature, templates
from numba.extending import lower_builtin, lower_getattr_generic, models, register_model, typeof_impl

from ecs.elements.fields import i64
from ecs.elements.state import Struct
from ecs.errors import suggest
from ecs.jit import internals
from ecs.jit.inline_calls import declared_as, inline_call
from ecs.jit.native import I8, I64, REFUSAL, Typed, Typer, call_signature, lower, native, pointer_model, refusal
from ecs.jit.values import memory
from ecs.jit.values.types import RefType

F = TypeVar("F", bound=Callable[..., Any])
CONSTRUCT = "jostle.construct_view"
OPERATORS = {
    "__len__": (len, 0),
    "__bool__": (bool, 0),
    "__getitem__": (operator.getitem, 1),
    "__setitem__": (operator.setitem, 2),
    "__contains__": (operator.contains, 1),
}


def with_state(record: Any) -> Callable[[F], F]:
    """Decorate a method that returns a view with changing state. Its caller passes it, after `self`, a new `record`.

    That lives on the caller's stack, so compiled code refuses to keep the view, with its `_why_it_cannot_be_kept_`.
    """

    def decorate(method: Any) -> Any:
        def in_python(self: Any, *arguments: Any, **keywords: Any) -> Any:
            return method(self, record(), *arguments, **keywords)

        declared = inspect.signature(method)
        first, _, *others = declared.parameters.values()
        vars(in_python).update(with_state=(method, record), __signature__=declared.replace(parameters=[first, *others]))
        in_python.__name__, in_python.__doc__ = method.__name__, method.__doc__
        return in_python

    return decorate


def _method_typer(function: Any) -> Typer:
    def typer(*given: Any) -> Typed:
        if not hasattr(function, "with_state"):
            return inline_call(function, *given)
        method, record = function.with_state
        made, call = inline_call(method, given[0], RefType(record._schema_, True), *given[1:])
        return StackViewType(made.cls, made.members), lambda context, builder, view, *values: call(
            context, builder, view, _fresh_record(builder, record), *values
        )

    return declared_as(function, typer)


def _fresh_record(builder: Any, record: Any) -> Any:
    return memory.on_stack(builder, memory.constant(record._schema_, record._schema_.defaults))


_method_templates: dict[FunctionType, type] = {}


def _register_method(function: FunctionType) -> None:
    key, typer = (CONSTRUCT, function), _method_typer(function)

    def generic(self: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
        return call_signature(typer, arguments, keywords, self.this)

    members = {"key": key, "generic": generic, "prefer_literal": True}
    _method_templates[function] = type(function.__name__, (templates.AbstractTemplate,), members)
    lower(key, typer)


class ViewClass(type):
    def __init__(cls, name: str, bases: tuple[type, ...], members: dict[str, Any], **options: Any) -> None:
        super().__init__(name, bases, members)
        declared = (each for base in reversed(cls.__mro__) for each in inspect.get_annotations(base))
        cls._members_ = tuple(dict.fromkeys(each for each in declared if not each.endswith("_")))
        for member, value in members.items():
            if isinstance(value, FunctionType) and not member.startswith("__"):
                _register_method(value)


class Counter(Struct):
    position: i64


class View(metaclass=ViewClass):
    """Construct it with one value for each member, in order.

    Methods, properties, `__len__`, `__bool__`, `__getitem__`, `__setitem__` and `__contains__` compile. So does
    `__getattr__`, whose name is then a constant for `read_field`.
    """

    _numba_type_: ClassVar[Any] = None  # A subclass of `ViewType` to compile it as, if it needs its own.

    def __init__(self, *values: Any) -> None:
        vars(self).update(zip(type(self)._members_, values, strict=True))


class IterableView(View):
    """A loop over it keeps a `_cursor_` record, and `_scratch_bytes_` of memory that starts with any contents.

    As it stands, it goes by `__len__` and `__getitem__`, and asks for the length again each time.
    """

    _cursor_: ClassVar[Any] = Counter
    _scratch_bytes_: ClassVar[int] = 0

    def _start_(self, cursor: Any, scratch: int) -> None:
        cursor.position = -1

    def _advance_(self, cursor: Any) -> bool:
        """Move to the next item, or give False."""
        cursor.position += 1
        return cursor.position < len(self)  # type: ignore[arg-type]

    def _item_(self, cursor: Any) -> Any:
        return self[cursor.position]  # type: ignore[index]

    def __iter__(self) -> Iterator[Any]:
        cursor, scratch = self._cursor_(), ctypes.create_string_buffer(self._scratch_bytes_)
        self._start_(cursor, ctypes.addressof(scratch))
        while self._advance_(cursor):
            yield self._item_(cursor)


class ViewType(types.Type):
    mutable = True

    def __init__(self, cls: Any, members: tuple[Any, ...]) -> None:
        self.cls, self.members = cls, members
        about = ", ".join(str(each) for each in members if each != types.int64)
        super().__init__(self._label.format(f"{cls.__name__}({about})"))

    _label = "{}"

    @property
    def key(self) -> Any:
        return self.cls, self.members


class StackViewType(ViewType, internals.StackType):
    _label = "local {}"

    @property
    def why_it_cannot_be_kept(self) -> str:  # type: ignore[override]
        return REFUSAL + str(self.cls._why_it_cannot_be_kept_)


class IterableViewType(ViewType, types.IterableType):
    @property
    def iterator_type(self) -> Any:
        return ViewIteratorType(self)


class ViewIteratorType(types.SimpleIteratorType, internals.StackType):
    why_it_cannot_be_kept = f"{REFUSAL}this loop cannot be kept across a yield. Collect its items in a list first."

    def __init__(self, view: IterableViewType) -> None:
        self.view, self.cursor = view, RefType(view.cls._cursor_._schema_, True)
        super().__init__(f"iterator over {view}", inline_call(view.cls._item_, view, self.cursor)[0])


@register_model(ViewType)
@register_model(StackViewType)
@register_model(IterableViewType)
class _ViewModel(models.StructModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, [(f"member{i}", each) for i, each in enumerate(numba_type.members)])


@register_model(ViewIteratorType)
class _ViewIteratorModel(models.StructModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, [("view", numba_type.view), ("cursor", numba_type.cursor)])


@pointer_model
class ViewClassType(types.Callable):
    def __init__(self, cls: Any) -> None:
        self.cls = cls
        super().__init__(f"class {cls.__module__}.{cls.__qualname__}")

    def get_call_type(self, context: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
        if keywords or len(arguments) != len(self.cls._members_):
            raise refusal(f"{self.cls.__name__} is made from {', '.join(self.cls._members_)}, in order.")
        members = tuple(map(types.unliteral, arguments))
        made = self.cls._numba_type_ or (IterableViewType if issubclass(self.cls, IterableView) else ViewType)
        return signature(made(self.cls, members), *members)

    def get_call_signatures(self) -> Any:
        return (), True

    def get_impl_key(self, call: Any) -> str:
        return CONSTRUCT


typeof_impl.register(ViewClass)(lambda cls, context: ViewClassType(cls))
lower_constant(ViewClassType)(lambda context, builder, numba_type, cls: context.get_dummy_value())


@lower_builtin(CONSTRUCT, types.VarArg(types.Any))
def _construct(context: Any, builder: Any, call: Any, values: Any) -> Any:
    made = cgutils.make_anonymous_struct(builder, values, context.get_value_type(call.return_type))
    return impl_ret_borrowed(context, builder, call.return_type, made)


def _computed(view: ViewType, name: str) -> Typed:
    """A property, or what `__getattr__` gives."""
    if isinstance(found := getattr(view.cls, name, None), property) and found.fget:
        return inline_call(found.fget, view)
    if found is not None or not hasattr(view.cls, "__getattr__"):
        return None
    result, call = inline_call(view.cls.__getattr__, view, types.literal(name))
    return result, lambda context, builder, value: call(context, builder, value, context.get_dummy_value())


@templates.infer_getattr
class _ViewAttributes(templates.AttributeTemplate):
    key = ViewType

    def generic_resolve(self, view: ViewType, name: str) -> Any:
        if name in view.cls._members_:
            return view.members[view.cls._members_.index(name)]
        if isinstance(found := getattr(view.cls, name, None), FunctionType):
            return types.BoundFunction(_method_templates[found], view)
        if computed := _computed(view, name):
            return computed[0]
        public = [each for each in dir(view.cls) if not each.startswith("_")]
        raise refusal(f"{view.cls.__name__} has no {name!r}.{suggest(name, public)}")


@lower_getattr_generic(ViewType)
def _read(context: Any, builder: Any, view: ViewType, value: Any, name: str) -> Any:
    if name not in view.cls._members_:
        return _computed(view, name)[1](context, builder, value)  # type: ignore[index]
    position = view.cls._members_.index(name)
    return impl_ret_borrowed(context, builder, view.members[position], builder.extract_value(value, position))


def _register_operator(method: str, function: Any, operands: int) -> None:
    def typer(view: ViewType, *others: Any) -> Typed:
        found = getattr(view.cls, method, None)
        if method == "__bool__" and not found and hasattr(view.cls, "__len__"):
            found = _is_not_empty
        return found and inline_call(found, view, *others)

    native(function, ViewType, *[types.Any] * operands)(typer)


def _is_not_empty(view: Any) -> bool:
    return len(view) > 0


for _method, _operator in OPERATORS.items():
    _register_operator(_method, *_operator)


@lower_builtin("getiter", IterableViewType)
def _iterate(context: Any, builder: Any, call: Any, values: Any) -> Any:
    made, cls = call.return_type, call.args[0].cls
    cursor, scratch = _fresh_record(builder, cls._cursor_), I64(0)
    if cls._scratch_bytes_:
        with builder.goto_entry_block():  # Numba's own way to allocate would clear it.
            room = builder.alloca(I8, size=cls._scratch_bytes_)
        room.align = 64
        scratch = builder.ptrtoint(room, I64)
    inline_call(cls._start_, made.view, made.cursor, types.int64)[1](context, builder, values[0], cursor, scratch)
    return impl_ret_borrowed(context, builder, made, cgutils.make_anonymous_struct(builder, [values[0], cursor]))


@lower_builtin("iternext", ViewIteratorType)
@iternext_impl(Ownership.NEW)
def _next(context: Any, builder: Any, call: Any, values: Any, result: Any) -> None:
    iterator, parts = call.args[0], cgutils.unpack_tuple(builder, values[0], 2)
    remains = inline_call(iterator.view.cls._advance_, iterator.view, iterator.cursor)[1](context, builder, *parts)
    result.set_valid(remains)
    with builder.if_then(remains):
        result.yield_(
            inline_call(iterator.view.cls._item_, iterator.view, iterator.cursor)[1](context, builder, *parts)
        )
