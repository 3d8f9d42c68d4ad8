"""Compile each script once, and run its bytecode in every fresh context. This halves the CPU time of a task.

QuickJS can do this, but its Python binding does not offer it, so this module calls the C functions in the binding's
library. That depends on the layout of the binding's Context. With any release but the one that was checked, `evaluate`
compiles the source each time, with the same result. Bytecode never comes from outside this process.
"""

import ctypes
import sys
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_void_p
from functools import cache, lru_cache
from importlib import metadata
from typing import Any

import _quickjs

CHECKED_RELEASE = "0.17.0.2"
_CACHED_SCRIPTS = 64  # A Java worker keeps 50, and the object model has six files.
_MAX_CACHED_CHARACTERS = 256 << 10  # This bounds the cache. A workflow's script has about 20,000.

# These are from quickjs.h.
_EVAL_COMPILE_ONLY = 1 << 5
_OBJECT_BYTECODE = 1
_TAG_EXCEPTION = 6

_RETHROW = "throw (error => (delete globalThis.docmillError, error))(docmillError);"


class _Value(ctypes.Structure):
    """QuickJS's JSValue on a 64-bit machine."""

    _fields_ = (("content", c_int64), ("tag", c_int64))


class _ContextFields(ctypes.Structure):
    """The start of the binding's RuntimeData, after the header that every Python object has."""

    _fields_ = (
        ("runtime", c_void_p),
        ("context", c_void_p),
        ("has_time_limit", c_int),
        ("time_limit", ctypes.c_long),
        ("thread_state", c_void_p),
    )


_SIGNATURES: dict[str, tuple[Any, ...]] = {  # The result's type comes first.
    "JS_Eval": (_Value, c_void_p, c_char_p, c_size_t, c_char_p, c_int),
    "JS_EvalFunction": (_Value, c_void_p, _Value),
    "JS_FreeValue": (None, c_void_p, _Value),
    "JS_GetException": (_Value, c_void_p),
    "JS_GetGlobalObject": (_Value, c_void_p),
    "JS_ReadObject": (_Value, c_void_p, c_char_p, c_size_t, c_int),
    "JS_SetPropertyStr": (c_int, c_void_p, _Value, c_char_p, _Value),
    "JS_WriteObject": (c_void_p, c_void_p, POINTER(c_size_t), _Value, c_int),
    "js_free": (None, c_void_p, c_void_p),
}


def evaluate(context: Any, source: str) -> None:
    """Do what `context.eval(source)` does, without its result. The context must have been made on this thread."""
    library = _library()
    bytecode = _compile(source) if library and len(source) <= _MAX_CACHED_CHARACTERS else None
    if bytecode is None:
        context.eval(source)
        return
    fields = _fields_of(context)
    # ctypes releases the GIL. When a script calls Python, the binding takes it back with this thread state.
    fields.thread_state = _current_thread_state()
    try:
        result = library.JS_ReadObject(fields.context, bytecode, len(bytecode), _OBJECT_BYTECODE)
        if result.tag != _TAG_EXCEPTION:
            result = library.JS_EvalFunction(fields.context, result)
        if result.tag != _TAG_EXCEPTION:
            library.JS_FreeValue(fields.context, result)
            return
        scope = library.JS_GetGlobalObject(fields.context)
        library.JS_SetPropertyStr(fields.context, scope, b"docmillError", library.JS_GetException(fields.context))
        library.JS_FreeValue(fields.context, scope)
    finally:
        fields.thread_state = None
    context.eval(_RETHROW)  # The binding turns the exception into its own.


@lru_cache(_CACHED_SCRIPTS)
def _compile(source: str) -> bytes | None:
    """Return None if the source does not compile. Compiling runs nothing."""
    library = _library()
    owner = _quickjs.Context()
    context = _fields_of(owner).context
    encoded = source.encode()
    function = library.JS_Eval(context, encoded, len(encoded), b"<input>", _EVAL_COMPILE_ONLY)
    if function.tag == _TAG_EXCEPTION:
        return None
    size = c_size_t()
    buffer = library.JS_WriteObject(context, size, function, _OBJECT_BYTECODE)
    bytecode = ctypes.string_at(buffer, size.value) if buffer else None
    library.js_free(context, buffer)
    library.JS_FreeValue(context, function)
    return bytecode


def _fields_of(context: Any) -> _ContextFields:
    return _ContextFields.from_address(id(context) + object.__basicsize__)


_current_thread_state = ctypes.PYFUNCTYPE(c_void_p)(("PyThreadState_Get", ctypes.pythonapi))


@cache
def _library() -> Any:
    """Return None unless this is the release and the kind of machine that the layouts above describe."""
    if metadata.version("quickjs-ng") != CHECKED_RELEASE or sys.platform != "linux" or sys.maxsize < 1 << 32:
        return None
    library = ctypes.CDLL(_quickjs.__file__)
    if not all(hasattr(library, name) for name in _SIGNATURES):
        return None
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype = result
        function.argtypes = arguments
    return library
