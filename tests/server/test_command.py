import http.client
import socket

import pytest
from click.testing import CliRunner

from server.__main__ import main


def refusal(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert isinstance(result.exception, SystemExit)
    return result.output


def status(address, path, **headers):
    connection = http.client.HTTPConnection(address.removeprefix("http://"), timeout=60)
    try:
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status
    finally:
        connection.close()


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}: it is in use. Choose another with --port" in refusal("--port", port)


def test_a_folder_without_results_is_named(tmp_path):
    assert str(tmp_path) in refusal(tmp_path, "--port=0")


def test_a_broken_plugin_is_named_with_its_line(tmp_path):
    (plugin := tmp_path / "broken.py").write_text("\nundefined_name\n")
    message = refusal("--plugin", plugin, "--port=0")
    assert 'broken.py", line 2' in message
    assert "NameError" in message


def test_it_listens_on_loopback_and_answers_to_no_other_name(address):
    assert address.startswith("http://127.0.0.1:")
    assert status(address, "/maze") == 200
    assert status(address, "/maze", Host="other.invalid") == 400


@pytest.mark.parametrize(("origin", "expected"), [(None, 101), ("http://other.invalid", 403)])
def test_only_its_own_pages_may_open_a_socket(address, origin, expected):
    handshake = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
        "Cookie": "solara-session-id=test",
        "Origin": origin or address,
    }
    assert status(address, "/jupyter/api/kernels/1/channels?session_id=1", **handshake) == expected
