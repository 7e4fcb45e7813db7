"""Whatever is done to an archive, it loads or is refused with a minijit error."""

import contextlib
import io
import random
import re

import numpy as np
import pytest

import minijit
from minijit.archive.records.type_check import objects_in
from tests.support.archives import FIXTURES, records_of, zipped

DATA = (FIXTURES / "module.pt").read_bytes()
RECORDS = records_of(DATA)


def mutate_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice((1, 1, 2, 4))):
        at, other, length = rng.randrange(len(data)), rng.randrange(len(data)), rng.randrange(1, 30)
        match rng.randrange(4):
            case 0:
                data[at] = rng.choice((0, 1, 127, 255, rng.randrange(256)))
            case 1:
                data[at] = data[other]
            case 2:
                data[at:at] = data[other : other + length]
            case 3:
                data[at : at + length] = b"N"
    return bytes(data)


def mutate_words(data, rng):
    words = re.findall(rb"\w+|\s+|.", data)
    for _ in range(rng.choice((1, 1, 2))):
        words[rng.randrange(len(words))] = rng.choice([b"", *words])
    return b"".join(words)


def with_mutated(ending, mutate, rng):
    name = rng.choice([name for name in RECORDS if name.endswith(ending)])
    return zipped({**RECORDS, name: mutate(RECORDS[name], rng)})


MUTATIONS = {
    "zip": (150, lambda rng: io.BytesIO(mutate_bytes(DATA, rng))),
    "pickles": (150, lambda rng: with_mutated("data.pkl", mutate_bytes, rng)),
    "code": (40, lambda rng: with_mutated(".py", mutate_words, rng)),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("part", MUTATIONS)
def test_only_success_or_a_minijit_error(part, fuzz_rounds):
    count, mutate = MUTATIONS[part]
    refused = 0
    for seed in range(count * fuzz_rounds):
        try:
            module = minijit.load(mutate(random.Random(seed)))
        except minijit.ArchiveError:
            refused += 1
            continue
        repr(module), module.state_dict()
        with contextlib.suppress(minijit.Error):
            module(np.ones((1, 3), np.float32))
        for type in {each.type for each in objects_in(module._instance) if part == "code"}:
            for name in type.method_names:
                with contextlib.suppress(minijit.Error):
                    type.method(name).compile()
    assert refused > count / 10
