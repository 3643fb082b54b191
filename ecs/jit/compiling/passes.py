"""The engine's additions to Numba's pipeline. They apply to its own copies of functions, and to nothing else.

A *repair* rewrites a function in the light of the types found so far, after which it is typed again.
A *review* looks at a function that is fully typed.
"""

from collections.abc import Callable, Iterator
from typing import Any

from numba import types
from numba.core import analysis, compiler_machinery, errors, ir, ir_utils, typed_passes

from ecs.jit.compiling.shortcuts import GUARDED_PASSES, RememberingContext

FINDINGS = "jostle_findings"  # Where a review leaves them, in the metadata of the compiled function.
STORES = (ir.SetAttr, ir.SetItem, ir.StaticSetItem)


class Body:
    """A function's statements and the types of its variables. If typing failed, `error` says why."""

    def __init__(self, state: Any, variable_types: dict[str, Any], error: Exception | None = None) -> None:
        self.state, self.error, self._types = state, error, variable_types
        self.blocks = state.func_ir.blocks
        self.assignments = [each for each in self.statements() if isinstance(each, ir.Assign)]
        self.definitions = {each.target.name: each for each in self.assignments}

    def statements(self) -> Iterator[Any]:
        return (statement for block in self.blocks.values() for statement in list(block.body))

    def expressions(self, *kinds: str) -> Iterator[tuple[Any, Any]]:
        """Each assignment of an expression of these kinds, with that expression."""
        return ((each, each.value) for each in self.assignments if kind_of(each.value) in kinds)

    def type_of(self, variable: Any) -> Any:
        found = self._types.get(variable.name, types.unknown)
        return found.type if isinstance(found, types.Optional) else found

    def calls(self, value: Any, function: Any) -> bool:
        callee = self.definitions.get(value.func.name) if kind_of(value) == "call" else None
        return callee is not None and isinstance(callee.value, ir.Global) and callee.value.value is function

    def insert(self, place: Any, statement: Any) -> None:
        body, index = self._find(place)
        body.insert(index, statement)

    def after(self, place: Any) -> Any:
        body, index = self._find(place)
        return body[index + 1]

    def compute(self, place: Any, value: Any) -> Any:
        """A new variable, which is given `value` just before the statement `place`."""
        variable = next(iter(self.blocks.values())).scope.redefine("$jostle", place.loc)
        assignment = self.definitions[variable.name] = ir.Assign(value, variable, place.loc)
        self.insert(place, assignment)
        return variable

    def call(self, place: Any, function: Any, argument: Any) -> Any:
        """The expression `function(argument)`, for use at `place`."""
        callee = self.compute(place, ir.Global(function.__name__, function, place.loc))
        return ir.Expr.call(callee, [argument], (), place.loc)

    def through(self, place: Any, function: Any, argument: Any) -> Any:
        """A new variable that holds `function(argument)`."""
        return self.compute(place, self.call(place, function, argument))

    def retype(self, call: Any) -> None:
        """For a review that has changed the arguments of a call, though not its result."""
        callee, *given = (self._types[each.name] for each in (call.func, *call.args))
        del self.state.calltypes[call]
        self.state.calltypes[call] = self.state.typingctx.resolve_function_type(callee, given, {})

    def needed_after(self, place: Any) -> set[str]:
        """The variables whose values may still be read once `place` has run."""
        graph, uses = analysis.compute_cfg_from_blocks(self.blocks), analysis.compute_use_defs(self.blocks)
        live = analysis.compute_live_map(graph, self.blocks, uses.usemap, uses.defmap)
        body, index = self._find(place)
        names = {name for label in body[-1].get_targets() for name in live[label]}
        for statement in reversed(body[index + 1 :]):
            names -= {statement.target.name} if isinstance(statement, ir.Assign) else set()
            names |= {each.name for each in inputs_of(statement)}
        return names

    def _find(self, place: Any) -> tuple[list[Any], int]:
        bodies = (block.body for block in self.blocks.values())
        return next((body, index) for body in bodies for index, each in enumerate(body) if each is place)


def kind_of(value: Any) -> str | None:
    return value.op if isinstance(value, ir.Expr) else None


def inputs_of(statement: Any) -> list[Any]:
    if not isinstance(statement, ir.Assign):
        return list(statement.list_vars())
    value = statement.value
    return [value] if isinstance(value, ir.Var) else value.list_vars() if isinstance(value, ir.Inst) else []


repairs: list[Callable[[Body], bool]] = []  # Each says whether it changed anything.
reviews: list[Callable[[Body], None]] = []


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class TypeAndRepair(typed_passes.NopythonTypeInference):
    _name = "jostle_type_and_repair"

    def run_pass(self, state: Any) -> bool:
        context = state.typingctx
        state.typingctx = RememberingContext(context)
        try:
            return self._type_and_repair(state)
        finally:
            state.typingctx = context

    def _type_and_repair(self, state: Any) -> bool:
        failures: list[Any] = []
        declared_result = state.return_type
        while True:
            try:
                super().run_pass(state)
                body = Body(state, state.typemap)
            except errors.TypingError as error:
                failures.append(error)
                body = Body(state, _types_so_far(state), error)
            if any(repair(body) for repair in repairs):
                state.func_ir._definitions = ir_utils.build_definitions(body.blocks)
                state.return_type = declared_result
            elif body.error:  # A repair may be a wrong guess, so blame whichever attempt got furthest.
                raise max(reversed(failures), key=lambda error: getattr(error.loc, "line", 0))
            else:
                return True


def _types_so_far(state: Any) -> dict[str, Any]:
    given = state.typingctx, state.targetctx, state.func_ir, state.args, state.return_type, state.locals
    try:
        return dict(typed_passes.type_inference_stage(*given, raise_errors=False).typemap)
    except errors.NumbaError:
        return {}


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class Review(compiler_machinery.FunctionPass):
    _name = "jostle_review"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        body = Body(state, state.typemap)
        for review in reviews:
            review(body)
        return True


def extended(pipeline: Any, replacements: dict[Any, Any]) -> Any:
    """Numba's pipeline with the passes above, and with some more of its own replaced."""
    replacements = {typed_passes.NopythonTypeInference: TypeAndRepair, **GUARDED_PASSES, **replacements}
    pipeline.add_pass_after(Review, typed_passes.PreLowerStripPhis)
    pipeline.passes = [(replacements.get(each, each), purpose) for each, purpose in pipeline.passes]
    pipeline.finalize()
    return pipeline
