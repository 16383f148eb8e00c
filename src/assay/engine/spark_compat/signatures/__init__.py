"""The list of calls that have been compared with Spark. Any other call is refused.

Each text file here lists a family of functions, a signature a line:

    substring substr (text|binary, start: int, int?) -> same

`a|b` takes either kind as it is, and otherwise casts to the first that Spark would cast to. `text!`
takes no such cast. `'ECB'|'CBC'` takes these literals in any letter case, and `const int` only a
constant. A last `?` marks a parameter that may be left out, and `...` one that may also repeat. A
result of `same` is the first argument's type, and `?` is what Sail or the function's rule gives.

tests/differential makes its calls from these lines, so a new line is compared at once. It gives
a parameter with a name, such as `start`, values of its own.
"""
