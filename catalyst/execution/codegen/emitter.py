"""Writes a program as one LLVM function that takes a whole batch.

It works through blocks of rows that stay in the CPU's first cache. Each filter narrows a block's list of rows
without a branch, so its speed does not depend on how many pass, and the last loop folds or writes out the rest.
The function returns the number of rows or groups that it wrote, or -1 after an overflow.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

from catalyst.execution.codegen.assembly import Assembly
from catalyst.execution.codegen.program import Fold, Layout, Program, Term, is_sequential
from catalyst.execution.codegen.terms import RowWriter

NAME = "stage"
ARRAYS = ("%passed", "%rows", "%groups", "%states")
"""What it writes: a count for each filter, the outputs, each slot's group number plus one, and the folds."""
FIRST_OPERAND, PER_OPERAND = 2 + len(ARRAYS), 4

_BLOCK = 1024
_INITIAL = {Fold.COUNT: 0, Fold.SUM: 0, Fold.MIN: (1 << 63) - 1, Fold.MAX: -(1 << 63)}


def parameters(program: Program, operands: int) -> list[tuple[str, str]]:
    """The type and name of each. `%room` is the length of a row of `%rows` and of `%states`."""
    each = [("ptr", "%data"), ("ptr", "%valid"), ("i64", "%base"), ("i64", "%extent")]
    return [
        ("i64", "%length"),
        ("i64", "%room"),
        *(("ptr", name) for name in ARRAYS),
        *((type, f"{name}{number}") for number in range(operands) for type, name in each),
        *((type, f"%scalar{number}") for number, type in enumerate(program.scalars)),
    ]


def emit(program: Program, layouts: Sequence[Layout]) -> str:
    code = _Emitter(program, layouts).code
    declared = [
        f"{type}{' noalias' * (type == 'ptr')} {name}" for type, name in parameters(program, len(layouts))
    ]
    return code.function(f"i64 @{NAME}({', '.join(declared)})")


