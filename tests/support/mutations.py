"""Small edits to good files, steered by a fuzzer's bytes. Most leave a file that loads, so what follows is run too."""

import json
import re
from collections import defaultdict

from tests.support.exports import places

ODD = [None, True, 0, -1, 1.5, 2**63, 10**400, 1e308, "", " ", "0", "²", "1e999", "\0", "\ud83d", "a" * 300, [], {}]
ODD += [[None], [[]], [{}], {"": None}, "{{", "={{ $json[0].a }}", "{{ 1 // 0 }}", "{{#a.b#}}", "(", "#/", "9" * 5_000]
ODD += ["9999-12-31T23:59:59-23:59", "0001-01-01T00:00+23:59", "99999999999d", {"$ref": "#"}, {"type": []}]
ODD += [1, 2, 100, 1000, False, 1e-320, "İ", "a\nb", "<b>&", "\\", '"', "a.b", "a:b", "\x1b", "\u2028", "😀", "{n}"]
_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)


def copy(value):
    return json.loads(json.dumps(value))


class Mutations:
    """Learns from the good files which keys stand together, and which values and words each key has."""

    def __init__(self, *good):
        self.good = list(good)
        self._values, self._beside, self._words = defaultdict(list), defaultdict(list), set()
        for owner, key in places(self.good):
            if isinstance(owner, dict):
                self._values[key].append(owner[key])
                self._beside[key].append(owner)
            if isinstance(owner[key], str):
                self._words.update(_TOKEN.findall(owner[key]))
        self._words = [*sorted(self._words), *(each for each in ODD if isinstance(each, str))]

    def make(self, source):
        data = copy(source.PickValueInList(self.good))
        for _ in range(source.ConsumeIntInRange(1, 4)):
            if spots := list(places(data)):
                self._edit(*source.PickValueInList(spots), spots, source)
        return data

    def _edit(self, owner, key, spots, source):
        pick, value = source.PickValueInList, owner[key]
        other, name = pick(spots)
        match source.ConsumeIntInRange(0, 8):
            case 0 if isinstance(value, str):
                owner[key] = self.reworded(value, source)
            case 1 if key in self._values:
                owner[key] = copy(pick(self._values[key]))
            case 2 if key in self._beside:
                added, given = pick(list(pick(self._beside[key]).items()))
                owner[added] = copy(given)
            case 3:
                # Another step's id, another field's name: what this file has under the same key.
                owner[key] = copy(pick([each[at] for each, at in spots if at == key]))
            case 4 if isinstance(owner, list):
                owner.insert(source.ConsumeIntInRange(0, len(owner)), copy(value))
            case 4:
                owner[pick([str(name), self.reworded(key, source)])] = copy(value) if pick([0, 1]) else owner.pop(key)
            case 5:
                del owner[key]
            case 6:
                owner[key] = copy(pick([other[name], name]))
            case _:
                owner[key] = copy(pick([*ODD, self.reworded(str(value), source)] if pick([0, 1]) else ODD))

    def reworded(self, text, source):
        tokens = _TOKEN.findall(text)
        at, words = source.ConsumeIntInRange(0, len(tokens)), source.ConsumeIntInRange(0, 2)
        tokens[at : at + source.ConsumeIntInRange(0, 2)] = [source.PickValueInList(self._words) for _ in range(words)]
        return "".join(tokens)


def spliced(data, source, one_in=8):
    """Now and then, a few bytes changed."""
    if source.ConsumeIntInRange(1, one_in) != one_in:
        return data
    at = source.ConsumeIntInRange(0, len(data))
    added = source.ConsumeBytes(source.ConsumeIntInRange(0, 6))
    return data[:at] + added + data[at + source.ConsumeIntInRange(0, 9) :]
