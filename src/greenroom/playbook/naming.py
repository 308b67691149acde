"""How a playbook names a connection or a sub-playbook: by a file's path, or by a stored one's name."""

from pathlib import PurePath

from greenroom.formats.files import DOCUMENT_SUFFIXES


def names_a_file(reference: str) -> bool:
    return reference.lower().endswith(DOCUMENT_SUFFIXES)


def stored_name(reference: str) -> str:
    """A stored playbook has no folder and must read no file of the server's, so there `./shop.yaml` means `shop`."""
    return PurePath(reference).stem if names_a_file(reference) else reference.removeprefix("./")
