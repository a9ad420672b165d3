"""An idle TLS connection with one subscription takes at most 450 bytes.

Neither program has the sanitizers, which put a gap after each block.
"""

from tests.bench import idle, scale
from tests.paths import BIN
from tests.system.broker_kit import Broker

TARGET = 450
SECRETS = 64  # of both directions: a figure below that was not counted right


def test_with_its_share_of_the_tables_and_a_name_as_long_as_a_uuid(tmp_path):
    taken = scale.footprint(scale.pack(tmp_path), 5000, name_size=36)
    assert SECRETS < taken["blocks"] <= TARGET


def test_after_a_real_handshake(tmp_path):
    with Broker(tmp_path, "", logins="").hosted(program=BIN / "urmqtt-hosted") as broker:
        fleet = idle.Fleet(broker)
        fleet.grow(40)  # for which each table takes its first page
        assert SECRETS < fleet.cost_of_more(10)["blocks"] <= TARGET
