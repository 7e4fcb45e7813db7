"""Archives for tests: the fixtures, edited copies of them, and ones written from their text."""

import io
import zipfile
from pathlib import Path

FIXTURES = Path(__file__).parents[1] / "archive" / "fixtures"
HOLDER = "class M(Module):\n  held : {}\n"


def records_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}


def zipped(records, compression=zipfile.ZIP_STORED):
    """A stream with an archive of the records, except those that are None."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", compression) as archive:
        for name, content in records.items():
            if content is not None:
                archive.writestr(f"model/{name}", content)
    stream.seek(0)
    return stream


def edited(data, ending, old, new):
    """The archive with bytes replaced in the record whose name has that ending."""
    records = records_of(data)
    name = next(name for name in records if name.endswith(ending))
    assert old in records[name]
    return zipped({**records, name: records[name].replace(old, new)})


def with_code(code, state=b"}", version=10, **more):
    """An archive of one `__torch__.M`, whose state is given as pickle instructions."""
    records = {
        "code/__torch__.py": code,
        "data.pkl": b"\x80\x02c__torch__\nM\nq\0)\x81" + state + b"b.",
        "constants.pkl": b"\x80\x02).",
        "version": f"{version}\n",
    }
    return zipped({**records, **more})


def holding(type, pickled, **more):
    return with_code(HOLDER.format(type), b"}(X\4\0\0\0held" + pickled + b"u", **more)
