"""Plain reference counts inside a density, in place of numba's atomic ones.

A graph passes its arrays through hundreds of small functions, and counting them atomically takes
a third of a small gradient. No array made in a density outlives its call or meets another thread.
See "Notes on Numba Runtime" in numba's manual; these names are why its version is bounded.
"""

from typing import Any

from llvmlite import binding
from numba import types
from numba.extending import intrinsic

# The count is a block's first word. An array over memory that numba does not own has no block.
_COUNTING = """
declare void @NRT_MemInfo_call_dtor(ptr)

define weak_odr void @NRT_incref(ptr %block) alwaysinline {
  %borrowed = icmp eq ptr %block, null
  br i1 %borrowed, label %done, label %count
count:
  %before = load i64, ptr %block
  %after = add i64 %before, 1
  store i64 %after, ptr %block
  br label %done
done:
  ret void
}

define weak_odr void @NRT_decref(ptr %block) alwaysinline {
  %borrowed = icmp eq ptr %block, null
  br i1 %borrowed, label %done, label %count
count:
  %before = load i64, ptr %block
  %after = sub i64 %before, 1
  store i64 %after, ptr %block
  %unused = icmp eq i64 %after, 0
  br i1 %unused, label %free, label %done
free:
  call void @NRT_MemInfo_call_dtor(ptr %block)
  br label %done
done:
  ret void
}
"""


@intrinsic
def count_plainly(_context: Any) -> Any:
    """Takes effect in the function that calls it, and in its own copies of all that it calls."""

    def emit(context: Any, _builder: Any, _signature: Any, _arguments: Any) -> Any:
        context.active_code_library.add_llvm_module(binding.parse_assembly(_COUNTING))
        return context.get_dummy_value()

    return types.void(), emit
