"""Which field each column of a file fills."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence

from greenroom.errors import GreenroomError, is_near, suggest
from greenroom.formats.tables.marks import Spelled
from greenroom.sandbox.connections.record_types import RecordType
from greenroom.sandbox.transfer.cells import folded

Choices = Mapping[str, str | None]
"""The field that each column fills, by its header. None leaves the column out."""

_CUSTOM = re.compile(r"custom[ _]field[ _]?\((.+)\)", re.IGNORECASE)


class FieldNames:
    """Every name that a type's fields go by."""

    def __init__(self, kind: RecordType) -> None:
        self.kind = kind
        self.takes_others = kind.schema.get("additionalProperties") is not False
        others = [(path, name) for name, path in kind.spec.http_fields.items() if "." not in path]
        others += [(str(schema["title"]), name) for name, schema in kind.fields.items() if "title" in schema]
        others += [(alias, name) for name, aliases in kind.spec.aliases.items() for alias in aliases]
        self._fields = {folded(other): name for other, name in [*others, *zip(kind.fields, kind.fields, strict=True)]}

    def find(self, header: str) -> str | None:
        if header in self.kind.fields:
            return header
        if len(header) > 300:
            return None
        return self._fields.get(folded(header)) or self._fields.get(folded(_bare(header)))

    def knows(self, header: str) -> bool:
        return self.find(header) is not None

    def meant_by(self, name: str, given: Collection[str | None]) -> str | None:
        """The field that a name of one's own looks like a misspelling of, unless that is `given` beside it."""
        typed = folded(name[:300])
        for other, field in self._fields.items():
            # `Customer ID`, `Sub status` and `Phone 2` are other things than a customer, a status and a phone.
            more = typed.replace(other, "", 1) if other in typed else ""
            if field not in given and len(more) < 2 and not more.isdigit() and is_near(typed, [other]):
                return field
        return None

    def slips(self, record: Collection[str]) -> Iterator[tuple[str, str]]:
        """Each misspelt name in a record that somebody wrote by hand, with what to do."""
        for name in record:
            if name not in self.kind.fields and (field := self.meant_by(name, record)):
                remedy = f"Did you mean '{field}'? If not, declare it in the connection."
                yield name, f"{self.kind.id} declares no '{name}'. {remedy}"

    def header_for(self, name: str) -> str:
        """The header that reads back as exactly this field. An apostrophe says: this name, as it stands."""
        reads_back = name in self.kind.fields or (name and own_name(name) == name and not self.knows(name))
        return name if reads_back and name == name.strip() and not name.startswith("'") else Spelled(f"'{name}")

    def match(self, headers: Sequence[str], is_json: bool, chosen: Choices) -> Choices:
        """The user's choice comes first, then a field's very name, then its other names."""
        fields: dict[str, str | None] = {}
        for column, name in chosen.items():
            alike = [column] if column in headers else [each for each in headers if folded(each) == folded(column)]
            if not alike:
                raise GreenroomError(f"The file has no column called '{column}'.{suggest(column, headers)}")
            if name and not self.knows(name) and not self.takes_others:
                raise GreenroomError(f"{self.kind.id} has no field '{name}'.{suggest(name, self.kind.fields)}")
            fields |= dict.fromkeys(alike, (self.find(name) or name) if name else None)
        taken = {*fields.values(), *(header for header in headers if header not in fields)}
        for header in headers:
            if header in fields:
                continue
            if header.startswith("'") and not is_json:
                fields[header] = header[1:]
            elif (name := self.find(header)) and (name == header or name not in taken):
                fields[header] = name
            else:
                fields[header] = header if is_json else own_name(header)
        return {header: fields[header] for header in headers}


def _bare(header: str) -> str:
    """Jira writes a team's own field as `Custom field (Team)`."""
    return custom[1] if (custom := _CUSTOM.fullmatch(header.strip())) else header.strip()


def own_name(header: str) -> str:
    """The field for a column that the type does not declare: `Fix versions` is `fix_versions`, and `myId` stays."""
    header = unicodedata.normalize("NFC", _bare(header))
    if not header[:1].isupper() and len(header.split()) == 1:
        return header
    return re.sub(r"[\s_./()'’:*?-]+", "_", header.lower()).strip("_") or header