class _Emitter:
    def __init__(self, program: Program, layouts: Sequence[Layout]) -> None:
        self._program, self._layouts = program, layouts
        self.code = code = Assembly()
        self._overflowed = code.variable("i1", "false")
        self._written = code.variable("i64", "0")
        self._selection = code.variable(f"[{_BLOCK} x i64]")
        totals = (
            [] if program.slot else [code.variable("i64", str(_INITIAL[fold])) for fold, _ in program.folds]
        )
        with code.loop("%length", _BLOCK) as self._start:
            self._count = code.call(
                "i64", "smin.i64", ("i64", code.let(f"sub i64 %length, {self._start}")), ("i64", str(_BLOCK))
            )
            self._is_dense = True
            for number, test in enumerate(program.filters):
                (self._filter_by_mask if self._is_dense and is_sequential(test) else self._filter)(test)
                code.update("i64", code.element("i64", "%passed", number), "add", self._count)
            with self._rows() as row:
                if program.slot:
                    self._fold(row, self._group_of(row, program.slot))
                elif program.folds:
                    self._fold(row, totals)
                else:
                    self._write_outputs(row)
        for number, total in enumerate(totals):
            code.store("i64", code.load("i64", total), self._cell("%states", number, "0"))
        written = code.load("i64", self._written)
        if totals:
            written = code.call("i64", "smin.i64", ("i64", code.load("i64", totals[0])), ("i64", "1"))
        result = code.let(f"select i1 {code.load('i1', self._overflowed)}, i64 -1, i64 {written}")
        code.do(f"ret i64 {result}")

    @contextlib.contextmanager
    def _rows(self) -> Iterator[RowWriter]:
        code = self.code
        with code.loop(self._count) as self._place:
            if self._is_dense:
                self._row = code.let(f"add nsw i64 {self._start}, {self._place}")
            else:
                self._row = code.load("i64", code.element("i64", self._selection, self._place))
            yield RowWriter(code, self._layouts, self._program.scalars, self._row, self._overflowed)

    def _filter(self, test: Term) -> None:
        code = self.code
        kept = code.variable("i64", "0")
        with self._rows() as row:
            passes = code.let(f"zext i1 {row.is_true(test)} to i64")
            code.store("i64", self._row, code.element("i64", self._selection, code.load("i64", kept)))
            code.update("i64", kept, "add", passes)
        self._count, self._is_dense = code.load("i64", kept), False

    def _filter_by_mask(self, test: Term) -> None:
        """Tests all rows in a loop that LLVM vectorizes, and then visits only those that pass."""
        code = self.code
        mask = code.variable(f"[{_BLOCK + 64} x i8]")
        with self._rows() as row:
            code.store(
                "i8", code.let(f"sext i1 {row.is_true(test)} to i8"), code.element("i8", mask, self._place)
            )
        code.store("<64 x i8>", "zeroinitializer", code.element("i8", mask, self._count))
        kept = code.variable("i64", "0")
        with code.loop(self._count, 64) as place:
            flags = code.let(
                f"icmp slt <64 x i8> {code.load('<64 x i8>', code.element('i8', mask, place))}, zeroinitializer"
            )
            first = code.let(f"add i64 {self._start}, {place}")
            with code.set_bits(code.let(f"bitcast <64 x i1> {flags} to i64")) as bit:
                target = code.element("i64", self._selection, code.load("i64", kept))
                code.store("i64", code.let(f"add i64 {first}, {bit}"), target)
                code.update("i64", kept, "add", "1")
        self._count, self._is_dense = code.load("i64", kept), False

    def _cell(self, table: str, row: int, column: str) -> str:
        start = self.code.element("i64", table, self.code.let(f"mul i64 %room, {row}"))
        return self.code.element("i64", start, column)

    def _write_outputs(self, row: RowWriter) -> str:
        """Gives their place."""
        code = self.code
        place = code.load("i64", self._written)
        for number, output in enumerate(self._program.outputs):
            code.store("i64", row.long(row.value(output)), self._cell("%rows", number, place))
        code.update("i64", self._written, "add", "1")
        return place

    def _group_of(self, row: RowWriter, slot: Term) -> list[str]:
        """The addresses of the group's folds. Groups are numbered as they first appear."""
        code, folds = self.code, self._program.folds
        entry = code.element("i32", "%groups", row.value(slot).name)
        with code.when(code.let(f"icmp eq i32 {code.load('i32', entry)}, 0")):
            # A writer of its own, since what is computed in this branch is not there after it.
            new = self._write_outputs(
                RowWriter(code, self._layouts, self._program.scalars, self._row, self._overflowed)
            )
            code.store("i32", code.let(f"trunc i64 {code.load('i64', self._written)} to i32"), entry)
            for number, (fold, _) in enumerate(folds):
                code.store("i64", str(_INITIAL[fold]), self._cell("%states", number, new))
        successor = code.let(f"zext i32 {code.load('i32', entry)} to i64")
        group = code.let(f"sub i64 {successor}, 1")
        return [self._cell("%states", number, group) for number in range(len(folds))]

    def _fold(self, row: RowWriter, states: Sequence[str]) -> None:
        code = self.code
        for (fold, term), state in zip(self._program.folds, states):
            value = row.value(term)
            if fold is Fold.COUNT:
                if value.name != "false":
                    code.update("i64", state, "add", code.let(f"zext i1 {row.is_true(term)} to i64"))
            elif value.type == "double":
                code.update(
                    "double",
                    state,
                    "fadd",
                    code.let(f"select i1 {value.valid}, double {value.name}, double 0.0"),
                )
            else:
                operand = code.let(f"select i1 {value.valid}, i64 {row.long(value)}, i64 {_INITIAL[fold]}")
                before = code.load("i64", state)
                if fold is not Fold.SUM:
                    after = code.call("i64", f"s{fold.name.lower()}.i64", ("i64", before), ("i64", operand))
                elif value.bits <= 32:  # no batch has 2 ** 32 rows
                    after = code.let(f"add i64 {before}, {operand}")
                else:
                    after = row.checked("+", before, operand)
                code.store("i64", after, state)
