"""numpy code: functions that mean what numpy means, on the same IR and backends.

Such a function is compiled at a call, so the dtype and rank of every array are known while it is
emitted. Each use of numpy then becomes casts and ordinary operators.

    specialising  compiles a function for one call's arguments: start reading here
    resolver      what names mean, and the dialect
    sugar         how arrays, numbers, dtypes and numpy's functions behave in an expression
    table         what is allowed, and how a call of it is emitted
    library/      the table's entries
    arrays        the type of an array, and how to emit operators on one
    scalars       numpy's scalars, which are held as plain numbers where nobody could tell
    delegation    the calls that numpy itself computes
    snapshots     a function's source and globals, as they are kept and pickled
"""
