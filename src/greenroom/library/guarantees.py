"""A stored playbook's guarantees, which can see into its stored sub-playbooks."""

from greenroom.access.actors import Actor
from greenroom.library.files import read_file
from greenroom.playbook.graph import Playbook
from greenroom.playbook.loading import parse_playbook
from greenroom.playbook.naming import stored_name
from greenroom.routing.guarantees import GuaranteeResult, check_guarantees, sub_playbook_tools
from greenroom.store.engine import Store


def check_stored_guarantees(store: Store, actor: Actor, playbook: Playbook) -> list[GuaranteeResult]:
    def open_inner(reference: str, _: Playbook) -> Playbook:
        return parse_playbook(read_file(store, actor, "playbook", stored_name(reference)).text)

    return check_guarantees(playbook, sub_playbook_tools(playbook, open_inner))
